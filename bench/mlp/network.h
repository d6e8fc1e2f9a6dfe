/* A multilayer perceptron in host memory. */
#pragma once

#include "nn/nn.h"

#define NETWORK_MAX_LAYERS 16
#define NETWORK_MAX_WIDTH (1 << 20)
#define NETWORK_MAX_PARAMETERS ((size_t)1 << 27)

/* Layer l has width[l] inputs and width[l + 1] outputs. */
typedef struct network_shape {
  int layers;
  int width[NETWORK_MAX_LAYERS + 1];
  gemmlab_activation activation; /* of the hidden layers: ReLU or sigmoid */
  gemmlab_loss loss;
} network_shape;

typedef struct network {
  network_shape shape;
  float *parameters; /* layer after layer: a row of weights for each input, then a row of biases */
} network;

enum { ACTIVATION_CHOICES = 2, LOSS_CHOICES = 2 };

/* The words of the command line and the weight file. Activations count from GEMMLAB_RELU. */
extern const char *const activation_names[ACTIVATION_CHOICES], *const loss_names[LOSS_CHOICES];

static inline int shape_classes(const network_shape *shape) { return shape->width[shape->layers]; }

/* The last layer is linear, except in a sigmoid network under squared error. */
gemmlab_objective shape_objective(const network_shape *shape);

/* Where a layer starts among the parameters; with `layer` equal to shape->layers, their number. */
size_t layer_offset(const network_shape *shape, int layer);

static inline size_t parameter_count(const network_shape *shape) {
  return layer_offset(shape, shape->layers);
}

/* The sum of the widths: how many activations a sample has. */
size_t unit_count(const network_shape *shape);

/* Sets the widths from "784,100,10" or "784-100-10". Complains, naming `what`, if they pass a limit. */
bool parse_layers(const char *what, const char *text, network_shape *shape);

typedef struct layers_text {
  char text[8 * (NETWORK_MAX_LAYERS + 1)];
} layers_text;

/* "784-100-10" */
layers_text shape_as_text(const network_shape *shape);

/* All zeros. */
network network_create(const network_shape *shape);
void network_free(network *net);
bool network_is_finite(const network *net);

/* A stream of random numbers that is the same on every machine. */
typedef struct random_stream {
  uint64_t key;
  int64_t drawn;
} random_stream;

random_stream random_stream_from(uint64_t seed);

/* From 0 up to, but not including, 1. */
double random_uniform(random_stream *random);

typedef enum initialisation {
  INIT_CLASSIC, /* N(0, 0.01^2) */
  INIT_HE,      /* N(0, 2 / inputs), which keeps a deep network's activations near 1 */
} initialisation;

void network_randomise(network *net, initialisation kind, random_stream *random);
