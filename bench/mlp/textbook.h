/* The worked example of backpropagation that textbooks print: one step of a 3-2-1 sigmoid network. */
#pragma once

#include "bench/mlp/trainer.h"

#define TEXTBOOK_RATE 0.9

/* The network before the step. */
network textbook_network(void);

/* Takes the step on input (1, 0, 1) with target 1. `output` is the network's before it. */
gemmlab_status textbook_step(network *net, training_way way, double *output);
