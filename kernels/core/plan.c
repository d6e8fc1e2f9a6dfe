/* A plan's life: check the problem, choose a kernel, own its workspace, run it. */
#include "common/problem.h"
#include "common/status.h"
#include "core/best.h"
#include "core/device.h"
#include "core/tuning.h"
#include "output/epilogue.h"
#include "output/split_k.h"

#include <stdio.h>
#include <stdlib.h>

struct gemmlab_plan {
  gemmlab_job job;
  bool strategy_planned; /* false for an empty product on the GPU, which the strategy never sees */
  gemmlab_choice_name choice;
  double estimate_us;
};

static bool on_host(const gemmlab_strategy *strategy) { return strategy->flags & GEMMLAB_ON_HOST; }

static gemmlab_status check_strategy(const gemmlab_strategy *strategy, int variant) {
  if (!strategy)
    return gemmlab_fail(GEMMLAB_INVALID_ARGUMENT, "the strategy is NULL");
  if (strategy->version != GEMMLAB_STRATEGY_VERSION)
    return gemmlab_fail(GEMMLAB_INVALID_ARGUMENT, "the descriptor has version %d, and this library reads %d",
                        strategy->version, GEMMLAB_STRATEGY_VERSION);
  if (!strategy->name || (!strategy->run && strategy != gemmlab_strategy_find(strategy->name)))
    return gemmlab_fail(GEMMLAB_INVALID_ARGUMENT, "a descriptor needs a name and a run function");
  if (variant < GEMMLAB_ANY_VARIANT || variant >= gemmlab_variant_count(strategy))
    return gemmlab_fail(GEMMLAB_UNKNOWN_STRATEGY, "%s has no variant %d; its variants are 0 to %d",
                        strategy->name, variant, gemmlab_variant_count(strategy) - 1);
  return GEMMLAB_OK;
}

static void release_kernel(gemmlab_plan *plan) {
  if (plan->strategy_planned && plan->job.strategy->release)
    plan->job.strategy->release(&plan->job);
  gemmlab_free_on_device(plan->job.workspace);
  *plan = (gemmlab_plan){.job = {.problem = plan->job.problem, .card = plan->job.card}};
}

/* Gives up at once on a workspace of `too_many_bytes` or more. */
static gemmlab_status plan_kernel(gemmlab_plan *plan, gemmlab_choice choice, size_t too_many_bytes) {
  gemmlab_job *job = &plan->job;
  const gemmlab_strategy *strategy = choice.strategy;
  job->strategy = strategy;
  job->variant = choice.variant;
  job->arithmetic = strategy->arithmetic ? strategy->arithmetic : "unknown";
  plan->choice = gemmlab_name_choice(strategy, choice.variant);
  plan->estimate_us = choice.estimate_us;
  if (!on_host(strategy) && !gemmlab_reads_inputs(&job->problem))
    return GEMMLAB_OK;
  if (strategy->plan)
    GEMMLAB_TRY(strategy->plan(job));
  plan->strategy_planned = true;
  if (job->workspace_bytes >= too_many_bytes)
    return GEMMLAB_OUT_OF_MEMORY;
  return job->workspace_bytes ? gemmlab_allocate_zeroed(&job->workspace, job->workspace_bytes) : GEMMLAB_OK;
}

/* After a workspace did not fit: the next kernel in the order of the estimates whose workspace does. */
static gemmlab_status plan_smaller_kernel(gemmlab_plan *plan, const gemmlab_strategy *best) {
  gemmlab_choice choices[GEMMLAB_MOST_CHOICES];
  const size_t count = gemmlab_rank(best, &plan->job.problem, &plan->job.card, choices);
  gemmlab_status status = GEMMLAB_OUT_OF_MEMORY;
  size_t too_many_bytes = SIZE_MAX;
  for (size_t i = 0; i < count && status == GEMMLAB_OUT_OF_MEMORY; i++) {
    if (choices[i].risky)
      continue;
    if (plan->job.workspace_bytes > 0 && plan->job.workspace_bytes < too_many_bytes)
      too_many_bytes = plan->job.workspace_bytes;
    release_kernel(plan);
    status = plan_kernel(plan, choices[i], too_many_bytes);
  }
  return status;
}

static gemmlab_status prepare(gemmlab_plan *plan, const gemmlab_strategy *asked, int variant) {
  gemmlab_job *job = &plan->job;
  gemmlab_choice choice;
  if (asked != &gemmlab_strategy_best || gemmlab_features(&job->problem) ||
      !gemmlab_tuned_choice(&job->problem, &job->card, &choice))
    choice = gemmlab_choose(asked, variant, &job->problem, &job->card);
  if (!on_host(asked) && gemmlab_features(&job->problem) && !gemmlab_reads_inputs(&job->problem))
    choice.refusal = "an empty product takes no feature";
  if (choice.refusal)
    return gemmlab_fail(GEMMLAB_UNSUPPORTED, "%s", choice.refusal);
  const gemmlab_status status = plan_kernel(plan, choice, SIZE_MAX);
  return status == GEMMLAB_OUT_OF_MEMORY && gemmlab_is_best(asked) ? plan_smaller_kernel(plan, asked)
                                                                   : status;
}

gemmlab_status gemmlab_plan_create_with_options(gemmlab_plan **plan, const gemmlab_strategy *strategy,
                                                int variant, const gemmlab_problem *problem,
                                                const gemmlab_plan_options *options) {
  if (!plan)
    return gemmlab_fail(GEMMLAB_INVALID_ARGUMENT, "the place for the plan is NULL");
  *plan = NULL;
  GEMMLAB_TRY(check_strategy(strategy, variant));
  GEMMLAB_TRY(gemmlab_check_problem(problem));
  if (options && options->caller_workspace)
    return gemmlab_fail(GEMMLAB_UNSUPPORTED, "no strategy takes a caller's workspace");
  gemmlab_plan *made = calloc(1, sizeof *made);
  if (!made)
    return gemmlab_fail(GEMMLAB_OUT_OF_MEMORY, "no host memory for a plan");
  made->job.problem = gemmlab_canonical(problem);
  gemmlab_status status = on_host(strategy) ? GEMMLAB_OK : gemmlab_current_card(&made->job.card);
  if (status == GEMMLAB_OK) {
    const int capture_mode = gemmlab_relax_capture(!on_host(strategy));
    status = prepare(made, strategy, variant);
    gemmlab_restore_capture(capture_mode);
  }
  if (status == GEMMLAB_OK)
    *plan = made;
  else
    gemmlab_plan_destroy(made);
  return status;
}

gemmlab_status gemmlab_plan_create_with(gemmlab_plan **plan, const gemmlab_strategy *strategy, int variant,
                                        const gemmlab_problem *problem) {
  return gemmlab_plan_create_with_options(plan, strategy, variant, problem, NULL);
}

static gemmlab_status fail_unknown(const char *name) {
  char choices[512] = "";
  size_t used = 0;
  for (size_t i = 0; gemmlab_strategy_at(i) && used < sizeof choices; i++)
    used += (size_t)snprintf(choices + used, sizeof choices - used, " %s", gemmlab_strategy_at(i)->name);
  return gemmlab_fail(GEMMLAB_UNKNOWN_STRATEGY, "no strategy is named \"%.100s\"; the choices are:%s", name,
                      choices);
}

gemmlab_status gemmlab_plan_create(gemmlab_plan **plan, const char *strategy,
                                   const gemmlab_problem *problem) {
  if (plan)
    *plan = NULL;
  if (!strategy)
    return gemmlab_fail(GEMMLAB_INVALID_ARGUMENT, "the strategy's name is NULL");
  int variant;
  const gemmlab_strategy *found = gemmlab_find_choice(strategy, &variant);
  return found ? gemmlab_plan_create_with(plan, found, variant, problem) : fail_unknown(strategy);
}

gemmlab_status gemmlab_plan_run_fused(gemmlab_plan *plan, const gemmlab_operands *operands,
                                      const gemmlab_epilogue *epilogue, gemmlab_stream stream) {
  if (!plan)
    return gemmlab_fail(GEMMLAB_INVALID_ARGUMENT, "the plan is NULL");
  GEMMLAB_TRY(gemmlab_check_operands(&plan->job.problem, operands));
  if (operands->scalars || operands->workspace)
    return gemmlab_fail(GEMMLAB_UNSUPPORTED, "no strategy takes a run's own scalars or workspace");
  if (epilogue && (plan->job.problem.type != GEMMLAB_F32 || on_host(plan->job.strategy)))
    return gemmlab_fail(GEMMLAB_INVALID_ARGUMENT, "an epilogue needs an f32 plan on the GPU");
  if (epilogue && epilogue->bias && epilogue->activated)
    return gemmlab_fail(GEMMLAB_INVALID_ARGUMENT, "a backward epilogue takes no bias");

  if (!on_host(plan->job.strategy))
    gemmlab_bind_context(stream);

  gemmlab_job job = plan->job;
  job.epilogue = epilogue;
  if (!plan->strategy_planned)
    return gemmlab_writes_c(&job.problem) ? gemmlab_split_k_reduce(&job, operands, 0, stream) : GEMMLAB_OK;
  if (!epilogue || plan->job.strategy->flags & GEMMLAB_FUSES_EPILOGUE)
    return plan->job.strategy->run(&job, operands, stream);
  GEMMLAB_TRY(plan->job.strategy->run(&plan->job, operands, stream));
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
  const gemmlab_problem *problem = &plan->job.problem;
  if (products > 0)
    *share = (double)products / ((double)problem->m * (double)problem->n * (double)problem->k);
  return status;
}

void gemmlab_plan_destroy(gemmlab_plan *plan) {
  if (!plan)
    return;
  const int capture_mode = gemmlab_relax_capture(plan->strategy_planned && !on_host(plan->job.strategy));
  release_kernel(plan);
  gemmlab_restore_capture(capture_mode);
  free(plan);
}

const char *gemmlab_plan_arithmetic(const gemmlab_plan *plan) { return plan->job.arithmetic; }

const char *gemmlab_plan_choice(const gemmlab_plan *plan) { return plan->choice.text; }

double gemmlab_plan_estimate_us(const gemmlab_plan *plan) { return plan->estimate_us; }

size_t gemmlab_plan_workspace_bytes(const gemmlab_plan *plan) { return plan->job.workspace_bytes; }
