/* A plan's life: check the problem, choose a kernel, own its workspace, run it. */
#include "common/problem.h"
#include "common/status.h"
#include "core/best.h"
#include "output/epilogue.h"
#include "output/split_k.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { NAME_BYTES = 128 };

struct gemmlab_plan {
  gemmlab_job job;
  bool strategy_planned; /* false for an empty product on the GPU, which the strategy never sees */
  char choice[NAME_BYTES];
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

static gemmlab_status allocate_workspace(gemmlab_job *job) {
  if (job->workspace_bytes == 0)
    return GEMMLAB_OK;
  char action[NAME_BYTES];
  snprintf(action, sizeof action, "allocating a workspace of %zu bytes", job->workspace_bytes);
  GEMMLAB_TRY(gemmlab_cuda_status(cudaMalloc(&job->workspace, job->workspace_bytes), action));
  GEMMLAB_TRY_CUDA(cudaMemsetAsync(job->workspace, 0, job->workspace_bytes, cudaStreamPerThread));
  GEMMLAB_TRY_CUDA(cudaStreamSynchronize(cudaStreamPerThread));
  return GEMMLAB_OK;
}

static gemmlab_status prepare(gemmlab_plan *plan, const gemmlab_strategy *asked, int variant) {
  gemmlab_job *job = &plan->job;
  if (!on_host(asked))
    GEMMLAB_TRY(gemmlab_current_card(&job->card));
  const gemmlab_choice choice = gemmlab_choose(asked, variant, &job->problem, &job->card);
  if (choice.refusal)
    return gemmlab_fail(GEMMLAB_UNSUPPORTED, "%s", choice.refusal);

  const gemmlab_strategy *strategy = choice.strategy;
  job->strategy = strategy;
  job->variant = choice.variant;
  job->arithmetic = strategy->arithmetic ? strategy->arithmetic : "unknown";
  snprintf(plan->choice, sizeof plan->choice, strategy->variants > 1 ? "%s:%d" : "%s", strategy->name,
           choice.variant);
  if (!on_host(strategy) && !gemmlab_reads_inputs(&job->problem))
    return GEMMLAB_OK;
  if (strategy->plan)
    GEMMLAB_TRY(strategy->plan(job));
  plan->strategy_planned = true;
  return allocate_workspace(job);
}

gemmlab_status gemmlab_plan_create_with(gemmlab_plan **plan, const gemmlab_strategy *strategy, int variant,
                                        const gemmlab_problem *problem) {
  if (!plan)
    return gemmlab_fail(GEMMLAB_INVALID_ARGUMENT, "the place for the plan is NULL");
  *plan = NULL;
  GEMMLAB_TRY(check_strategy(strategy, variant));
  GEMMLAB_TRY(gemmlab_check_problem(problem));
  gemmlab_plan *made = calloc(1, sizeof *made);
  if (!made)
    return gemmlab_fail(GEMMLAB_OUT_OF_MEMORY, "no host memory for a plan");
  made->job.problem = *problem;
  const gemmlab_status status = prepare(made, strategy, variant);
  if (status == GEMMLAB_OK)
    *plan = made;
  else
    gemmlab_plan_destroy(made);
  return status;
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
  char name[NAME_BYTES];
  snprintf(name, sizeof name, "%s", strategy);
  long variant = GEMMLAB_ANY_VARIANT;
  char *colon = strchr(name, ':');
  if (colon) {
    char *end;
    variant = strtol(colon + 1, &end, 10);
    if (end == colon + 1 || *end || variant < 0 || variant > INT_MAX)
      return fail_unknown(strategy);
    *colon = '\0';
  }
  const gemmlab_strategy *found = gemmlab_strategy_find(name);
  return found ? gemmlab_plan_create_with(plan, found, (int)variant, problem) : fail_unknown(strategy);
}

gemmlab_status gemmlab_plan_run_fused(gemmlab_plan *plan, const gemmlab_operands *operands,
                                      const gemmlab_epilogue *epilogue, gemmlab_stream stream) {
  if (!plan)
    return gemmlab_fail(GEMMLAB_INVALID_ARGUMENT, "the plan is NULL");
  GEMMLAB_TRY(gemmlab_check_operands(&plan->job.problem, operands));
  if (epilogue && (plan->job.problem.type != GEMMLAB_F32 || on_host(plan->job.strategy)))
    return gemmlab_fail(GEMMLAB_INVALID_ARGUMENT, "an epilogue needs an f32 plan on the GPU");
  if (epilogue && epilogue->bias && epilogue->activated)
    return gemmlab_fail(GEMMLAB_INVALID_ARGUMENT, "a backward epilogue takes no bias");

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

void gemmlab_plan_destroy(gemmlab_plan *plan) {
  if (!plan)
    return;
  if (plan->strategy_planned && plan->job.strategy->release)
    plan->job.strategy->release(&plan->job);
  if (plan->job.workspace)
    cudaFree(plan->job.workspace);
  free(plan);
}

const char *gemmlab_plan_arithmetic(const gemmlab_plan *plan) { return plan->job.arithmetic; }

const char *gemmlab_plan_choice(const gemmlab_plan *plan) { return plan->choice; }

size_t gemmlab_plan_workspace_bytes(const gemmlab_plan *plan) { return plan->job.workspace_bytes; }
