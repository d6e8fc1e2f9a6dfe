#include "tests/support/training.h"

#include "bench/mlp/twin.h"
#include "harness/base/complain.h"

#include <math.h>
#include <stdlib.h>

enum { EPOCHS = 2 };

/* The samples as bytes for the trainer and as numbers for the twin, with the twin's weights. */
typedef struct twin_run {
  gemmlab_samples samples;
  float *inputs;
  int32_t *labels;
  double *parameters;
} twin_run;

static twin_run twin_run_create(const network *start, int count, random_stream *random) {
  const size_t width = (size_t)start->shape.width[0], parameters = parameter_count(&start->shape);
  uint8_t *pixels = must_have(malloc(count * width)), *labels = must_have(malloc((size_t)count));
  const twin_run run = {.samples = {pixels, labels, count, (int)width, (int64_t)width, 1.0F / 256},
                        .inputs = must_have(malloc(count * width * sizeof(float))),
                        .labels = must_have(malloc((size_t)count * sizeof(int32_t))),
                        .parameters = must_have(malloc(parameters * sizeof(double)))};
  for (size_t i = 0; i < count * width; i++) {
    pixels[i] = (uint8_t)(256 * pow(random_uniform(random), 4));
    run.inputs[i] = (float)pixels[i] / 256;
  }
  for (int i = 0; i < count; i++)
    run.labels[i] = labels[i] = (uint8_t)(random_uniform(random) * shape_classes(&start->shape));
  for (size_t i = 0; i < parameters; i++)
    run.parameters[i] = start->parameters[i];
  return run;
}

static void twin_run_free(twin_run *run) {
  free((void *)run->samples.pixels);
  free((void *)run->samples.labels);
  free(run->inputs);
  free(run->labels);
  free(run->parameters);
}

static twin_batch twin_rows(const twin_run *run, int first, int rows) {
  return (twin_batch){.rows = rows,
                      .inputs = run->inputs + (size_t)first * run->samples.width,
                      .labels = run->labels + first};
}

static double twin_epoch(twin_run *run, const network_shape *shape, training_setup setup) {
  const size_t parameters = parameter_count(shape);
  const int count = run->samples.count;
  twin_gradient gradient = {.by_parameter = must_have(malloc(parameters * sizeof(double)))};
  double loss = 0;
  for (int first = 0; first < count; first += setup.batch) {
    const twin_batch batch = twin_rows(run, first, count - first < setup.batch ? count - first : setup.batch);
    loss += twin_loss(shape, run->parameters, &batch, &gradient);
    for (size_t i = 0; i < parameters; i++)
      run->parameters[i] -= setup.rate / batch.rows * gradient.by_parameter[i];
  }
  free(gradient.by_parameter);
  return loss / count;
}

/* The network's guess is the label that would give it the lowest loss. */
static double twin_accuracy(const twin_run *run, const network_shape *shape) {
  int hits = 0;
  for (int i = 0; i < run->samples.count; i++) {
    twin_batch one = twin_rows(run, i, 1);
    const double own = twin_loss(shape, run->parameters, &one, NULL);
    int32_t rival = 0;
    one.labels = &rival;
    while (rival < shape_classes(shape) && twin_loss(shape, run->parameters, &one, NULL) >= own)
      rival++;
    hits += rival == shape_classes(shape);
  }
  return (double)hits / run->samples.count;
}

static double worse(double error, double other) { return isnan(other) ? INFINITY : fmax(error, other); }

static double change_error(const network *start, const network *end, const double *wanted) {
  double error = 0;
  for (int l = 0; l < start->shape.layers; l++) {
    double missed = 0, moved = 0;
    for (size_t i = layer_offset(&start->shape, l); i < layer_offset(&start->shape, l + 1); i++) {
      missed += pow(end->parameters[i] - wanted[i], 2);
      moved += pow(start->parameters[i] - wanted[i], 2);
    }
    error = worse(error, sqrt(missed / moved));
  }
  return error;
}

static double compare_runs(trainer *trainer, twin_run *run, const network *start, training_setup setup) {
  const network_shape *shape = &start->shape;
  double error = 0, loss;
  for (int epoch = 0; epoch < EPOCHS; epoch++) {
    if (trainer_run_epoch(trainer, &loss) != GEMMLAB_OK)
      return INFINITY;
    error = worse(error, fabs(loss / twin_epoch(run, shape, setup) - 1));
  }
  network end = network_create(shape);
  evaluation after;
  const twin_batch all = twin_rows(run, 0, run->samples.count);
  if (trainer_evaluate(trainer, &end, &after) != GEMMLAB_OK || after.train_accuracy != after.test_accuracy ||
      after.train_accuracy != twin_accuracy(run, shape))
    error = INFINITY;
  else
    error = worse(worse(error, change_error(start, &end, run->parameters)),
                  fabs(after.train_loss * all.rows / twin_loss(shape, run->parameters, &all, NULL) - 1));
  network_free(&end);
  return error;
}

double training_error(const network_shape *shape, int count, training_setup setup) {
  random_stream random = random_stream_from(1);
  network start = network_create(shape);
  network_randomise(&start, INIT_HE, &random);
  twin_run run = twin_run_create(&start, count, &random);
  trainer trainer;
  const bool made =
      trainer_create(&trainer, &start, &(dataset){run.samples, run.samples}, setup) == GEMMLAB_OK;
  const double error =
      made && trainer.setup.way == setup.way ? compare_runs(&trainer, &run, &start, setup) : INFINITY;
  trainer_destroy(&trainer);
  twin_run_free(&run);
  network_free(&start);
  return error;
}

double textbook_error(training_way way) {
  static const double printed[] = {0.192148,  -0.305888, 0.4,       0.1,       -0.507852, 0.194112,
                                   -0.407852, 0.194112,  -0.260829, -0.138025, 0.218052};
  network net = textbook_network();
  double output;
  double error = textbook_step(&net, way, &output) == GEMMLAB_OK ? fabs(output - 0.473889) : INFINITY;
  for (size_t i = 0; i < sizeof printed / sizeof *printed; i++)
    error = worse(error, fabs(net.parameters[i] - printed[i]));
  network_free(&net);
  return error;
}
