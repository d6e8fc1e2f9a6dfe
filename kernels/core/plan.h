/* What plan.c makes and run.c runs. */
#pragma once

#include "core/best.h"
#include "core/way.h"

struct gemmlab_plan {
  gemmlab_problem problem; /* the caller's; the job has what the strategy is handed */
  gemmlab_way way;
  gemmlab_job job;
  bool strategy_planned; /* false for an empty product on the GPU, which the strategy never sees */
  bool caller_workspace;
  gemmlab_choice_name choice;
  double estimate_us;
};

static inline bool on_host(const gemmlab_strategy *strategy) { return strategy->flags & GEMMLAB_ON_HOST; }
