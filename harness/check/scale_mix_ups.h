/* The mistakes with the scales of 8-bit inputs that show in the values of C. */
#pragma once

#include "harness/check/checked_call.h"

#include <stdio.h>

typedef enum scale_mistake {
  SCALES_NO_MATCH,
  SCALES_IGNORED,
  SCALES_INVERTED,
  SCALES_SWAPPED,
  SCALES_FIRST_ONLY,
  SCALES_OF_FIRST_ITEM,
  SCALES_OF_FIRST_BLOCK,
  SCALES_OF_LAST_BLOCK,
  SCALES_OF_BLOCK_BEFORE,
  SCALES_TRANSPOSED,
  SCALES_UNPADDED,
  SCALES_OF_OTHER_LINE,
  SCALES_OF_FIRST_TILE,
  SCALE_MISTAKE_COUNT,
} scale_mistake;

typedef struct scale_mix_up {
  scale_mistake mistake;
  unsigned sides; /* a bit for each of MATRIX_A and MATRIX_B whose scales it concerns */
  int64_t lines;  /* how far off the other line is, or how many make a tile */
} scale_mix_up;

/* `seen` has wrong elements, and is still in the operands. */
scale_mix_up find_scale_mix_up(const checker *checks, const kernel_under_test *tested, const outcome *seen);

void explain_scale_mix_up(FILE *to, scale_mix_up found, gemmlab_scaling scaling);
