// The passes around a kernel that knows only C = A * B on dense matrices: copies in, and the epilogue out.
#include "common/launch.cuh"
#include "nn/nn.h"
#include "output/output.cuh"

namespace {

constexpr int TILE = 32, TILE_ROWS = 8, THREADS = TILE * TILE_ROWS;

// A tile passes through shared memory, so that a warp both reads and writes along rows.
__global__ __launch_bounds__(THREADS) void copy_tiles(gemmlab_matrix from, bool transpose, gemmlab_matrix to,
                                                      int64_t rows, int64_t columns) {
  __shared__ float tile[TILE][TILE + 1];
  const unsigned tiles_per_row = ceil_div(columns, TILE);
  const int64_t top = int64_t{blockIdx.x / tiles_per_row} * TILE, left = blockIdx.x % tiles_per_row * TILE;
  const int x = threadIdx.x;
  for (int y = threadIdx.y; y < TILE; y += TILE_ROWS) {
    if (transpose && top + x < rows && left + y < columns)
      tile[x][y] = from.data[(left + y) * from.ld + top + x];
    if (!transpose && top + y < rows && left + x < columns)
      tile[y][x] = from.data[(top + y) * from.ld + left + x];
  }
  __syncthreads();
  for (int y = threadIdx.y; y < TILE; y += TILE_ROWS)
    if (top + y < rows && left + x < columns)
      to.data[(top + y) * to.ld + left + x] = tile[y][x];
}

__global__ __launch_bounds__(THREADS) void store_sums(gemmlab_matrix sums, Output<float> output) {
  const int64_t at = int64_t{blockIdx.x} * THREADS + threadIdx.x;
  const int64_t row = at / output.n, column = at % output.n;
  if (row < output.m)
    output.store(row, column, sums.data[row * sums.ld + column]);
}

} // namespace

gemmlab_status gemmlab_nn_copy(gemmlab_matrix from, bool transpose, gemmlab_matrix to, int64_t rows,
                               int64_t columns, const gemmlab_card *card, gemmlab_stream stream) {
  const Launch shape = {.grid = static_cast<unsigned>(ceil_div(rows, TILE) * ceil_div(columns, TILE)),
                        .block = {TILE, TILE_ROWS}};
  return launch(copy_tiles, shape, *card, stream, from, transpose, to, rows, columns);
}

gemmlab_status gemmlab_nn_store(const gemmlab_problem *problem, const gemmlab_epilogue *epilogue,
                                gemmlab_matrix sums, float *c, const gemmlab_card *card,
                                gemmlab_stream stream) {
  const Launch shape = {.grid = static_cast<unsigned>(ceil_div(problem->m * problem->n, THREADS)),
                        .block = THREADS};
  return launch(store_sums, shape, *card, stream, sums,
                output_of<float>({.problem = *problem, .epilogue = epilogue}, {.c = c}));
}
