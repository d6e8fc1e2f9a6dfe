/* NVIDIA's library as most programs call it, with a warm handle and all the workspace that it can use. */
#include "gemm/cublas.h"

#include "baseline/cublas_terms.h"
#include "baseline/handles.h"
#include "common/status.h"
#include "common/type_bits.h"

#include <cublas_v2.h>

static gemmlab_status plan(gemmlab_job *job) {
  cublasHandle_t handle;
  GEMMLAB_TRY(gemmlab_borrow_cublas(&handle));
  /* By default split-K partial sums may be added in f16. */
  cublasSetMathMode(handle, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION);
  job->state = handle;
  job->arithmetic = gemmlab_cublas_terms_of(&job->problem).arithmetic;
  job->workspace_bytes = GEMMLAB_CUBLAS_WORKSPACE_BYTES;
  return GEMMLAB_OK;
}

gemmlab_status gemmlab_cublas_gemm(cublasHandle_t handle, const gemmlab_problem *p,
                                   const gemmlab_cublas_terms *terms, const gemmlab_operands *operands) {
  return gemmlab_cublas_status(cublasGemmEx(handle, terms->op_b, terms->op_a, (int)p->n, (int)p->m, (int)p->k,
                                            &terms->alpha, operands->b, terms->storage, (int)p->ldb,
                                            operands->a, terms->storage, (int)p->lda, &terms->beta,
                                            operands->c, terms->storage, (int)p->ldc, terms->compute,
                                            CUBLAS_GEMM_DEFAULT),
                               "cublasGemmEx");
}

static gemmlab_status run(const gemmlab_job *job, const gemmlab_operands *operands, cudaStream_t stream) {
  const gemmlab_problem *p = &job->problem;
  const gemmlab_cublas_terms terms = gemmlab_cublas_terms_of(p);
  cublasHandle_t handle = job->state;
  /* In this order: setting the stream drops the workspace. */
  GEMMLAB_TRY_CUBLAS(cublasSetStream(handle, stream));
  GEMMLAB_TRY_CUBLAS(cublasSetWorkspace(handle, job->workspace, job->workspace_bytes));
  return gemmlab_cublas_gemm(handle, p, &terms, operands);
}

static void release(gemmlab_job *job) { gemmlab_return_cublas(job->state); }

const gemmlab_strategy gemmlab_strategy_cublas = {
    .version = GEMMLAB_STRATEGY_VERSION,
    .name = "cublas",
    .idea = "NVIDIA's cublasGemmEx",
    .arithmetic = "varies",
    .types = TYPE_F32 | TYPE_F64 | TYPE_I32 | TYPE_TF32 | TYPE_F16 | TYPE_BF16,
    .flags = GEMMLAB_BASELINE,
    .rung = 900,
    .refuse = gemmlab_cublas_refuse,
    .plan = plan,
    .run = run,
    .release = release,
};
