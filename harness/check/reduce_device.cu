#include "harness/check/reduce_device.h"

#include "common/arithmetic.h"
#include "common/launch.cuh"

namespace {

constexpr int THREADS = 256;

// Each thread has one word of the period. With no `changed` it writes that word's repeats, else reads them.
__global__ void visit_repeats(periodic_words input, uint32_t *changed) {
  const int64_t first = int64_t{blockIdx.x} * THREADS + threadIdx.x;
  if (first >= input.period_count)
    return;
  const uint32_t word = input.period[first];
  for (int64_t i = first; i < input.count; i += input.period_count)
    if (!changed)
      input.words[i] = word;
    else if (input.words[i] != word)
      *changed = 1;
}

} // namespace

gemmlab_status compare_on_device(periodic_words input, uint32_t *changed) {
  const Launch shape = {.grid = static_cast<unsigned>(ceil_div(input.period_count, THREADS)),
                        .block = THREADS};
  return launch(visit_repeats, shape, gemmlab_card{}, nullptr, input, changed);
}

gemmlab_status repeat_on_device(periodic_words input) { return compare_on_device(input, nullptr); }
