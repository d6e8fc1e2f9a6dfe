// A user's f32 kernel with a mistake that shows only under some conditions, chosen by -DMISTAKE. With
// -DCORRECTED, it is the same kernel with that mistake mended.
#include <cuda_pipeline.h>
#include <cuda_runtime.h>

#include <cmath>

enum Mistake {
  READS_BEFORE_WAIT,
  CLEARS_C_BEFORE_WAIT,
  RESETS_COUNTER_BEFORE_WAIT,
  WAITS_ONE_STAGE_SHORT,
  NEEDS_NAN_IN_C,
  STALE_SHARED_MEMORY,
  COLUMN_MAJOR,
  WHOLE_TILES_WITH_BETA,
  READS_PAST_A,
  LEAKS_NAN,
  ADDS_ATOMICALLY, // no mistake, but it flushes subnormals
};

#ifndef MISTAKE
#define MISTAKE READS_BEFORE_WAIT
#endif

namespace {

constexpr int TILE = 16, STAGES = 4;
constexpr bool DEPENDENT = MISTAKE <= RESETS_COUNTER_BEFORE_WAIT;

__host__ __device__ constexpr bool has([[maybe_unused]] Mistake mistake) {
#ifdef CORRECTED
  return false;
#else
  return mistake == MISTAKE;
#endif
}

struct Product {
  int m, n, k;
  const float *a, *b;
  float *c;
  float zero; // which the compiler cannot see
};

__device__ void release_and_wait() {
#if __CUDA_ARCH__ >= 900
  cudaTriggerProgrammaticLaunchCompletion();
  cudaGridDependencySynchronize();
#endif
}

__device__ float dot(const Product &p, int row, int column, int first, int end) {
  float sum = 0;
  for (int i = first; i < end; i++)
    sum += has(COLUMN_MAJOR) ? p.a[i * p.m + row] * p.b[column * p.k + i]
                             : p.a[row * p.k + i] * p.b[i * p.n + column];
  return sum;
}

__global__ void direct(const Product p) {
  const int row = static_cast<int>(blockIdx.y * TILE + threadIdx.y);
  const int column = static_cast<int>(blockIdx.x * TILE + threadIdx.x);
  if (has(READS_PAST_A) && p.a[row * p.k] == 12345)
    __trap();
  if (!has(WHOLE_TILES_WITH_BETA) && (row >= p.m || column >= p.n))
    return;
  float *own = has(COLUMN_MAJOR) ? &p.c[column * p.m + row] : &p.c[row * p.n + column];
  if (has(NEEDS_NAN_IN_C) && !isnan(*own))
    return;
  float sum = has(READS_BEFORE_WAIT) ? dot(p, row, column, 0, 1) : 0;
  if (has(CLEARS_C_BEFORE_WAIT))
    *own = 0;
  if (DEPENDENT)
    release_and_wait();
  sum += dot(p, row, column, has(READS_BEFORE_WAIT), p.k);
  if (has(LEAKS_NAN))
    sum += p.zero * p.a[(row + 1) % p.m * p.k];
  if (has(WHOLE_TILES_WITH_BETA))
    sum += p.zero * *own;
  if (has(CLEARS_C_BEFORE_WAIT))
    atomicAdd(own, sum);
  else
    *own = sum;
}

__global__ void split_k(const Product p) {
  const int row = static_cast<int>(blockIdx.y * TILE + threadIdx.y);
  const int column = static_cast<int>(blockIdx.x * TILE + threadIdx.x);
  const int part = static_cast<int>(blockIdx.z), parts = static_cast<int>(gridDim.z);
  if (row < p.m && column < p.n)
    atomicAdd(&p.c[row * p.n + column], dot(p, row, column, p.k * part / parts, p.k * (part + 1) / parts));
}

__device__ int next_element;

// One block, which deals the elements of C out to its threads.
__global__ void from_counter(const Product p) {
  if (!has(RESETS_COUNTER_BEFORE_WAIT))
    release_and_wait();
  if (threadIdx.x + threadIdx.y == 0)
    atomicExch(&next_element, 0);
  __syncthreads();
  release_and_wait();
  for (int at; (at = atomicAdd(&next_element, 1)) < p.m * p.n;)
    p.c[at] = dot(p, at / p.n, at % p.n, 0, p.k);
}

__global__ void staged(const Product p) {
  __shared__ float a_tiles[STAGES][TILE][TILE], b_tiles[STAGES][TILE][TILE];
  const int x = static_cast<int>(threadIdx.x), y = static_cast<int>(threadIdx.y);
  const int row = static_cast<int>(blockIdx.y) * TILE + y, column = static_cast<int>(blockIdx.x) * TILE + x;
  const int steps = (p.k + TILE - 1) / TILE;
  float sum = 0;
  for (int step = -1; step < steps; step++) {
    const int next = step + 1, start = next * TILE;
    float *a_slot = &a_tiles[next % STAGES][y][x], *b_slot = &b_tiles[next % STAGES][y][x];
    if (row < p.m && start + x < p.k)
      __pipeline_memcpy_async(a_slot, &p.a[row * p.k + start + x], sizeof(float));
    else if (!has(STALE_SHARED_MEMORY))
      *a_slot = 0;
    if (start + y < p.k && column < p.n)
      __pipeline_memcpy_async(b_slot, &p.b[(start + y) * p.n + column], sizeof(float));
    else
      *b_slot = 0;
    __pipeline_commit();
    if (step < 0)
      continue;
    if (has(WAITS_ONE_STAGE_SHORT) && step > 0)
      __pipeline_wait_prior(2);
    else
      __pipeline_wait_prior(1);
    __syncthreads();
    for (int i = 0; i < TILE; i++)
      sum += a_tiles[step % STAGES][y][i] * b_tiles[step % STAGES][i][x];
  }
  if (row < p.m && column < p.n)
    p.c[row * p.n + column] = sum;
}

} // namespace

extern "C" void gemm_f32(int m, int n, int k, const float *a, const float *b, float *c, cudaStream_t stream) {
  cudaLaunchAttribute early = {.id = cudaLaunchAttributeProgrammaticStreamSerialization};
  early.val.programmaticStreamSerializationAllowed = 1;
  cudaLaunchConfig_t config = {
      dim3((n + TILE - 1) / TILE, (m + TILE - 1) / TILE), dim3(TILE, TILE), 0, stream, &early, DEPENDENT};
  auto *kernel = MISTAKE == WAITS_ONE_STAGE_SHORT || MISTAKE == STALE_SHARED_MEMORY ? staged : direct;
  if (MISTAKE == RESETS_COUNTER_BEFORE_WAIT) {
    kernel = from_counter;
    config.gridDim = 1;
  } else if (MISTAKE == ADDS_ATOMICALLY) {
    kernel = split_k;
    config.gridDim.z = 4;
    cudaMemsetAsync(c, 0, sizeof(float) * m * n, stream);
  }
  cudaLaunchKernelEx(&config, kernel, Product{m, n, k, a, b, c, 0});
}
