/* The device code of a training step, apart from its products. Not installed. Every call only enqueues.
 *
 * A layer with I inputs and O outputs is one matrix of I + 1 rows and O columns, whose last row is the bias.
 * A sample is a row of each matrix of activations or deltas. */
#pragma once

#include "output/epilogue.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct gemmlab_matrix {
  float *data;
  int64_t ld;
} gemmlab_matrix;

typedef enum gemmlab_loss { GEMMLAB_CROSS_ENTROPY, GEMMLAB_SQUARED_ERROR } gemmlab_loss;

/* Cross-entropy is taken of the softmax of the last layer's sums; squared error is half the squared distance
 * from `output` of those sums to the one-hot target. */
typedef struct gemmlab_objective {
  gemmlab_loss loss;
  gemmlab_activation output;
} gemmlab_objective;

/* The label of a row that holds no sample, as at the end of a partial batch. Its deltas are zero. */
#define GEMMLAB_NO_SAMPLE (-1)

/* Judging a batch's outputs. */
typedef struct gemmlab_loss_task {
  gemmlab_objective objective;
  int rows, classes;
  const int32_t *labels;
  const float *bias;
  float scale;
  gemmlab_matrix deltas; /* become scale * d loss / d sum */
  double *losses;        /* each row's loss is added to its entry */
} gemmlab_loss_task;

/* `deltas` come in as the last layer's sums, less the bias. If `hits` is not NULL, a row whose first largest
 * sum is its label's adds one to its entry. */
gemmlab_status gemmlab_nn_loss(const gemmlab_loss_task *task, int32_t *hits, const gemmlab_card *card,
                               gemmlab_stream stream);

/* A narrow last layer, its loss, and the deltas on both sides of it. */
typedef struct gemmlab_head_task {
  gemmlab_loss_task loss;
  int units;
  gemmlab_activation activation;  /* the one that gave `hidden` */
  gemmlab_matrix hidden, weights; /* rows are aligned to 16 bytes, and padded to them with finite values */
  gemmlab_matrix hidden_deltas;
} gemmlab_head_task;

#define GEMMLAB_HEAD_MAX_UNITS 2048
#define GEMMLAB_HEAD_MAX_CLASSES 16

gemmlab_status gemmlab_nn_head(const gemmlab_head_task *task, const gemmlab_card *card,
                               gemmlab_stream stream);

/* Labelled images of one byte a pixel. An input is a pixel times `scale`. */
typedef struct gemmlab_samples {
  const uint8_t *pixels, *labels;
  int count, width;
  int64_t pitch; /* a multiple of 4; the padding is zero */
  float scale;
} gemmlab_samples;

/* Making a batch of the samples from *cursor + offset on. With the cursor in device memory, one graph serves
 * every stretch of the data. */
typedef struct gemmlab_batch_task {
  gemmlab_samples samples;
  const int32_t *cursor;
  int offset, rows;
  gemmlab_matrix inputs;
  int32_t *labels;
} gemmlab_batch_task;

gemmlab_status gemmlab_nn_load_batch(const gemmlab_batch_task *task, const gemmlab_card *card,
                                     gemmlab_stream stream);

/* One-sample SGD of a two-layer network over all the samples, in their order. */
typedef struct gemmlab_resident_task {
  gemmlab_samples samples;
  int units, classes;
  gemmlab_activation activation;
  gemmlab_objective objective;
  float rate;
  gemmlab_matrix first, second; /* the layers */
  double *loss;                 /* the samples' losses are added to it */
  void *workspace;
} gemmlab_resident_task;

/* Whether the current card can keep this network in its registers. Reads only the task's sizes. */
bool gemmlab_nn_resident_fits(const gemmlab_resident_task *task, const gemmlab_card *card);
size_t gemmlab_nn_resident_workspace_bytes(const gemmlab_resident_task *task);
gemmlab_status gemmlab_nn_resident(const gemmlab_resident_task *task, const gemmlab_card *card,
                                   gemmlab_stream stream);

/* to[row][column] = from[row][column], or from[column][row] if `transpose`. */
gemmlab_status gemmlab_nn_copy(gemmlab_matrix from, bool transpose, gemmlab_matrix to, int64_t rows,
                               int64_t columns, const gemmlab_card *card, gemmlab_stream stream);

/* Writes C of `problem` from op(A) * op(B), which is in `sums`. `epilogue` may be NULL. */
gemmlab_status gemmlab_nn_store(const gemmlab_problem *problem, const gemmlab_epilogue *epilogue,
                                gemmlab_matrix sums, float *c, const gemmlab_card *card,
                                gemmlab_stream stream);

#ifdef __cplusplus
}
#endif
