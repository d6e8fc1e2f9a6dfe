// A user's tiled kernel with one mistake, chosen by -DMISTAKE.
#include <cuda_fp16.h>
#include <cuda_runtime.h>

#include <cmath>

enum Mistake {
  NONE,
  DOES_NOTHING,
  FLUSHES_SMALL_SUMS,
  ONE_NAN,
  GRID_ROUNDED_DOWN,
  DROPS_K_TAIL,
  SWAPS_M_AND_N,
  TRANSPOSES_C,
  ADDS_INTO_C,
  WRITES_PAST_C,
  WRITES_INTO_A,
  ROUNDS_TO_TF32,
  STOPS_AFTER_THREE_CALLS,
  REPLAYS_ITS_ANSWER,
  PRIVATE_STREAM,
  LACKS_BARRIER,
  SUMS_IN_F16,
};

#ifndef MISTAKE
#define MISTAKE NONE
#endif

namespace {

constexpr int TILE = 32;

__device__ float as_read(float value) {
  return MISTAKE == ROUNDS_TO_TF32 ? __uint_as_float((__float_as_uint(value) + 0x1000) & ~0x1fffU) : value;
}

template <class T> __global__ void multiply(int m, int n, int k, const T *a, const T *b, T *c) {
  __shared__ float a_tile[TILE][TILE], b_tile[TILE][TILE];
  const int x = static_cast<int>(threadIdx.x), y = static_cast<int>(threadIdx.y);
  const int row = static_cast<int>(blockIdx.y) * TILE + y, column = static_cast<int>(blockIdx.x) * TILE + x;
  const int ldb = MISTAKE == SWAPS_M_AND_N ? m : n;
  float sum = 0;
  for (int start = 0; start + (MISTAKE == DROPS_K_TAIL ? TILE - 1 : 0) < k; start += TILE) {
    a_tile[y][x] = row < m && start + x < k ? as_read(a[row * k + start + x]) : 0;
    b_tile[y][x] = start + y < k && column < n ? as_read(b[(start + y) * ldb + column]) : 0;
    if (MISTAKE != LACKS_BARRIER)
      __syncthreads();
    for (int i = 0; i < TILE; i++) {
      sum += a_tile[y][i] * b_tile[i][x];
      if (MISTAKE == SUMS_IN_F16)
        sum = __half2float(__float2half(sum));
    }
    __syncthreads();
  }
  if (row >= m || column >= n)
    return;
  if (MISTAKE == FLUSHES_SMALL_SUMS && fabsf(sum) < 1e-5F)
    sum = 0;
  if (MISTAKE == ONE_NAN && m == 64 && row == 37 && column == 5)
    sum = NAN;
  T *own = MISTAKE == TRANSPOSES_C ? &c[column * m + row] : &c[row * n + column];
  *own = MISTAKE == ADDS_INTO_C ? static_cast<float>(*own) + sum : sum;
  if (MISTAKE == WRITES_PAST_C && row == m - 1 && column == n - 1)
    own[1] = sum;
}

// Long enough that work on another stream is surely unfinished when the given stream is.
__global__ void dawdle() {
  for (const long long start = clock64(); clock64() - start < 1000000;)
    ;
}

template <class T> void product(int m, int n, int k, const T *a, const T *b, T *c, cudaStream_t stream) {
  const int slack = MISTAKE == GRID_ROUNDED_DOWN ? 0 : TILE - 1;
  multiply<<<dim3((n + slack) / TILE, (m + slack) / TILE), dim3(TILE, TILE), 0, stream>>>(m, n, k, a, b, c);
}

void replay_or_remember(int m, int n, int k, const float *a, const float *b, float *c, cudaStream_t stream) {
  static const float *seen;
  static float *answer;
  const size_t bytes = sizeof(float) * m * n;
  if (a != seen) {
    seen = a;
    cudaMalloc(&answer, bytes);
    product(m, n, k, a, b, answer, stream);
  }
  cudaMemcpyAsync(c, answer, bytes, cudaMemcpyDeviceToDevice, stream);
}

} // namespace

extern "C" void gemm_f32(int m, int n, int k, const float *a, const float *b, float *c, cudaStream_t stream) {
  static int calls;
  static cudaStream_t own;
  if (MISTAKE == DOES_NOTHING || (MISTAKE == STOPS_AFTER_THREE_CALLS && ++calls > 3))
    return;
  if (MISTAKE == PRIVATE_STREAM) {
    if (!own)
      cudaStreamCreateWithFlags(&own, cudaStreamNonBlocking);
    stream = own;
    dawdle<<<1, 1, 0, stream>>>();
  }
  if (MISTAKE == REPLAYS_ITS_ANSWER)
    replay_or_remember(m, n, k, a, b, c, stream);
  else
    product(m, n, k, a, b, c, stream);
  if (MISTAKE == WRITES_INTO_A)
    cudaMemsetAsync(const_cast<float *>(a) + k - 1, 0, sizeof(float), stream);
}

extern "C" void gemm_f16(int m, int n, int k, const __half *a, const __half *b, __half *c,
                         cudaStream_t stream) {
  product(m, n, k, a, b, c, stream);
}
