#include "harness/measure/benchmark.h"

const summary *baseline_time(const benchmark *benchmark, const result *results, cache_mode mode) {
  const summary *fastest = NULL;
  for (size_t i = 0; i < benchmark->kernel_count; i++) {
    const summary *us = &results[i].timings[mode].us;
    if (benchmark->kernels[i].baseline && result_has_time(&results[i], mode) &&
        (!fastest || us->median < fastest->median))
      fastest = us;
  }
  return fastest;
}
