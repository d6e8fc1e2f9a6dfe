/* A Hugging Face config.json. */
#pragma once

#include "harness/workload/reading_options.h"
#include "harness/workload/tally.h"

#include <jansson.h>

bool is_model_config(const json_t *document);

bool read_model_config(tally *tally, const json_t *document, const reading_options *options);
