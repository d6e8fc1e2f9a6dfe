#include "bench/mlp/real_example.h"

#include "bench/cli/kernel.h"
#include "bench/mlp/trainer.h"

#include <stdlib.h>
#include <string.h>

/* One recipe, whatever the batch of the timed step, so that an epoch means the same in every row. */
#define TRAINING_RATE 0.05
enum { TRAINING_BATCH = 128 };

static gemmlab_status train(network *net, const dataset *data, int epochs, bool on_gpu) {
  const training_setup setup = {on_gpu ? TRAIN_BY_STEPS : TRAIN_ON_CPU, TRAINING_BATCH, TRAINING_RATE};
  trainer trainer;
  gemmlab_status status = trainer_create(&trainer, net, data, setup);
  double loss;
  for (int epoch = 0; epoch < epochs && status == GEMMLAB_OK; epoch++)
    status = trainer_run_epoch(&trainer, &loss);
  if (status == GEMMLAB_OK)
    status = buffers_get_weights(&trainer.learner.buffers, net);
  trainer_destroy(&trainer);
  return status;
}

static const network *trained_network(const step_suite *suite, const step_case *which, bool on_gpu,
                                      result *failure) {
  static network kept;
  static int kept_epochs;
  if (kept.parameters && kept_epochs == which->epochs &&
      memcmp(&kept.shape, &which->shape, sizeof kept.shape) == 0)
    return &kept;
  network_free(&kept);
  kept = network_create(&which->shape);
  kept_epochs = which->epochs;
  random_stream random = random_stream_from(suite->options.seed);
  network_randomise(&kept, INIT_HE, &random);
  if (accept_status(failure, train(&kept, &suite->data, which->epochs, on_gpu)) &&
      (network_is_finite(&kept) || result_fail(failure, ROW_SKIPPED, "training this network diverged")))
    return &kept;
  network_free(&kept);
  return NULL;
}

bool real_example_create(step_example *example, const step_suite *suite, const step_case *which,
                         int batch_number, const machine *machine, result *failure) {
  const network *trained = trained_network(suite, which, machine->has_gpu, failure);
  if (!trained)
    return false;
  *example = example_allocate(&which->shape, which->batch);
  example->is_trained = true;
  memcpy(example->start.parameters, trained->parameters, parameter_count(&which->shape) * sizeof(float));
  const gemmlab_samples *samples = &suite->data.train;
  for (int64_t row = 0; row < which->batch; row++) {
    const int64_t sample = ((int64_t)batch_number * which->batch + row) % samples->count;
    example->labels[row] = samples->labels[sample];
    for (int i = 0; i < samples->width; i++)
      example->inputs[row * samples->width + i] =
          samples->scale * (float)samples->pixels[sample * samples->pitch + i];
  }
  return true;
}
