#pragma once

#include <time.h>

/* Seconds since some fixed moment, the same in every process. */
static inline double monotonic_s(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}
