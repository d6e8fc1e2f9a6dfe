// A kernel of your own, in the short form. Copy this file, change it, and run
//
//   gemmlab run --kernel-file plain_kernel.cu
//
// Offer any of gemm_f32, gemm_f64, gemm_i32, gemm_tf32, gemm_f16 and gemm_bf16. Each computes C = A * B,
// where A is m x k and B is k x n, all dense, row-major and on the device. C holds rubbish on entry.
#include <cuda_runtime.h>

constexpr int TILE = 32;

// If your kernel takes only whole tiles, say so, and other shapes are skipped rather than failed:
//   extern "C" const int gemm_multiples[3] = {TILE, TILE, TILE};

__global__ void multiply(int m, int n, int k, const float *a, const float *b, float *c) {
  __shared__ float a_tile[TILE][TILE], b_tile[TILE][TILE];
  const unsigned x = threadIdx.x, y = threadIdx.y, tiles_per_row = (n + TILE - 1) / TILE;
  const long row = long{blockIdx.x / tiles_per_row} * TILE + y;
  const long column = long{blockIdx.x % tiles_per_row} * TILE + x;
  float sum = 0;
  for (long start = 0; start < k; start += TILE) {
    a_tile[y][x] = row < m && start + x < k ? a[row * k + start + x] : 0;
    b_tile[y][x] = start + y < k && column < n ? b[(start + y) * n + column] : 0;
    __syncthreads();
    for (int i = 0; i < TILE; i++)
      sum += a_tile[y][i] * b_tile[i][x];
    __syncthreads();
  }
  if (row < m && column < n)
    c[row * n + column] = sum;
}

extern "C" void gemm_f32(int m, int n, int k, const float *a, const float *b, float *c, cudaStream_t stream) {
  const unsigned tiles = ((m + TILE - 1) / TILE) * ((n + TILE - 1) / TILE);
  multiply<<<tiles, dim3(TILE, TILE), 0, stream>>>(m, n, k, a, b, c);
}
