/* The tensor cores. async_pipeline keeps the multiply-add units busy, and they are then the limit. Here one
 * mma.sync instruction has a warp multiply a 16-row block of A by an 8-column block of B, on a unit that is
 * many times faster. Copies and stages are as before.
 *
 * The kernel is in kernels/mma: read main_loop.cuh, then a type's file such as f64.cu. */
#include "common/type_bits.h"
#include "mma/schedule.h"

#define IF_BUILT(type_bit, family) ((GEMMLAB_BUILT_TYPES & (type_bit)) ? &(family) : NULL)
static const gemmlab_mma_family *const families[] = {[GEMMLAB_F64] = IF_BUILT(TYPE_F64, gemmlab_mma_f64),
                                                     [GEMMLAB_I32] = IF_BUILT(TYPE_I32, gemmlab_mma_i32),
                                                     [GEMMLAB_TF32] = IF_BUILT(TYPE_TF32, gemmlab_mma_tf32),
                                                     [GEMMLAB_F16] = IF_BUILT(TYPE_F16, gemmlab_mma_f16),
                                                     [GEMMLAB_BF16] = IF_BUILT(TYPE_BF16, gemmlab_mma_bf16)};

static double estimate(const gemmlab_problem *problem, const gemmlab_card *card, int variant) {
  return gemmlab_mma_estimate(families[problem->type], problem, card, variant);
}

static gemmlab_status plan(gemmlab_job *job) {
  if (job->problem.type == GEMMLAB_I32)
    job->arithmetic = "int8-limbs";
  return gemmlab_mma_plan(families[job->problem.type], job);
}

const gemmlab_strategy gemmlab_strategy_mma_sync = {
    .version = GEMMLAB_STRATEGY_VERSION,
    .name = "mma_sync",
    .idea = "a warp multiplies whole blocks on the tensor cores",
    .arithmetic = "tensor",
    .types = TYPE_F64 | TYPE_I32 | TYPE_TF32 | TYPE_F16 | TYPE_BF16,
    .rung = 400,
    .variants = GEMMLAB_MMA_STREAM_K + 1,
    .refuse = gemmlab_mma_refuse,
    .estimate = estimate,
    .plan = plan,
    .run = gemmlab_mma_run,
    .release = gemmlab_free_kept,
};
