// A first tensor-core kernel: one warp for each 16 x 16 tile of C, on weights in PyTorch's layout. Its
// C is float, so cuBLAS is timed with f32 output too. Run it with
//
//   gemmlab run --kernel-file wmma_kernel.cu --entry hgemm --layout NT --sizes 512,1024,2048
#include <cuda_fp16.h>
#include <mma.h>

namespace wmma = nvcuda::wmma;

constexpr int TILE = 16, WARPS = 4;

// It takes whole tiles only, so other shapes are skipped rather than failed.
extern "C" const int gemm_multiples[3] = {TILE, TILE, TILE};

// A is m x k and B is stored as n x k, so both run along k.
__global__ void multiply_tiles(const half *a, const half *b, float *c, int m, int n, int k) {
  const long tile = long{blockIdx.x} * WARPS + threadIdx.y;
  const long row = tile / (n / TILE) * TILE, column = tile % (n / TILE) * TILE;
  if (row >= m)
    return;
  wmma::fragment<wmma::matrix_a, TILE, TILE, TILE, half, wmma::row_major> a_tile;
  wmma::fragment<wmma::matrix_b, TILE, TILE, TILE, half, wmma::col_major> b_tile;
  wmma::fragment<wmma::accumulator, TILE, TILE, TILE, float> sums;
  wmma::fill_fragment(sums, 0.0f);
  for (int i = 0; i < k; i += TILE) {
    wmma::load_matrix_sync(a_tile, a + row * k + i, k);
    wmma::load_matrix_sync(b_tile, b + column * k + i, k);
    wmma::mma_sync(sums, a_tile, b_tile, sums);
  }
  wmma::store_matrix_sync(c + row * n + column, sums, n, wmma::mem_row_major);
}

void hgemm(const half *a, const half *b, float *c, int m, int n, int k) {
  const unsigned tiles = (m / TILE) * (n / TILE);
  multiply_tiles<<<(tiles + WARPS - 1) / WARPS, dim3(32, WARPS)>>>(a, b, c, m, n, k);
}
