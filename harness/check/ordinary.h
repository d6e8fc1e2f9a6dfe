/* The values of the ordinary classes: matrices as programs really have them, at any m, n and k. */
#pragma once

#include "harness/check/draw.h"

/* The vectors of A or of B, one after another, in the draw's type. They depend on the draw alone, not on the
 * number of threads. The caller frees them. NULL if the host has too little memory. */
void *ordinary_table(const draw *from, matrix_name side);
