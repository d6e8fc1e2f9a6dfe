/* Fits the coefficients to measurements, knowing nothing of the models but their estimates. */
#pragma once

#include "bench/fit/measurements.h"

/* Sets the values of the measured cards' family. It begins at the starting values, so the same measurements
 * always give the same table. */
void fit_coefficients(const measurements *all);
