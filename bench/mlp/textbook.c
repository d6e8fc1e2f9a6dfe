#include "bench/mlp/textbook.h"

#include <math.h>
#include <string.h>

network textbook_network(void) {
  static const network_shape shape = {
      .layers = 2, .width = {3, 2, 1}, .activation = GEMMLAB_SIGMOID, .loss = GEMMLAB_SQUARED_ERROR};
  static const float first[4][2] = {{0.2F, -0.3F}, {0.4F, 0.1F}, {-0.5F, 0.2F}, {-0.4F, 0.2F}};
  static const float second[3] = {-0.3F, -0.2F, 0.1F};
  network net = network_create(&shape);
  memcpy(net.parameters, first, sizeof first);
  memcpy(net.parameters + layer_offset(&shape, 1), second, sizeof second);
  return net;
}

gemmlab_status textbook_step(network *net, training_way way, double *output) {
  static const uint8_t input[3] = {1, 0, 1}, label = 0; /* the one output's class, so its target is 1 */
  const gemmlab_samples sample = {
      .pixels = input, .labels = &label, .count = 1, .width = 3, .pitch = 3, .scale = 1};
  trainer trainer;
  double loss = NAN;
  evaluation after;
  gemmlab_status status = trainer_create(&trainer, net, &(dataset){sample, sample},
                                         (training_setup){.way = way, .batch = 1, .rate = TEXTBOOK_RATE});
  if (status == GEMMLAB_OK)
    status = trainer_run_epoch(&trainer, &loss);
  if (status == GEMMLAB_OK)
    status = trainer_evaluate(&trainer, net, &after);
  trainer_destroy(&trainer);
  *output = 1 - sqrt(2 * loss); /* the loss is half the squared distance to the target */
  return status;
}
