#include "tests/support/checked_step.h"

#include <math.h>
#include <stdlib.h>

network_shape shape_of(const char *layers, gemmlab_activation activation, gemmlab_loss loss) {
  network_shape shape = {.activation = activation, .loss = loss};
  if (!parse_layers("test", layers, &shape))
    abort();
  return shape;
}

result checked_step(const network_shape *shape, int rows, multiplier multiplier, uint64_t seed) {
  step_example example = example_create(shape, rows, seed);
  const float scale = (float)(CHECK_RATE / rows);
  result result = {.error = NAN};
  sgd_step step;
  if (step_create(&step, shape, rows, multiplier, STEP_LEARNS) == GEMMLAB_OK &&
      example_stage(&example, &step.buffers) == GEMMLAB_OK && step_run(&step, scale) == GEMMLAB_OK)
    check_step(&example, &step.buffers, scale, &result);
  else
    result_fail(&result, ROW_CRASHED, "%s", gemmlab_last_error());
  step_destroy(&step);
  example_free(&example);
  return result;
}
