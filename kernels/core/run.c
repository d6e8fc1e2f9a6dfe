/* Running a plan: check the operands, and call the strategy in the way that the plan found. */
#include "common/parts.h"
#include "common/problem.h"
#include "common/status.h"
#include "core/device.h"
#include "core/plan.h"
#include "output/epilogue.h"
#include "output/pass.h"
#include "output/split_k.h"

/* A plan may have been chosen, or its tiles laid out, for not reading an operand. */
static gemmlab_status check_scalars(const gemmlab_plan *plan, const gemmlab_scalars *scalars) {
  const gemmlab_problem *planned = &plan->problem;
  const gemmlab_strategy *strategy = plan->job.strategy;
  if (!scalars || (scalars->alpha == planned->alpha && scalars->beta == planned->beta))
    return GEMMLAB_OK;
  const char *stays_zero = planned->alpha == 0 && scalars->alpha != 0 ? "alpha"
                           : planned->beta == 0 && scalars->beta != 0 ? "beta"
                                                                      : NULL;
  if (stays_zero)
    return gemmlab_fail(GEMMLAB_INVALID_ARGUMENT,
                        "the plan was made for %s = 0; one made for any other value takes every %s",
                        stays_zero, stays_zero);
  if (!(strategy->flags & GEMMLAB_TAKES_SCALARS) && !gemmlab_is_built_in(strategy))
    return gemmlab_fail(GEMMLAB_UNSUPPORTED, "%s takes only the alpha and beta of its plan", strategy->name);
  return GEMMLAB_OK;
}

static gemmlab_status check_workspace(const gemmlab_plan *plan, const gemmlab_operands *operands) {
  const size_t needed = plan->job.workspace_bytes,
               given = operands->workspace ? operands->workspace_bytes : 0;
  if (!plan->caller_workspace && operands->workspace)
    return gemmlab_fail(GEMMLAB_INVALID_ARGUMENT,
                        "operand workspace is set, but the plan was not made with caller_workspace");
  if (plan->caller_workspace && given < needed)
    return gemmlab_fail(GEMMLAB_INVALID_ARGUMENT,
                        "the plan needs a workspace of %zu bytes, and was given %zu", needed, given);
  if ((uintptr_t)operands->workspace % GEMMLAB_WORKSPACE_ALIGNMENT != 0)
    return gemmlab_fail(GEMMLAB_INVALID_ARGUMENT, "operand workspace is not aligned to %d bytes",
                        GEMMLAB_WORKSPACE_ALIGNMENT);
  return GEMMLAB_OK;
}

static gemmlab_status check_epilogue(const gemmlab_plan *plan, const gemmlab_epilogue *epilogue) {
  if (!epilogue)
    return GEMMLAB_OK;
  if (plan->problem.type != GEMMLAB_F32 || gemmlab_features(&plan->problem) || on_host(plan->job.strategy))
    return gemmlab_fail(GEMMLAB_INVALID_ARGUMENT, "an epilogue needs a plain f32 plan on the GPU");
  if (epilogue->activated && (epilogue->bias || epilogue->activation > GEMMLAB_SIGMOID))
    return gemmlab_fail(GEMMLAB_INVALID_ARGUMENT, "a backward epilogue takes no bias, GELU or SiLU");
  return GEMMLAB_OK;
}

/* The strategy sees only the operands of the problem that it was handed. */
static gemmlab_status call_strategy(const gemmlab_job *job, const gemmlab_operands *operands,
                                    gemmlab_stream stream) {
  const gemmlab_operands handed = {.a = operands->a,
                                   .b = operands->b,
                                   .c = operands->c,
                                   .bias = job->problem.bias ? operands->bias : NULL,
                                   .group_ends = operands->group_ends,
                                   .scale_a = operands->scale_a,
                                   .scale_b = operands->scale_b};
  return job->strategy->run(job, &handed, stream);
}

typedef struct loop {
  const gemmlab_job *job;
  gemmlab_stream stream;
} loop;

static gemmlab_status call_on_item(const gemmlab_problem *item, const gemmlab_operands *operands,
                                   void *context) {
  (void)item;
  const loop *each = context;
  return call_strategy(each->job, operands, each->stream);
}

static gemmlab_status run_in_way(const gemmlab_plan *plan, gemmlab_job job, const gemmlab_operands *operands,
                                 gemmlab_stream stream) {
  const gemmlab_problem *problem = &plan->problem;
  const gemmlab_epilogue layer = {.bias = operands->bias, .activation = problem->activation};
  if (plan->way.fuses)
    job.epilogue = &layer;
  GEMMLAB_TRY(plan->way.loops
                  ? gemmlab_for_each_part(problem, operands, NULL, call_on_item, &(loop){&job, stream})
                  : call_strategy(&job, operands, stream));
  if (!plan->way.second_pass)
    return GEMMLAB_OK;
  if (!on_host(job.strategy))
    return gemmlab_pass(problem, operands, 1, &job.card, stream);
  gemmlab_pass_on_host(problem, operands);
  return GEMMLAB_OK;
}

static gemmlab_status run_without_product(const gemmlab_plan *plan, const gemmlab_job *job,
                                          const gemmlab_operands *operands, gemmlab_stream stream) {
  if (!gemmlab_writes_c(&plan->problem))
    return GEMMLAB_OK;
  return job->epilogue ? gemmlab_split_k_reduce(job, operands, 0, stream)
                       : gemmlab_pass(&plan->problem, operands, job->problem.beta, &job->card, stream);
}

gemmlab_status gemmlab_plan_run_fused(gemmlab_plan *plan, const gemmlab_operands *operands,
                                      const gemmlab_epilogue *epilogue, gemmlab_stream stream) {
  if (!plan)
    return gemmlab_fail(GEMMLAB_INVALID_ARGUMENT, "the plan is NULL");
  GEMMLAB_TRY(gemmlab_check_operands(&plan->problem, operands));
  GEMMLAB_TRY(check_scalars(plan, operands->scalars));
  GEMMLAB_TRY(check_workspace(plan, operands));
  GEMMLAB_TRY(check_epilogue(plan, epilogue));

  gemmlab_job job = plan->job;
  job.epilogue = epilogue;
  if (operands->scalars) {
    job.problem.alpha = operands->scalars->alpha;
    job.problem.beta = operands->scalars->beta;
  }
  if (plan->caller_workspace)
    job.workspace = operands->workspace;
  if (on_host(job.strategy))
    return run_in_way(plan, job, operands, stream);

  gemmlab_bind_context(stream);
  if (!gemmlab_reads_inputs(&job.problem))
    return run_without_product(plan, &job, operands, stream);
  if (plan->caller_workspace && job.counter_bytes > 0)
    GEMMLAB_TRY_CUDA(cudaMemsetAsync(job.workspace, 0, job.counter_bytes, stream));
  if (!epilogue || job.strategy->flags & GEMMLAB_FUSES_EPILOGUE)
    return run_in_way(plan, job, operands, stream);
  job.epilogue = NULL;
  GEMMLAB_TRY(call_strategy(&job, operands, stream));
  job.epilogue = epilogue;
  job.problem.beta = 1;
  return gemmlab_split_k_reduce(&job, operands, 0, stream);
}

gemmlab_status gemmlab_plan_run(gemmlab_plan *plan, const gemmlab_operands *operands, gemmlab_stream stream) {
  return gemmlab_plan_run_fused(plan, operands, NULL, stream);
}

static gemmlab_status count_fallback(gemmlab_plan counting, const gemmlab_operands *operands,
                                     gemmlab_stream stream, unsigned long long *products) {
  GEMMLAB_TRY(gemmlab_plan_run(&counting, operands, stream));
  GEMMLAB_TRY_CUDA(cudaMemcpyAsync(products, counting.job.fallback_products, sizeof *products,
                                   cudaMemcpyDeviceToHost, stream));
  return gemmlab_cuda_status(cudaStreamSynchronize(stream), "running the product");
}

gemmlab_status gemmlab_plan_fallback_share(gemmlab_plan *plan, const gemmlab_operands *operands,
                                           gemmlab_stream stream, double *share) {
  if (!plan || !share)
    return gemmlab_fail(GEMMLAB_INVALID_ARGUMENT, "the plan, or the place for the share, is NULL");
  *share = 0;
  if (on_host(plan->job.strategy))
    return gemmlab_plan_run(plan, operands, stream);
  gemmlab_plan counting = *plan;
  unsigned long long products = 0;
  GEMMLAB_TRY(gemmlab_allocate_zeroed((void **)&counting.job.fallback_products, sizeof products));
  const gemmlab_status status = count_fallback(counting, operands, stream, &products);
  gemmlab_free_on_device(counting.job.fallback_products);
  const gemmlab_problem *problem = &plan->problem;
  if (products > 0)
    *share = (double)products /
             ((double)(gemmlab_item_count(problem) * problem->m * problem->n) * (double)problem->k);
  return status;
}
