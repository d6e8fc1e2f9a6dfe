/* Tests of e4m3 and i8 that run on a card or on the emulator, for every strategy and variant that offers
 * them.
 */
#pragma once

#include "tests/support/batch_cases.h"

#ifdef __cplusplus
extern "C" {
#endif

#define SHAPE(rows, columns, depth, order) .m = (rows), .n = (columns), .k = (depth), .trans = (order)

typedef struct eight_bit_tally {
  int right, wrong;              /* a wrong run is printed; so is a refusal by `best`, which counts as one */
  unsigned baseline_scalings[2]; /* for e4m3 and i8, a bit for each scaling that a baseline got right */
} eight_bit_tally;

extern const batch_case eight_bit_cases[];
extern const size_t eight_bit_case_count;

/* Runs each case in every `step`-th of the six pairs of a type and a scaling. The type of C takes turns. */
void check_8_bit_cases(const batch_case *cases, size_t count, int step, eight_bit_tally *tally);

/* Each of the 256 values times each other one, with no scales given. */
void check_every_8_bit_value(eight_bit_tally *tally);

/* A sum of i8 products that passes 2^31. */
void check_i8_wraps(eight_bit_tally *tally);

#ifdef __cplusplus
}
#endif
