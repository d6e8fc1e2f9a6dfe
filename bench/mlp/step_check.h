/* Judges a step by what it did to the weights, against the twin. */
#pragma once

#include "bench/mlp/sgd_step.h"
#include "harness/measure/result.h"

/* The check's rate. It is large, so that rounding the new weights to f32 hides no error in their change. */
#define CHECK_RATE 16.0

/* Weights, and a batch of inputs and labels. */
typedef struct step_example {
  network start;
  int rows;
  float *inputs;
  int32_t *labels;
  bool is_trained; /* so it may be sure of a label; see twin_batch */
} step_example;

/* Zero weights, and room for the batch. */
step_example example_allocate(const network_shape *shape, int rows);

/* Random weights, inputs in [0, 1) and labels. */
step_example example_create(const network_shape *shape, int rows, uint64_t seed);
void example_free(step_example *example);

/* Host memory for two examples and the check of one. */
double check_bytes(const network_shape *shape, int rows);

/* Puts the example into the buffers, clears their score, and fills what a step must write with NaN. */
gemmlab_status example_stage(const step_example *example, const step_buffers *buffers);

/* Stages the example, takes one step, and waits for it. */
gemmlab_status example_take_step(const step_example *example, const sgd_step *step, float scale);

/* Judges the buffers after one step from the example, with that `scale`. Sets the result's error: that of the
 * change in the weights, in the worst layer. */
bool check_step(const step_example *example, const step_buffers *buffers, double scale, result *result);
