/* The command line of `gemmlab train`. */
#pragma once

#include "bench/cli/options.h"
#include "bench/mlp/trainer.h"

typedef struct train_options {
  options shared;
  const char *data, *load, *save;
  bool textbook;
  network_shape shape;
  bool layers_given, activation_given, loss_given;
  initialisation initialisation;
  training_setup setup;
  int epochs;
  double until;
} train_options;

/* Bad usage ends the program. */
train_options read_train_options(int argc, char **argv);

/* From --load, or random. Complains on failure. */
bool starting_network(const train_options *asked, network *net);
