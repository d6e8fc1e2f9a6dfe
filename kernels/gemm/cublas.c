/* NVIDIA's library as most programs call it, with a warm handle and all the workspace that it can use. */
#include "baseline/gemm_call.h"
#include "baseline/grouped_product.h"
#include "baseline/handles.h"
#include "common/kept.h"
#include "common/type_bits.h"

typedef struct state {
  cublasHandle_t handle;
  gemmlab_grouped_product *grouped; /* NULL without groups */
} state;

static void give_back(const state *own) {
  gemmlab_grouped_destroy(own->grouped);
  gemmlab_return_cublas(own->handle);
}

static gemmlab_status plan(gemmlab_job *job) {
  state own = {0};
  GEMMLAB_TRY(gemmlab_borrow_cublas(&own.handle));
  /* By default split-K partial sums may be added in f16. */
  cublasSetMathMode(own.handle, CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION);
  job->arithmetic = gemmlab_cublas_terms_of(&job->problem).arithmetic;
  job->workspace_bytes = GEMMLAB_CUBLAS_WORKSPACE_BYTES;
  gemmlab_status status = GEMMLAB_OK;
  if (job->problem.groups > 0)
    status = gemmlab_grouped_create(&own.grouped, &job->problem, job->host_group_ends, own.handle);
  if (status == GEMMLAB_OK)
    status = gemmlab_keep(job, &own, sizeof own);
  if (status != GEMMLAB_OK)
    give_back(&own);
  return status;
}

static gemmlab_status run(const gemmlab_job *job, const gemmlab_operands *operands, cudaStream_t stream) {
  const state *own = job->state;
  if (own->grouped)
    return gemmlab_grouped_run(own->grouped, &job->problem, operands, job->workspace, stream);
  const gemmlab_cublas_terms terms = gemmlab_cublas_terms_of(&job->problem);
  GEMMLAB_TRY(gemmlab_cublas_bind(own->handle, job->workspace, stream));
  return gemmlab_cublas_gemm(own->handle, &job->problem, &terms, operands);
}

static void release(gemmlab_job *job) {
  give_back(job->state);
  gemmlab_free_kept(job);
}

const gemmlab_strategy gemmlab_strategy_cublas = {
    .version = GEMMLAB_STRATEGY_VERSION,
    .name = "cublas",
    .idea = "NVIDIA's cublasGemmEx",
    .arithmetic = "varies",
    .types = TYPE_F32 | TYPE_F64 | TYPE_I32 | TYPE_TF32 | TYPE_F16 | TYPE_BF16 | TYPE_E4M3 | TYPE_I8,
    .flags = GEMMLAB_BASELINE | GEMMLAB_TAKES_BATCH | GEMMLAB_TAKES_GROUPS | GEMMLAB_TAKES_OUT_TYPE |
             GEMMLAB_TAKES_SCALING | GEMMLAB_TAKES_SCALARS,
    .rung = 900,
    .refuse = gemmlab_cublas_refuse,
    .plan = plan,
    .run = run,
    .release = release,
};
