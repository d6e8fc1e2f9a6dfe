/* Whole training runs, set against the twin and the textbook. */
#pragma once

#include "bench/mlp/textbook.h"
#include "tests/support/checked_step.h"

/* Two epochs over `count` random samples, beside the twin's. Returns the worst relative error among each
 * layer's change and the losses; INFINITY if training fails, goes another way or counts other hits. */
double training_error(const network_shape *shape, int count, training_setup setup);

/* The largest distance of the textbook example's figures from the printed ones. */
double textbook_error(training_way way);
