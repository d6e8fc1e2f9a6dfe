#include "bench/mlp/network.h"

#include "harness/base/complain.h"
#include "harness/base/numbers.h"
#include "harness/check/draw.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *const activation_names[ACTIVATION_CHOICES] = {"relu", "sigmoid"};
const char *const loss_names[LOSS_CHOICES] = {[GEMMLAB_CROSS_ENTROPY] = "cross-entropy",
                                              [GEMMLAB_SQUARED_ERROR] = "squared-error"};

gemmlab_objective shape_objective(const network_shape *shape) {
  const bool squashed = shape->activation == GEMMLAB_SIGMOID && shape->loss == GEMMLAB_SQUARED_ERROR;
  return (gemmlab_objective){.loss = shape->loss, .output = squashed ? GEMMLAB_SIGMOID : GEMMLAB_LINEAR};
}

size_t layer_offset(const network_shape *shape, int layer) {
  size_t offset = 0;
  for (int l = 0; l < layer; l++)
    offset += ((size_t)shape->width[l] + 1) * (size_t)shape->width[l + 1];
  return offset;
}

size_t unit_count(const network_shape *shape) {
  size_t count = 0;
  for (int l = 0; l <= shape->layers; l++)
    count += (size_t)shape->width[l];
  return count;
}

static bool take_widths(const char *what, const integer_list *widths, network_shape *shape) {
  if (widths->count < 2 || widths->count > NETWORK_MAX_LAYERS + 1)
    return complain("%s: expected 2 to %d widths, as in 784,100,10, and found %zu", what,
                    NETWORK_MAX_LAYERS + 1, widths->count);
  shape->layers = (int)widths->count - 1;
  for (size_t i = 0; i < widths->count; i++)
    shape->width[i] = (int)widths->items[i];
  if (parameter_count(shape) > NETWORK_MAX_PARAMETERS)
    return complain("%s: %s has %zu weights and biases, and the limit is %zu", what,
                    shape_as_text(shape).text, parameter_count(shape), NETWORK_MAX_PARAMETERS);
  return true;
}

bool parse_layers(const char *what, const char *text, network_shape *shape) {
  char *list = formatted("%s", text);
  for (size_t i = 0; list[i]; i++)
    if (list[i + 1] == '-' && list[i] >= '0' && list[i] <= '9')
      list[i + 1] = ',';
  integer_list widths = {0};
  const bool parsed =
      parse_integers(what, list, NETWORK_MAX_WIDTH, &widths) && take_widths(what, &widths, shape);
  free(widths.items);
  free(list);
  return parsed;
}

layers_text shape_as_text(const network_shape *shape) {
  layers_text name = {""};
  for (int l = 0; l <= shape->layers; l++) {
    const size_t used = strlen(name.text);
    snprintf(name.text + used, sizeof name.text - used, l ? "-%d" : "%d", shape->width[l]);
  }
  return name;
}

network network_create(const network_shape *shape) {
  return (network){.shape = *shape, .parameters = must_have(calloc(parameter_count(shape), sizeof(float)))};
}

void network_free(network *net) {
  free(net->parameters);
  net->parameters = NULL;
}

bool network_is_finite(const network *net) {
  const size_t count = parameter_count(&net->shape);
  for (size_t i = 0; i < count; i++)
    if (!isfinite(net->parameters[i]))
      return false;
  return true;
}

random_stream random_stream_from(uint64_t seed) { return (random_stream){.key = scrambled(seed)}; }

double random_uniform(random_stream *random) {
  return (double)(hashed(random->key, random->drawn++) >> 11) * 0x1p-53;
}

/* Marsaglia's polar method. */
static double random_normal(random_stream *random) {
  for (;;) {
    const double x = 2 * random_uniform(random) - 1, y = 2 * random_uniform(random) - 1;
    const double square = x * x + y * y;
    if (square > 0 && square < 1)
      return x * sqrt(-2 * log(square) / square);
  }
}

void network_randomise(network *net, initialisation kind, random_stream *random) {
  for (int l = 0; l < net->shape.layers; l++) {
    const double deviation = kind == INIT_CLASSIC ? 0.01 : sqrt(2.0 / net->shape.width[l]);
    const size_t end = layer_offset(&net->shape, l + 1);
    for (size_t i = layer_offset(&net->shape, l); i < end; i++)
      net->parameters[i] = (float)(deviation * random_normal(random));
  }
}
