/* Picks each problem's winner, and adds it to a tuning file. */
#pragma once

#include "harness/base/output_file.h"
#include "harness/measure/result.h"

#include "gemmlab.h"

/* The index of the result to keep, where results[0] is untuned `best`; -1 if none has a time. Another must be
 * faster beyond the noise, so that tuning never costs time. */
int winner_of(const result *results, size_t count, cache_mode mode);

/* Starts with all that the file holds already. A file that is not a tuning file is a usage error. */
bool winners_open(output_file *file, const char *path);

bool winners_add(output_file *file, const gemmlab_problem *problem, const gemmlab_card *card, cache_mode mode,
                 const result *winner, const result *untuned);
