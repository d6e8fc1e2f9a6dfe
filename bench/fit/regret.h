/* How far `best`'s choices are from the fastest variants, by a file of measurements. */
#pragma once

#include "bench/fit/measurements.h"

#include <stdio.h>

/* A line for each type and one for all, and then the `worst` worst problems. */
void print_regrets(FILE *out, const measurements *all, size_t worst);
