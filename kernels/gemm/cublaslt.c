/* cublas runs the kernel that NVIDIA's heuristic ranks first, which is not always the fastest. Here the plan
 * times the heuristic's candidates and keeps the winner. */
#include "baseline/handles.h"
#include "baseline/lt_product.h"
#include "common/parts.h"
#include "common/problem.h"
#include "common/status.h"
#include "common/type_bits.h"

#include <stdlib.h>
#include <string.h>

/* Runs with equally many rows share a product. */
typedef struct state {
  cublasHandle_t handle;
  bool rotating;
  int32_t *ends; /* NULL without groups */
  size_t count;
  struct {
    int64_t m;
    gemmlab_lt_product *product;
  } sizes[];
} state;

static bool has_many_scales(const gemmlab_problem *p) {
  return p->type == GEMMLAB_E4M3 && p->scaling != GEMMLAB_SCALING_TENSOR;
}

static const char *refuse(const gemmlab_problem *p, const gemmlab_card *card) {
  if (p->groups > 0 && !gemmlab_is_8_bit(p->type))
    return "it takes groups only in 8 bits; cublas has a call for them";
  if (p->groups > 0 && p->scaling == GEMMLAB_SCALING_BLOCK)
    return "cuBLASLt has no groups, and cannot find one run's block scales among those of all rows";
  return gemmlab_either_cublas_refuse(p, card);
}

static gemmlab_lt_product *product_for(const state *own, int64_t m) {
  for (size_t i = 0; i < own->count; i++)
    if (own->sizes[i].m == m)
      return own->sizes[i].product;
  return NULL;
}

/* cuBLASLt has no groups, and no batches with row or block scales. They are a call for each run or item. */
static gemmlab_status for_each_call(const state *own, const gemmlab_problem *p,
                                    const gemmlab_operands *operands, gemmlab_part_action *action,
                                    void *context) {
  return p->groups > 0 || has_many_scales(p) ? gemmlab_for_each_part(p, operands, own->ends, action, context)
                                             : action(p, operands, context);
}

static gemmlab_status plan_call(const gemmlab_problem *part, const gemmlab_operands *operands,
                                void *context) {
  state *own = context;
  const uintptr_t address_bits = (uintptr_t)operands->a | (uintptr_t)operands->b | (uintptr_t)operands->c |
                                 (uintptr_t)operands->scale_a | (uintptr_t)operands->scale_b;
  if (part->type == GEMMLAB_E4M3 && address_bits % 16 != 0)
    return gemmlab_fail(
        GEMMLAB_UNSUPPORTED,
        "cuBLASLt needs each item or run of e4m3, and its scales, to start on a 16-byte boundary");
  if (product_for(own, part->m))
    return GEMMLAB_OK;
  GEMMLAB_TRY(gemmlab_lt_create_on(&own->sizes[own->count].product, part, (cublasLtHandle_t)own->handle,
                                   own->rotating));
  own->sizes[own->count++].m = part->m;
  return GEMMLAB_OK;
}

static gemmlab_status plan_calls(state *own, const gemmlab_job *job) {
  const size_t ends_bytes = (size_t)job->problem.groups * sizeof *own->ends;
  if (ends_bytes > 0) {
    if (!job->host_group_ends)
      return gemmlab_fail(GEMMLAB_UNSUPPORTED,
                          "cuBLASLt needs the groups' ends on the host, as host_group_ends");
    own->ends = malloc(ends_bytes);
    if (!own->ends)
      return gemmlab_fail(GEMMLAB_OUT_OF_MEMORY, "no host memory for the groups' ends");
    memcpy(own->ends, job->host_group_ends, ends_bytes);
  }
  GEMMLAB_TRY(gemmlab_borrow_cublas(&own->handle));
  static _Alignas(16) float origin; /* only the parts' distances from it matter */
  const gemmlab_operands aligned = {
      .a = &origin, .b = &origin, .c = &origin, .scale_a = &origin, .scale_b = &origin};
  return for_each_call(own, &job->problem, &aligned, plan_call, own);
}

static void release(gemmlab_job *job) {
  state *own = job->state;
  for (size_t i = 0; i < own->count; i++)
    gemmlab_lt_destroy(own->sizes[i].product);
  gemmlab_return_cublas(own->handle);
  free(own->ends);
  free(own);
}

static gemmlab_status plan(gemmlab_job *job, bool rotating) {
  state *own = calloc(1, sizeof *own + ((size_t)job->problem.groups + 1) * sizeof *own->sizes);
  if (!own)
    return gemmlab_fail(GEMMLAB_OUT_OF_MEMORY, "no host memory for cuBLASLt's products");
  own->rotating = rotating;
  job->state = own;
  job->arithmetic = gemmlab_cublas_terms_of(&job->problem).arithmetic;
  job->workspace_bytes = gemmlab_lt_workspace_bytes(&job->problem);
  const gemmlab_status status = plan_calls(own, job);
  if (status != GEMMLAB_OK)
    release(job);
  return status;
}

static gemmlab_status plan_warm(gemmlab_job *job) { return plan(job, false); }
static gemmlab_status plan_rotating(gemmlab_job *job) { return plan(job, true); }

typedef struct running {
  const gemmlab_job *job;
  cudaStream_t stream;
} running;

static gemmlab_status run_call(const gemmlab_problem *part, const gemmlab_operands *operands, void *context) {
  const running *at = context;
  gemmlab_operands with_scalars = *operands;
  with_scalars.scalars = &(gemmlab_scalars){part->alpha, part->beta};
  return gemmlab_lt_run(product_for(at->job->state, part->m), &with_scalars, at->job->workspace, at->stream);
}

static gemmlab_status run(const gemmlab_job *job, const gemmlab_operands *operands, cudaStream_t stream) {
  return for_each_call(job->state, &job->problem, operands, run_call, &(running){job, stream});
}

#define DESCRIPTOR(planner)                                                                                  \
  {                                                                                                          \
      .version = GEMMLAB_STRATEGY_VERSION,                                                                   \
      .name = "cublaslt",                                                                                    \
      .idea = "NVIDIA's cuBLASLt, with the fastest of its candidates",                                       \
      .arithmetic = "varies",                                                                                \
      .types = TYPE_F32 | TYPE_F64 | TYPE_I32 | TYPE_TF32 | TYPE_F16 | TYPE_BF16 | TYPE_E4M3 | TYPE_I8,      \
      .flags = GEMMLAB_BASELINE | GEMMLAB_TAKES_BATCH | GEMMLAB_TAKES_OUT_TYPE | GEMMLAB_TAKES_EPILOGUE |    \
               GEMMLAB_TAKES_GROUPS | GEMMLAB_TAKES_SCALING | GEMMLAB_TAKES_SCALARS,                         \
      .rung = 910,                                                                                           \
      .refuse = refuse,                                                                                      \
      .plan = (planner),                                                                                     \
      .run = run,                                                                                            \
      .release = release,                                                                                    \
  }

const gemmlab_strategy gemmlab_strategy_cublaslt = DESCRIPTOR(plan_warm);
const gemmlab_strategy gemmlab_cublaslt_rotating = DESCRIPTOR(plan_rotating);
