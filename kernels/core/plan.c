/* Making a plan: check the problem, choose a kernel, and own its workspace. */
#include "core/plan.h"

#include "common/problem.h"
#include "common/status.h"
#include "core/device.h"
#include "core/tuning.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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

static gemmlab_status check_options(const gemmlab_plan_options *options) {
  for (size_t i = 0; i < sizeof options->reserved / sizeof *options->reserved; i++)
    if (options->reserved[i] != 0)
      return gemmlab_fail(GEMMLAB_INVALID_ARGUMENT, "the reserved fields of the options must be zero");
  if (options->workspace_limit > 0 && !options->caller_workspace)
    return gemmlab_fail(GEMMLAB_INVALID_ARGUMENT, "workspace_limit is set, but caller_workspace is not");
  return GEMMLAB_OK;
}

static void release_kernel(gemmlab_plan *plan) {
  if (plan->strategy_planned && plan->job.strategy->release)
    plan->job.strategy->release(&plan->job);
  gemmlab_free_on_device(plan->job.workspace);
  *plan = (gemmlab_plan){.problem = plan->problem,
                         .job = {.card = plan->job.card, .host_group_ends = plan->job.host_group_ends},
                         .caller_workspace = plan->caller_workspace};
}

static gemmlab_status provide_workspace(gemmlab_plan *plan, size_t most_bytes) {
  gemmlab_job *job = &plan->job;
  if (job->workspace_bytes == 0)
    return GEMMLAB_OK;
  if (plan->caller_workspace && !gemmlab_is_tuned(job->strategy))
    return gemmlab_fail(GEMMLAB_UNSUPPORTED, "it may keep data in its workspace, so it needs one of its own");
  if (job->workspace_bytes > most_bytes)
    return gemmlab_fail(GEMMLAB_OUT_OF_MEMORY,
                        "%s needs a workspace of %zu bytes, and there is no room for it", plan->choice.text,
                        job->workspace_bytes);
  return plan->caller_workspace ? GEMMLAB_OK : gemmlab_allocate_zeroed(&job->workspace, job->workspace_bytes);
}

static gemmlab_status plan_kernel(gemmlab_plan *plan, gemmlab_choice choice, size_t most_bytes) {
  gemmlab_job *job = &plan->job;
  const gemmlab_strategy *strategy = choice.strategy;
  job->problem = plan->problem;
  job->strategy = strategy;
  job->variant = choice.variant;
  job->arithmetic = strategy->arithmetic ? strategy->arithmetic : "unknown";
  plan->choice = gemmlab_name_choice(strategy, choice.variant);
  plan->estimate_us = choice.estimate_us;
  if (!on_host(strategy) && !gemmlab_reads_inputs(&plan->problem))
    return GEMMLAB_OK;
  plan->way = gemmlab_way_of(strategy, &plan->problem, &job->card);
  job->problem = plan->way.handed;
  if (strategy->plan)
    GEMMLAB_TRY(strategy->plan(job));
  plan->strategy_planned = true;
  return provide_workspace(plan, most_bytes);
}

/* After a workspace did not fit: the next kernel in the order of the estimates whose workspace does. */
static gemmlab_status plan_smaller_kernel(gemmlab_plan *plan, const gemmlab_strategy *best,
                                          size_t most_bytes) {
  gemmlab_choice choices[GEMMLAB_MOST_CHOICES];
  const size_t count = gemmlab_rank(best, &plan->problem, &plan->job.card, choices);
  gemmlab_status status = GEMMLAB_OUT_OF_MEMORY;
  for (size_t i = 0; i < count && status == GEMMLAB_OUT_OF_MEMORY; i++) {
    if (choices[i].risky)
      continue;
    if (plan->job.workspace_bytes > 0 && plan->job.workspace_bytes <= most_bytes)
      most_bytes = plan->job.workspace_bytes - 1;
    release_kernel(plan);
    status = plan_kernel(plan, choices[i], most_bytes);
  }
  return status;
}

static gemmlab_status prepare(gemmlab_plan *plan, const gemmlab_strategy *asked, int variant,
                              size_t most_bytes) {
  gemmlab_choice choice;
  if (asked != &gemmlab_strategy_best || !gemmlab_tuned_choice(&plan->problem, &plan->job.card, &choice))
    choice = gemmlab_choose(asked, variant, &plan->problem, &plan->job.card);
  if (choice.refusal)
    return gemmlab_fail(GEMMLAB_UNSUPPORTED, "%s", choice.refusal);
  const gemmlab_status status = plan_kernel(plan, choice, most_bytes);
  return status == GEMMLAB_OUT_OF_MEMORY && gemmlab_is_best(asked)
             ? plan_smaller_kernel(plan, asked, most_bytes)
             : status;
}

gemmlab_status gemmlab_plan_create_with_options(gemmlab_plan **plan, const gemmlab_strategy *strategy,
                                                int variant, const gemmlab_problem *problem,
                                                const gemmlab_plan_options *options) {
  if (!plan)
    return gemmlab_fail(GEMMLAB_INVALID_ARGUMENT, "the place for the plan is NULL");
  *plan = NULL;
  const gemmlab_plan_options asked = options ? *options : (gemmlab_plan_options){0};
  GEMMLAB_TRY(check_strategy(strategy, variant));
  GEMMLAB_TRY(gemmlab_check_problem(problem));
  GEMMLAB_TRY(check_options(&asked));
  gemmlab_plan *made = calloc(1, sizeof *made);
  if (!made)
    return gemmlab_fail(GEMMLAB_OUT_OF_MEMORY, "no host memory for a plan");
  made->problem = gemmlab_canonical(problem);
  made->caller_workspace = asked.caller_workspace;
  made->job.host_group_ends = asked.host_group_ends;
  gemmlab_status status = on_host(strategy) ? GEMMLAB_OK : gemmlab_current_card(&made->job.card);
  if (status == GEMMLAB_OK) {
    const int capture_mode = gemmlab_relax_capture(!on_host(strategy));
    status = prepare(made, strategy, variant, asked.caller_workspace ? asked.workspace_limit : SIZE_MAX);
    gemmlab_restore_capture(capture_mode);
  }
  made->job.host_group_ends = NULL;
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
