/* Examples for a step from real samples, with weights that were trained on them. For the worker. */
#pragma once

#include "bench/mlp/step_check.h"
#include "bench/mlp/step_suite.h"
#include "harness/measure/machine.h"

/* Trains the case's network, on the GPU if there is one, and gives it the `batch_number`th batch of the
 * training samples, which wrap around. The last network trained is kept for the next call. */
bool real_example_create(step_example *example, const step_suite *suite, const step_case *which,
                         int batch_number, const machine *machine, result *failure);
