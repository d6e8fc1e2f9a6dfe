/* A product on the CPU with one planted mistake. */
#pragma once

#include "harness/check/checker.h"

typedef enum mistake {
  NONE,
  DOES_NOTHING,
  WRITES_ZEROS,
  ONE_NAN,
  ONE_ELEMENT_OFF,
  GRID_ROUNDED_DOWN,
  SKIPS_ODD_COLUMNS,
  DROPS_K_TAIL,
  READS_PAST_K,
  SWAPS_M_AND_N,
  SWAPS_N_AND_K,
  TRANSPOSES_C,
  ADDS_INTO_C,
  WRITES_PAST_C,
  WRITES_BEFORE_C,
  WRITES_INTO_A,
  WRITES_INTO_B,
  IGNORES_LDC,
  IGNORES_BETA,
  STOPS_AFTER_THREE_CALLS,
  REPLAYS_ITS_ANSWER,
  RACES,
  COLUMN_MAJOR,
  READS_B_TRANSPOSED,
  NEEDS_NAN_IN_C,
  WHOLE_TILES_AND_READS_C,
  FIRST_MISTAKE_OF_ARITHMETIC,
  FLUSHES_SMALL_INPUTS = FIRST_MISTAKE_OF_ARITHMETIC,
  ROUNDS_TO_TF32,
  ROUNDS_TO_F32,
  TRUNCATES_TO_TF32,
  SUMS_IN_F16,
  SUMS_IN_BF16,
  FLUSHES_SUBNORMAL_SUMS,
  FLUSHES_SUBNORMAL_INPUTS,
  SPOILS_SUBNORMAL_INPUTS,
} mistake;

enum { TILE = 16 };

/* Each plants the mistake in place of the last one: as in a built-in strategy, or as in a user's file. */
kernel_under_test kernel_with(mistake chosen);
kernel_under_test users_kernel_with(mistake chosen);
