/* What the user says about how inputs are to be read. */
#pragma once

#include "harness/base/numbers.h"

typedef struct reading_options {
  bool column_major; /* a CSV's rows are BLAS calls */
  bool ignore_types;
  integer_list tokens; /* in one pass through a model */
  bool training;       /* with the gradients of the model's layers */
  bool has_met_model;  /* set by reading one */
} reading_options;
