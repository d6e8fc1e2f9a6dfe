#include "bench/fit/random_problems.h"

#include "harness/check/layouts.h"

#include <math.h>
#include <stdlib.h>

enum { LONGEST_SIDE = 8192 };

/* Sides are even in the logarithm, from `least` up. With all of them from 1 up, few products would be large,
 * and few would have aligned rows, as real ones mostly do. */
static const struct {
  int least, multiple;
} kinds[] = {{1, 1}, {8, 8}, {1, 1}, {128, 64}, {1, 1}, {8, 8}, {64, 1}, {64, 8}};

gemmlab_problem random_problem(uint64_t seed, gemmlab_type type, int64_t index) {
  /* POSIX fixes erand48's numbers. The first two follow the seed too closely. */
  const uint64_t key = ((seed * 16 + type) * 1000003 + (uint64_t)index) * 0x9e3779b97f4a7c15;
  unsigned short state[3] = {(unsigned short)(key >> 16), (unsigned short)(key >> 32),
                             (unsigned short)(key >> 48)};
  erand48(state);
  erand48(state);
  const size_t kind = (size_t)index % (sizeof kinds / sizeof *kinds);
  int64_t sides[3];
  for (int i = 0; i < 3; i++) {
    const double side = kinds[kind].least * pow((double)LONGEST_SIDE / kinds[kind].least, erand48(state));
    sides[i] = llround(side / kinds[kind].multiple) * kinds[kind].multiple;
  }
  const bool trans_a = erand48(state) < 1.0 / 3, trans_b = erand48(state) < 0.5;
  gemmlab_problem problem = dense_problem(type, sides[0], sides[1], sides[2], trans_a, trans_b);
  problem.beta = erand48(state) < 0.125;
  return problem;
}
