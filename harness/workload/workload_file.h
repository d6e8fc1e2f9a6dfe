/* Any input that lists products. Its format is told from its content. */
#pragma once

#include "harness/workload/reading_options.h"
#include "harness/workload/shapes.h"

/* Adds the products of a shapes file, a cuBLASLt log, a TunableOp file, a PyTorch trace or a model's
 * config.json. Failures and notes are reported through complain. */
bool shapes_add_file(shape_list *list, const char *path, reading_options *options);
