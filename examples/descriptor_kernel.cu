// A kernel of your own, in the long form, which adds transposes, a workspace and the right to refuse. Run it
// with
//
//   gemmlab run --kernel-file descriptor_kernel.cu --trans NN,NT,TN,TT
//
// gemmlab.h explains every field. This kernel copies a transposed B into its workspace, so that a warp reads
// neighbours; the copy is part of each call, and is timed.
#include <cuda_runtime.h>
#include <gemmlab.h>

#include <climits>

namespace {

constexpr int THREADS = 256;

__device__ int64_t thread_number() { return int64_t{blockIdx.x} * THREADS + threadIdx.x; }

unsigned blocks_for(int64_t threads) { return static_cast<unsigned>((threads + THREADS - 1) / THREADS); }

__global__ void transpose_b(gemmlab_problem p, const float *b, float *copy) {
  const int64_t i = thread_number();
  if (i < p.k * p.n)
    copy[i] = b[i % p.n * p.ldb + i / p.n];
}

__global__ void multiply(gemmlab_problem p, const float *a, const float *b, int64_t ldb, float *c) {
  const int64_t row = thread_number() / p.n, column = thread_number() % p.n;
  if (row >= p.m)
    return;
  float sum = 0;
  for (int64_t k = 0; k < p.k; k++)
    sum += a[p.trans_a ? k * p.lda + row : row * p.lda + k] * b[k * ldb + column];
  c[row * p.ldc + column] = sum;
}

const char *refuse(const gemmlab_problem *p, const gemmlab_card *) {
  if (p->alpha != 1 || p->beta != 0)
    return "it has no alpha or beta";
  return p->m > INT_MAX / p->n || p->k > INT_MAX / p->n ? "it takes fewer than 2^31 elements" : nullptr;
}

gemmlab_status plan(gemmlab_job *job) {
  const gemmlab_problem &p = job->problem;
  job->workspace_bytes = p.trans_b ? sizeof(float) * p.k * p.n : 0;
  return GEMMLAB_OK;
}

gemmlab_status run(const gemmlab_job *job, const gemmlab_operands *operands, cudaStream_t stream) {
  const gemmlab_problem &p = job->problem;
  const auto *a = static_cast<const float *>(operands->a), *b = static_cast<const float *>(operands->b);
  auto *c = static_cast<float *>(operands->c), *copy = static_cast<float *>(job->workspace);
  if (p.trans_b)
    transpose_b<<<blocks_for(p.k * p.n), THREADS, 0, stream>>>(p, b, copy);
  multiply<<<blocks_for(p.m * p.n), THREADS, 0, stream>>>(p, a, p.trans_b ? copy : b, p.trans_b ? p.n : p.ldb,
                                                          c);
  return cudaPeekAtLastError() == cudaSuccess ? GEMMLAB_OK : GEMMLAB_CUDA_ERROR;
}

} // namespace

// One exported name that starts with gemmlab_strategy_. The rows carry the file's name.
extern "C" const gemmlab_strategy gemmlab_strategy_mine = {
    .version = GEMMLAB_STRATEGY_VERSION,
    .name = "mine",
    .idea = "one thread per output, after a copy of a transposed B",
    .arithmetic = "fma",
    .types = GEMMLAB_TYPE_BIT(GEMMLAB_F32),
    .refuse = refuse,
    .plan = plan,
    .run = run,
};
