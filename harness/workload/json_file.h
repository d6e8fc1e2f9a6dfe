/* A PyTorch profiler's trace, or a model's config.json. The reader is in json/, or, in a build without
 * Jansson, no_json.c. */
#pragma once

#include "harness/base/input_file.h"
#include "harness/workload/reading_options.h"
#include "harness/workload/tally.h"

bool read_json_file(tally *tally, input_file *input, reading_options *options);
