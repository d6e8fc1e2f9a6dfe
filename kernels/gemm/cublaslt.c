/* cublas runs the kernel that NVIDIA's heuristic ranks first, which is not always the fastest. Here the plan
 * times the heuristic's candidates and keeps the winner. */
#include "baseline/lt_product.h"
#include "common/status.h"
#include "common/type_bits.h"

static gemmlab_status plan(gemmlab_job *job, bool rotating) {
  gemmlab_lt_product *product;
  GEMMLAB_TRY(rotating ? gemmlab_lt_create_rotating(&product, &job->problem)
                       : gemmlab_lt_create(&product, &job->problem, NULL, NULL));
  job->state = product;
  job->arithmetic = gemmlab_cublas_terms_of(&job->problem).arithmetic;
  job->workspace_bytes = GEMMLAB_CUBLAS_WORKSPACE_BYTES;
  return GEMMLAB_OK;
}

static gemmlab_status plan_warm(gemmlab_job *job) { return plan(job, false); }
static gemmlab_status plan_rotating(gemmlab_job *job) { return plan(job, true); }

static gemmlab_status run(const gemmlab_job *job, const gemmlab_operands *operands, cudaStream_t stream) {
  gemmlab_operands with_scalars = *operands;
  with_scalars.scalars = &(gemmlab_scalars){job->problem.alpha, job->problem.beta};
  return gemmlab_lt_run(job->state, &with_scalars, job->workspace, stream);
}

static void release(gemmlab_job *job) { gemmlab_lt_destroy(job->state); }

#define DESCRIPTOR(planner)                                                                                  \
  {                                                                                                          \
      .version = GEMMLAB_STRATEGY_VERSION,                                                                   \
      .name = "cublaslt",                                                                                    \
      .idea = "NVIDIA's cuBLASLt, with the fastest of its candidates",                                       \
      .arithmetic = "varies",                                                                                \
      .types = TYPE_F32 | TYPE_F64 | TYPE_I32 | TYPE_TF32 | TYPE_F16 | TYPE_BF16,                            \
      .flags = GEMMLAB_BASELINE | GEMMLAB_TAKES_BATCH | GEMMLAB_TAKES_OUT_TYPE | GEMMLAB_TAKES_EPILOGUE |    \
               GEMMLAB_TAKES_SCALARS,                                                                        \
      .rung = 910,                                                                                           \
      .refuse = gemmlab_cublas_refuse,                                                                       \
      .plan = (planner),                                                                                     \
      .run = run,                                                                                            \
      .release = release,                                                                                    \
  }

const gemmlab_strategy gemmlab_strategy_cublaslt = DESCRIPTOR(plan_warm);
const gemmlab_strategy gemmlab_cublaslt_rotating = DESCRIPTOR(plan_rotating);
