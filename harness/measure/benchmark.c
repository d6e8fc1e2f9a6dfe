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

void add_rerun(const benchmark *benchmark, size_t index, const kernel *kernel, result *result) {
  FILE *note = benchmark->put_rerun ? fmemopen(result->note, NOTE_BYTES - 1, "a") : NULL;
  if (!note)
    return;
  fputs(". Rerun: ", note);
  benchmark->put_rerun(benchmark->context, index, kernel, note);
  fclose(note);
}
