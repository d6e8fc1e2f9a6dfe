#include "harness/base/memory_limit.h"

#include "harness/base/complain.h"

#include <cblas.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

/* The buffer has 128 MiB. With many threads, each core gets one of OpenBLAS's and one of OpenMP's, with a
 * buffer, a stack and a heap each, and as much again is left for the matrices. */
enum { ONE_THREAD_MIB = 192, MIB_PER_CORE = 800 };

static bool is_limited(int resource) {
  struct rlimit limit;
  return getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
}

static bool has_room(size_t mib) {
  if (!is_limited(RLIMIT_AS) && !is_limited(RLIMIT_DATA))
    return true;
  void *probe =
      mmap(NULL, mib << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return probe != MAP_FAILED && munmap(probe, mib << 20) == 0;
}

static bool has_room_for_all_threads(void) {
  return has_room(MIB_PER_CORE * (size_t)sysconf(_SC_NPROCESSORS_ONLN));
}

static bool has_setting(char **environment, const char *setting) {
  while (*environment && strcmp(*environment, setting) != 0)
    environment++;
  return *environment;
}

/* The C library has not started either, so setenv would be undone. */
static void restart_with_one_thread(char **argv, char **environment) {
  static char blas[] = "OPENBLAS_NUM_THREADS=1", openmp[] = "OMP_NUM_THREADS=1";
  if (has_setting(environment, blas) && has_setting(environment, openmp))
    return;
  size_t count = 0;
  while (environment[count])
    count++;
  char **changed = must_have(calloc(count + 3, sizeof *changed));
  changed[0] = blas; /* of two settings, getenv finds the first */
  changed[1] = openmp;
  memcpy(changed + 2, environment, count * sizeof *changed);
  complain("the limit on memory (ulimit -v or -d) is tight, so one CPU thread is used");
  execve("/proc/self/exe", argv, changed);
  complain("cannot start again; set %s and %s", blas, openmp);
  _exit(EXIT_ENVIRONMENT);
}

void fit_threads_to_memory_limit(int argc, char **argv, char **environment) {
  (void)argc;
  if (has_room_for_all_threads())
    return;
  if (!has_room(ONE_THREAD_MIB)) {
    complain("the limit on memory (ulimit -v or -d) must leave %d MiB once the libraries are loaded",
             ONE_THREAD_MIB);
    _exit(EXIT_ENVIRONMENT);
  }
  restart_with_one_thread(argv, environment);
}

void reserve_blas_buffer(void) {
  double one = 1, solved = 1;
  if (openblas_get_num_threads() == 1 && !has_room_for_all_threads()) /* a small DGEMM would do without it */
    cblas_dtrsm(CblasRowMajor, CblasLeft, CblasUpper, CblasNoTrans, CblasUnit, 1, 1, 1, &one, 1, &solved, 1);
}
