/* One step set against the twin, for the tests on the CPU, the emulator and the GPU. */
#pragma once

#include "bench/mlp/sgd_step.h"
#include "bench/mlp/step_check.h"

#define RELU GEMMLAB_RELU
#define SIGMOID GEMMLAB_SIGMOID
#define SOFTMAX GEMMLAB_CROSS_ENTROPY
#define SQUARED GEMMLAB_SQUARED_ERROR

network_shape shape_of(const char *layers, gemmlab_activation activation, gemmlab_loss loss);

/* From a random example, judged by check_step. The error is NaN unless the step is right. */
result checked_step(const network_shape *shape, int rows, multiplier multiplier, uint64_t seed);
