/* Trains a network epoch by epoch, with the data kept where the work is done. */
#pragma once

#include "bench/mlp/dataset.h"
#include "bench/mlp/sgd_step.h"

typedef enum training_way {
  TRAIN_ON_CPU,
  TRAIN_BY_STEPS, /* on the card, a few kernels a batch */
  TRAIN_RESIDENT, /* on the card in one kernel, where the batch is 1 and the network fits; else by steps */
} training_way;

typedef struct training_setup {
  training_way way;
  int batch;
  double rate;
} training_setup;

typedef struct trainer {
  training_setup setup; /* as it is carried out */
  backend backend;
  gemmlab_samples train, test;
  int32_t *cursor;
  sgd_step learner, scorer;
  gemmlab_resident_task resident;
  cudaGraphExec_t stretch; /* many steps, each loading its own batch */
} trainer;

/* Means over the samples. */
typedef struct evaluation {
  double train_loss, train_accuracy, test_accuracy;
} evaluation;

/* `best` on the card, and OpenBLAS on the CPU. */
multiplier multiplier_for(training_way way);

/* Copies the weights and the data. Call trainer_destroy after a failure too. */
gemmlab_status trainer_create(trainer *trainer, const network *net, const dataset *data,
                              training_setup setup);
void trainer_destroy(trainer *trainer);

/* One pass over the training samples in their order. A last partial batch is averaged over its own size.
 * `mean_loss` is that of each sample before its step. Returns when the work is done. */
gemmlab_status trainer_run_epoch(trainer *trainer, double *mean_loss);

/* Copies the present weights into `net`, and scores them on both sets. */
gemmlab_status trainer_evaluate(trainer *trainer, network *net, evaluation *evaluation);
