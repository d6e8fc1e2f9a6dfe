// flat_naive loads two values from global memory for each multiply-add. Here a block stages a tile of A and
// one of B in shared memory, each thread bringing one value of each, and then uses every value TILE times.
#include "fma/tile_grid.cuh"

namespace {

constexpr int TILE = 32;

template <class T>
__global__ __launch_bounds__(TILE *TILE) void shared_tiled(Operand<T> a, Operand<T> b, Output<T> output) {
  using Acc = AccumulatorOf<T>;
  __shared__ Acc tile_a[TILE][TILE], tile_b[TILE][TILE];
  const Corner corner = tile_corner<TILE, TILE>(output.n);
  const unsigned x = threadIdx.x, y = threadIdx.y;
  const int64_t row = corner.row + y, column = corner.column + x;

  // A thread outside C cannot leave early: the others need its loads, and it must reach the barriers.
  Acc sum = 0;
  for (int64_t first_k = 0; first_k < a.depth; first_k += TILE) {
    tile_a[y][x] = Acc(a.at_or_zero(row, first_k + x));
    tile_b[y][x] = Acc(b.at_or_zero(column, first_k + y));
    __syncthreads(); // the tiles are whole
#pragma unroll
    for (int k = 0; k < TILE; k++)
      sum += tile_a[y][k] * tile_b[k][x];
    __syncthreads(); // and no one still reads them
  }
  output.store(row, column, sum);
}

gemmlab_status run(const gemmlab_job *job, const gemmlab_operands *operands, cudaStream_t stream) {
  return with_element(job->problem.type, [&](auto element) {
    return launch_tiles<TILE, TILE>(shared_tiled<decltype(element)>, {TILE, TILE}, *job, *operands, stream);
  });
}

} // namespace

extern "C" const gemmlab_strategy gemmlab_strategy_shared_tiled = {
    .version = GEMMLAB_STRATEGY_VERSION,
    .name = "shared_tiled",
    .idea = "tiles of A and B staged in shared memory",
    .arithmetic = "fma",
    .types = TYPE_F32 | TYPE_F64 | TYPE_I32 | TYPE_F16 | TYPE_BF16,
    .flags = GEMMLAB_FUSES_EPILOGUE,
    .rung = 120,
    .run = run,
};
