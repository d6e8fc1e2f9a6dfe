/* Fits the variants' corrections (see cost/correction.h) to what the models still get wrong. */
#pragma once

#include "bench/fit/measurements.h"

/* Replaces the table of the measured cards' family. */
void fit_corrections(const measurements *all);
