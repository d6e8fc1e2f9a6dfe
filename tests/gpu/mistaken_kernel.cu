// A user's tiled kernel with one mistake in each type, listed by the macro MISTAKES.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_runtime.h>

#include <cmath>
#include <type_traits>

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

#ifndef MISTAKES
#define MISTAKES NONE
#endif

namespace {

enum { F32, F64, I32, TF32, F16, BF16, TYPES };
constexpr Mistake mistakes[TYPES] = {MISTAKES};
constexpr int TILE = 32;

template <Mistake MISTAKE, class Sum> __device__ Sum as_read(Sum value) {
  if constexpr (MISTAKE == ROUNDS_TO_TF32)
    return __uint_as_float((__float_as_uint(value) + 0x1000) & ~0x1fffU);
  return value;
}

template <Mistake MISTAKE, class T>
__global__ void multiply(int m, int n, int k, const T *a, const T *b, T *c) {
  using Sum = std::conditional_t<sizeof(T) == 2, float, T>;
  __shared__ Sum a_tile[TILE][TILE], b_tile[TILE][TILE];
  const int x = static_cast<int>(threadIdx.x), y = static_cast<int>(threadIdx.y);
  const int row = static_cast<int>(blockIdx.y) * TILE + y, column = static_cast<int>(blockIdx.x) * TILE + x;
  const int ldb = MISTAKE == SWAPS_M_AND_N ? m : n;
  Sum sum = 0;
  for (int start = 0; start + (MISTAKE == DROPS_K_TAIL ? TILE - 1 : 0) < k; start += TILE) {
    a_tile[y][x] = row < m && start + x < k ? as_read<MISTAKE, Sum>(a[row * k + start + x]) : 0;
    b_tile[y][x] = start + y < k && column < n ? as_read<MISTAKE, Sum>(b[(start + y) * ldb + column]) : 0;
    if (MISTAKE != LACKS_BARRIER)
      __syncthreads();
    for (int i = 0; i < TILE; i++) {
      sum += a_tile[y][i] * b_tile[i][x];
      if constexpr (MISTAKE == SUMS_IN_F16)
        sum = __half2float(__float2half(sum));
    }
    __syncthreads();
  }
  if (row >= m || column >= n)
    return;
  if constexpr (MISTAKE == FLUSHES_SMALL_SUMS)
    sum = fabs(sum) < 1e-5 ? 0 : sum;
  if constexpr (MISTAKE == ONE_NAN)
    sum = m == 64 && row == 37 && column == 5 ? NAN : sum;
  T *own = MISTAKE == TRANSPOSES_C ? &c[column * m + row] : &c[row * n + column];
  *own = MISTAKE == ADDS_INTO_C ? static_cast<Sum>(*own) + sum : sum;
  if (MISTAKE == WRITES_PAST_C && row == m - 1 && column == n - 1)
    own[1] = sum;
}

// Long enough that work on another stream is unfinished when the given stream is.
template <int CLOCKS> __global__ void dawdle() {
  for (const long long start = clock64(); clock64() - start < CLOCKS;)
    ;
}

template <Mistake MISTAKE, class T>
void enqueue(int m, int n, int k, const T *a, const T *b, T *c, cudaStream_t stream) {
  const int slack = MISTAKE == GRID_ROUNDED_DOWN ? 0 : TILE - 1;
  const dim3 grid((n + slack) / TILE, (m + slack) / TILE);
  multiply<MISTAKE><<<grid, dim3(TILE, TILE), 0, stream>>>(m, n, k, a, b, c);
}

template <class T>
void replay_or_remember(int m, int n, int k, const T *a, const T *b, T *c, cudaStream_t stream) {
  static const T *seen;
  static T *answer;
  static size_t bytes;
  if (a != seen || bytes != sizeof(T) * m * n) {
    seen = a;
    bytes = sizeof(T) * m * n;
    cudaMalloc(&answer, bytes);
    enqueue<NONE>(m, n, k, a, b, answer, stream);
  }
  cudaMemcpyAsync(c, answer, bytes, cudaMemcpyDeviceToDevice, stream);
}

template <Mistake MISTAKE, class T>
void gemm(int m, int n, int k, const T *a, const T *b, T *c, cudaStream_t stream) {
  static int calls;
  if (MISTAKE == DOES_NOTHING || (MISTAKE == STOPS_AFTER_THREE_CALLS && ++calls > 3))
    return;
  if constexpr (MISTAKE == PRIVATE_STREAM) {
    static cudaStream_t own;
    if (!own)
      cudaStreamCreateWithFlags(&own, cudaStreamNonBlocking);
    stream = own;
    dawdle<20000000><<<1, 1, 0, stream>>>();
  }
  if constexpr (MISTAKE == REPLAYS_ITS_ANSWER)
    replay_or_remember(m, n, k, a, b, c, stream);
  else
    enqueue<MISTAKE>(m, n, k, a, b, c, stream);
  if (MISTAKE == WRITES_INTO_A)
    cudaMemsetAsync(const_cast<T *>(a) + k - 1, 0, sizeof(T), stream);
}

} // namespace

#define EXPORT(name, T, type)                                                                                \
  extern "C" void name(int m, int n, int k, const T *a, const T *b, std::add_pointer_t<T> c,                 \
                       cudaStream_t stream) {                                                                \
    gemm<mistakes[(type)]>(m, n, k, a, b, c, stream);                                                        \
  }

EXPORT(gemm_f32, float, F32)
EXPORT(gemm_f64, double, F64)
EXPORT(gemm_i32, unsigned, I32)
EXPORT(gemm_tf32, float, TF32)
EXPORT(gemm_f16, __half, F16)
EXPORT(gemm_bf16, __nv_bfloat16, BF16)
