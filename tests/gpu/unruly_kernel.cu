// A user's kernel with a habit, chosen by -DHABIT. Every launch takes at least LEAST_US, so that a time which
// misses some of the work shows.
#include <cuda_runtime.h>

#include <cstdlib>

enum Habit {
  IGNORES_STREAM,
  LEGACY_STREAM,
  SYNCHRONISES,
  ALLOCATES,
  PRIVATE_STREAM,
  COPIES_FROM_STACK,
  WHOLE_TILES,
  FAULTS,
  SPINS,
};

#ifndef HABIT
#define HABIT IGNORES_STREAM
#endif

namespace {

constexpr int TILE = 16, ILL_SIZE = 48;
constexpr long long LEAST_US = 100, MOST_CLOCKS_PER_US = 3500;

struct Sizes {
  int m, n, k;
};

__device__ Sizes copied_sizes;

__global__ void multiply(Sizes sizes, const float *a, const float *b, float *c) {
  const auto [m, n, k] = HABIT == COPIES_FROM_STACK ? copied_sizes : sizes;
  const long long start = clock64();
  while (clock64() - start < LEAST_US * MOST_CLOCKS_PER_US ||
         (HABIT == SPINS && m == ILL_SIZE && clock64() > 0))
    ;
  if (HABIT == FAULTS && m == ILL_SIZE)
    c = nullptr;
  const int row = static_cast<int>(blockIdx.y * TILE + threadIdx.y);
  const int column = static_cast<int>(blockIdx.x * TILE + threadIdx.x);
  if (row >= m || column >= n)
    return;
  float sum = 0;
  for (int i = 0; i < k; i++)
    sum += a[row * k + i] * b[i * n + column];
  c[row * n + column] = sum;
}

// As most CUDA programs do.
void exit_unless(cudaError_t error) {
  if (error != cudaSuccess)
    exit(1);
}

cudaStream_t stream_of_habit(cudaStream_t given) {
  static cudaStream_t own;
  if (HABIT == PRIVATE_STREAM && !own)
    exit_unless(cudaStreamCreateWithFlags(&own, cudaStreamNonBlocking));
  if (HABIT == LEGACY_STREAM)
    return cudaStreamLegacy;
  return HABIT == IGNORES_STREAM || HABIT == PRIVATE_STREAM ? own : given;
}

} // namespace

extern "C" void gemm_f32(int m, int n, int k, const float *a, const float *b, float *c, cudaStream_t given) {
  cudaStream_t stream = stream_of_habit(given);
  const Sizes sizes = {m, n, k};
  void *never_freed;
  if (HABIT == ALLOCATES)
    exit_unless(cudaMalloc(&never_freed, sizeof sizes));
  if (HABIT == COPIES_FROM_STACK)
    exit_unless(
        cudaMemcpyToSymbolAsync(copied_sizes, &sizes, sizeof sizes, 0, cudaMemcpyHostToDevice, stream));
  const int slack = HABIT == WHOLE_TILES ? 0 : TILE - 1;
  multiply<<<dim3((n + slack) / TILE, (m + slack) / TILE), dim3(TILE, TILE), 0, stream>>>(sizes, a, b, c);
  exit_unless(cudaGetLastError());
  if (HABIT == SYNCHRONISES)
    exit_unless(cudaDeviceSynchronize());
  if (HABIT == PRIVATE_STREAM)
    exit_unless(cudaStreamSynchronize(stream));
}
