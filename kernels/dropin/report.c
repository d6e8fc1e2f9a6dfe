#include "dropin/report.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static exec_report *report;

static void map_report(void) {
  const char *path = getenv(REPORT_VARIABLE);
  const int file = path ? open(path, O_RDWR | O_CLOEXEC) : -1;
  if (file < 0)
    return;
  struct stat about;
  if (fstat(file, &about) == 0 && about.st_size == sizeof *report) {
    void *memory = mmap(NULL, sizeof *report, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    report = memory == MAP_FAILED ? NULL : memory;
  }
  close(file);
}

static bool has_report(void) {
  static pthread_once_t mapped = PTHREAD_ONCE_INIT;
  pthread_once(&mapped, map_report);
  return report;
}

void report_call(call_fate fate, const gemmlab_problem *problem) {
  if (!has_report())
    return;
  report->calls[fate]++;
  if (fate == PASSED_INVALID || fate == PASSED_EMPTY)
    return;
  const double work = (double)problem->m * (double)problem->n * (double)problem->k * (double)problem->batch;
  _Atomic double *total = &report->multiplications[fate];
  for (double seen = *total; !atomic_compare_exchange_weak(total, &seen, seen + work);)
    continue;
}

call_comparison *report_next_comparison(void) {
  const uint64_t index = has_report() ? report->comparison_count++ : MOST_COMPARISONS;
  return index < MOST_COMPARISONS ? &report->comparisons[index] : NULL;
}
