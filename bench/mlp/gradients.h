/* The benchmark behind `gemmlab step --gradients`: each layer's weight gradient, inputs^T * deltas, as a
 * product on its own, with the values that a real step gives it. Its rows are those of `gemmlab run`. */
#pragma once

#include "bench/cli/selection.h"
#include "bench/mlp/step_suite.h"

/* The suite has real data and one network. */
benchmark gradients_benchmark(const step_suite *suite, const kernel_list *kernels);
