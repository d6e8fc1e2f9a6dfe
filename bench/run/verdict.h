/* The last word on the kernels that a run is about: the user's files, or else `best` on a list of shapes. */
#pragma once

#include "bench/cli/session.h"
#include "bench/run/sweep.h"

/* Its `finish` prints the verdict. `benchmark` is the sweep's. */
observer verdict_create(const sweep *sweep, const benchmark *benchmark, unsigned caches);
void verdict_destroy(observer *observer);
