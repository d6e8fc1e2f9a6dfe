/* The command line of `gemmlab step`, as a list of cases. Bad usage ends the program. */
#pragma once

#include "bench/cli/options.h"
#include "bench/mlp/dataset.h"

typedef struct step_case {
  network_shape shape;
  int batch;
  int epochs; /* of training before the step; only with --data */
} step_case;

typedef struct step_suite {
  options options;
  step_case *cases;
  size_t count;
  char *data_name; /* the last part of --data's path; NULL for random data */
  dataset data;
  bool gradients; /* time each layer's weight gradient, not the step */
} step_suite;

step_suite step_suite_read(int argc, char **argv);
void step_suite_free(step_suite *suite);

typedef struct inputs_text {
  char text[96];
} inputs_text;

/* For the `inputs` column: "uniform", or the data and the epochs, as in "mnist:5". */
inputs_text step_case_inputs(const step_suite *suite, const step_case *which);
