/* Progress on standard error: a bar on a terminal, and elsewhere a line every few seconds. */
#pragma once

#include "harness/measure/benchmark.h"

/* Case `index` of `count` is starting. */
void progress_show(size_t index, size_t count, const case_info *info);

/* Takes the bar away, so that other output can follow. */
void progress_clear(void);
