#include "baseline/address_table.h"
#include "common/launch.cuh"

namespace {

constexpr int THREADS = 256;

__global__ void add_offsets(uintptr_t *table, const uintptr_t *offsets, int runs, gemmlab_operands operands) {
  const int i = blockIdx.x * THREADS + threadIdx.x;
  if (i < 3 * runs)
    table[i] = reinterpret_cast<uintptr_t>(i < runs       ? operands.a
                                           : i < 2 * runs ? operands.b
                                                          : operands.c) +
               offsets[i];
}

} // namespace

gemmlab_status gemmlab_fill_address_table(uintptr_t *table, const uintptr_t *offsets, int runs,
                                          const gemmlab_operands *operands, const gemmlab_card *card,
                                          gemmlab_stream stream) {
  const Launch shape = {.grid = static_cast<unsigned>(ceil_div(3 * runs, THREADS)), .block = THREADS};
  return launch(add_offsets, shape, *card, stream, table, offsets, runs, *operands);
}
