#include "harness/check/large_array.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

void *zeroed_array(size_t count, size_t size) {
  enum { HUGE_PAGE = 2 << 20 };
  const size_t bytes = (count + 1) * size, pages = bytes / HUGE_PAGE + 1;
  if (pages == 1)
    return calloc(1, bytes);
  char *array = aligned_alloc(HUGE_PAGE, pages * HUGE_PAGE);
  if (!array)
    return NULL;
  madvise(array, pages * HUGE_PAGE, MADV_HUGEPAGE);
#pragma omp parallel for
  for (size_t page = 0; page < pages; page++)
    memset(array + page * HUGE_PAGE, 0, HUGE_PAGE);
  return array;
}
