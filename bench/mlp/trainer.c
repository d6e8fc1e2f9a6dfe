#include "bench/mlp/trainer.h"

#include "baseline/stopwatch.h"
#include "bench/cli/selection.h"
#include "common/arithmetic.h"
#include "core/best.h"

#include <string.h>

enum {
  STRETCH_STEPS = 64,      /* in a graph, so that the host keeps ahead of the card */
  SCORED_VALUES = 1 << 24, /* activations in a batch of the evaluation */
  MOST_SCORED_ROWS = 10000,
};

static int smaller(int64_t left, int64_t right) { return (int)(left < right ? left : right); }

multiplier multiplier_for(training_way way) {
  const gemmlab_strategy *strategy = &gemmlab_strategy_best;
  for (size_t i = 0; way == TRAIN_ON_CPU && strcmp(strategy->name, "cpu_blas") != 0; i++)
    strategy = strategy_at(i);
  return (multiplier){strategy, GEMMLAB_ANY_VARIANT};
}

static gemmlab_status copy_samples(backend *backend, const gemmlab_samples *from, gemmlab_samples *to) {
  const size_t count = (size_t)from->count, pitch = (size_t)round_up(from->width, 4);
  uint8_t *pixels, *labels;
  GEMMLAB_TRY(backend_allocate(backend, &pixels, count * pitch));
  GEMMLAB_TRY(backend_allocate(backend, &labels, count));
  *to = *from;
  to->pixels = pixels;
  to->labels = labels;
  to->pitch = (int64_t)pitch;
  GEMMLAB_TRY(backend_copy(backend, labels, from->labels, count));
  return backend_copy_rows(backend, pixels, pitch, from->pixels, (size_t)from->pitch, (size_t)from->width,
                           count);
}

static gemmlab_status move_cursor(const trainer *trainer, int32_t sample) {
  if (trainer->backend.on_host)
    *trainer->cursor = sample;
  else /* from pageable memory, so the value is taken before the call returns */
    GEMMLAB_TRY_CUDA(cudaMemcpyAsync(trainer->cursor, &sample, sizeof sample, cudaMemcpyHostToDevice,
                                     trainer->backend.stream));
  return GEMMLAB_OK;
}

static gemmlab_status load_batch(const trainer *trainer, const gemmlab_samples *samples, int offset,
                                 const step_buffers *buffers) {
  const gemmlab_batch_task task = {.samples = *samples,
                                   .cursor = trainer->cursor,
                                   .offset = offset,
                                   .rows = buffers->rows,
                                   .inputs = buffers->layer[0].inputs,
                                   .labels = buffers->labels};
  return backend_load_batch(&trainer->backend, &task);
}

/* Steps over `count` samples from the cursor on. */
static gemmlab_status take_steps(const trainer *trainer, int count) {
  const int batch = trainer->setup.batch;
  for (int offset = 0; offset < count; offset += batch) {
    GEMMLAB_TRY(load_batch(trainer, &trainer->train, offset, &trainer->learner.buffers));
    GEMMLAB_TRY(step_run(&trainer->learner, (float)(trainer->setup.rate / smaller(batch, count - offset))));
  }
  return GEMMLAB_OK;
}

static int64_t stretch_samples(const trainer *trainer) {
  return (int64_t)STRETCH_STEPS * trainer->setup.batch;
}

static gemmlab_status take_stretch(const void *trainer) {
  return take_steps(trainer, (int)stretch_samples(trainer));
}

static gemmlab_resident_task resident_task(const trainer *trainer) {
  const step_buffers *buffers = &trainer->learner.buffers;
  return (gemmlab_resident_task){.samples = trainer->train,
                                 .units = buffers->shape.width[1],
                                 .classes = shape_classes(&buffers->shape),
                                 .activation = buffers->shape.activation,
                                 .objective = shape_objective(&buffers->shape),
                                 .rate = (float)trainer->setup.rate,
                                 .first = buffers->layer[0].weights,
                                 .second = buffers->layer[1].weights,
                                 .loss = buffers->losses};
}

static gemmlab_status prepare_way(trainer *trainer) {
  training_setup *setup = &trainer->setup;
  gemmlab_resident_task *resident = &trainer->resident;
  *resident = resident_task(trainer);
  if (setup->way == TRAIN_RESIDENT) {
    if (setup->batch == 1 && trainer->learner.buffers.shape.layers == 2 &&
        gemmlab_nn_resident_fits(resident, &trainer->backend.card))
      return backend_allocate(&trainer->backend, &resident->workspace,
                              gemmlab_nn_resident_workspace_bytes(resident));
    setup->way = TRAIN_BY_STEPS;
  }
  if (setup->way == TRAIN_ON_CPU || stretch_samples(trainer) > trainer->train.count)
    return GEMMLAB_OK;
  return gemmlab_capture((gemmlab_call){take_stretch, trainer}, 1, trainer->backend.stream,
                         &trainer->stretch);
}

gemmlab_status trainer_create(trainer *trainer, const network *net, const dataset *data,
                              training_setup setup) {
  setup.batch = smaller(setup.batch, data->train.count);
  *trainer = (struct trainer){.setup = setup};
  const multiplier multiplier = multiplier_for(setup.way);
  const int scored_rows = smaller(smaller(MOST_SCORED_ROWS, data->train.count),
                                  1 + SCORED_VALUES / (int64_t)unit_count(&net->shape));
  GEMMLAB_TRY(backend_open(&trainer->backend, setup.way == TRAIN_ON_CPU));
  GEMMLAB_TRY(copy_samples(&trainer->backend, &data->train, &trainer->train));
  GEMMLAB_TRY(copy_samples(&trainer->backend, &data->test, &trainer->test));
  GEMMLAB_TRY(backend_allocate(&trainer->backend, &trainer->cursor, sizeof *trainer->cursor));
  GEMMLAB_TRY(step_create(&trainer->learner, &net->shape, setup.batch, multiplier, STEP_LEARNS));
  GEMMLAB_TRY(step_create(&trainer->scorer, &net->shape, scored_rows, multiplier, STEP_ONLY_SCORES));
  GEMMLAB_TRY(buffers_put_weights(&trainer->learner.buffers, net));
  return prepare_way(trainer);
}

void trainer_destroy(trainer *trainer) {
  if (trainer->stretch)
    cudaGraphExecDestroy(trainer->stretch);
  step_destroy(&trainer->learner);
  step_destroy(&trainer->scorer);
  backend_close(&trainer->backend);
}

static gemmlab_status run_by_steps(const trainer *trainer) {
  const int count = trainer->train.count;
  int done = 0;
  for (; trainer->stretch && done + stretch_samples(trainer) <= count;
       done += (int)stretch_samples(trainer)) {
    GEMMLAB_TRY(move_cursor(trainer, done));
    GEMMLAB_TRY_CUDA(cudaGraphLaunch(trainer->stretch, trainer->backend.stream));
  }
  GEMMLAB_TRY(move_cursor(trainer, done));
  return take_steps(trainer, count - done);
}

gemmlab_status trainer_run_epoch(trainer *trainer, double *mean_loss) {
  const backend *backend = &trainer->backend;
  GEMMLAB_TRY(trainer->setup.way == TRAIN_RESIDENT
                  ? gemmlab_nn_resident(&trainer->resident, &backend->card, backend->stream)
                  : run_by_steps(trainer));
  score total;
  GEMMLAB_TRY(buffers_take_score(&trainer->learner.buffers, &total));
  *mean_loss = total.loss / trainer->train.count;
  return GEMMLAB_OK;
}

static gemmlab_status score_samples(const trainer *trainer, const gemmlab_samples *samples, score *total) {
  const step_buffers *buffers = &trainer->scorer.buffers;
  GEMMLAB_TRY(move_cursor(trainer, 0));
  for (int offset = 0; offset < samples->count; offset += buffers->rows) {
    GEMMLAB_TRY(load_batch(trainer, samples, offset, buffers));
    GEMMLAB_TRY(step_score(&trainer->scorer));
  }
  return buffers_take_score(buffers, total);
}

gemmlab_status trainer_evaluate(trainer *trainer, network *net, evaluation *evaluation) {
  GEMMLAB_TRY(buffers_get_weights(&trainer->learner.buffers, net));
  GEMMLAB_TRY(buffers_put_weights(&trainer->scorer.buffers, net));
  score train, test;
  GEMMLAB_TRY(score_samples(trainer, &trainer->train, &train));
  GEMMLAB_TRY(score_samples(trainer, &trainer->test, &test));
  *evaluation = (struct evaluation){.train_loss = train.loss / trainer->train.count,
                                    .train_accuracy = (double)train.hits / trainer->train.count,
                                    .test_accuracy = (double)test.hits / trainer->test.count};
  return GEMMLAB_OK;
}
