/* What a product is called in tables and messages. */
#pragma once

#include "harness/workload/shapes.h"

typedef struct label {
  char text[160];
} label;

/* "500", "64x32x128:NT" or "13 (batch 60000, bias+gelu)" */
label problem_label(const gemmlab_problem *problem);

/* For a command that takes plain products only: a usage error that names the first other one. */
void require_plain_shapes(const char *command, const shape_list *shapes);
