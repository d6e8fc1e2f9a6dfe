#include "bench/fit/random_problems.h"

#include "bench/fit/measurements.h"
#include "common/problem.h"
#include "harness/check/layouts.h"

#include <math.h>
#include <stdlib.h>

enum { LONGEST_SIDE = 8192 };

/* Sides are even in the logarithm, from `least` up. With all of them from 1 up, few products would be large,
 * and few would have aligned rows, as real ones mostly do. */
static const struct {
  int least, multiple;
} kinds[] = {{1, 1}, {8, 8}, {1, 1}, {128, 64}, {1, 1}, {8, 8}, {64, 1}, {64, 8}};

static int64_t random_side(unsigned short state[3], int least, int most, int multiple) {
  return llround(least * pow((double)most / least, erand48(state)) / multiple) * multiple;
}

/* Batches are often a power of two. */
static int64_t nearest_power_of_two(int64_t tokens) { return (int64_t)1 << lround(log2((double)tokens)); }

/* Five in eight are a number of tokens times a layer's weights, and two are other aligned NT products. The
 * number of scalings has no factor in common with eight, so each meets every kind. */
static gemmlab_problem in_8_bits(gemmlab_problem any, int64_t index, unsigned short state[3]) {
  static const gemmlab_scaling of_i8[] = {GEMMLAB_SCALING_DEFAULT, GEMMLAB_SCALING_DEFAULT,
                                          GEMMLAB_SCALING_ROW};
  shape made = {.m = any.m, .n = any.n, .k = any.k, .trans_a = any.trans_a, .trans_b = any.trans_b};
  if (index % 8 > 0) {
    const bool of_model = index % 8 > 2;
    made = (shape){.m = random_side(state, 1, LONGEST_SIDE, 1), .trans_b = true};
    made.n =
        of_model ? random_side(state, 1024, 4 * LONGEST_SIDE, 128) : random_side(state, 16, LONGEST_SIDE, 16);
    made.k =
        of_model ? random_side(state, 512, 2 * LONGEST_SIDE, 128) : random_side(state, 16, LONGEST_SIDE, 16);
    if (index % 2)
      made.m = nearest_power_of_two(made.m);
  }
  made.features.scaling =
      any.type == GEMMLAB_I8 ? of_i8[index % 3] : (gemmlab_scaling)(GEMMLAB_SCALING_TENSOR + index % 3);
  return measured_form(&made, any.type);
}

/* Real widths are multiples of a large power of two, which matters to memory. */
static int64_t layer_side(unsigned short state[3]) {
  const int multiple = 128 << nrand48(state) % 4;
  return random_side(state, 768, 4 * LONGEST_SIDE, multiple);
}

/* A layer of a language model, of a size that takes under a millisecond. */
static gemmlab_problem layer_product(gemmlab_type type, int least_tokens, int most_tokens,
                                     unsigned short state[3]) {
  const double most_weights = 2.5e8, most_terms = 2e11;
  int64_t m, n, k;
  do {
    m = random_side(state, least_tokens, most_tokens, 1);
    if (erand48(state) < 0.5)
      m = nearest_power_of_two(m);
    n = layer_side(state);
    k = layer_side(state);
  } while ((double)(n * k) > most_weights || (double)(m * n * k) > most_terms);
  return dense_problem(type, m, n, k, false, true);
}

/* Three in four are what models run, or large squares. */
static gemmlab_problem in_16_bits(gemmlab_problem any, int64_t kind, unsigned short state[3]) {
  const gemmlab_problem prompt = layer_product(any.type, 129, LONGEST_SIDE, state);
  const int64_t side = random_side(state, 500, LONGEST_SIDE * 5 / 8, 8);
  switch (kind % 8) {
  case 0:
  case 1:
    return layer_product(any.type, 1, 128, state);
  case 2:
  case 3:
    return prompt;
  case 4: /* its gradient by the input, or by the weights */
    return any.trans_b ? dense_problem(any.type, prompt.m, prompt.k, prompt.n, false, false)
                       : dense_problem(any.type, prompt.n, prompt.k, prompt.m, true, false);
  case 5:
    return dense_problem(any.type, side, side, side, false, false);
  default:
    return any;
  }
}

gemmlab_problem random_problem(uint64_t seed, gemmlab_type type, int64_t index) {
  /* POSIX fixes erand48's numbers. The first two follow the seed too closely. */
  const uint64_t key = ((seed * 16 + type) * 1000003 + (uint64_t)index) * 0x9e3779b97f4a7c15;
  unsigned short state[3] = {(unsigned short)(key >> 16), (unsigned short)(key >> 32),
                             (unsigned short)(key >> 48)};
  erand48(state);
  erand48(state);
  const size_t kind = (size_t)index % (sizeof kinds / sizeof *kinds);
  int64_t sides[3];
  for (int i = 0; i < 3; i++)
    sides[i] = random_side(state, kinds[kind].least, LONGEST_SIDE, kinds[kind].multiple);
  const bool trans_a = erand48(state) < 1.0 / 3, trans_b = erand48(state) < 0.5;
  gemmlab_problem problem = dense_problem(type, sides[0], sides[1], sides[2], trans_a, trans_b);
  problem.beta = erand48(state) < 0.125;
  if (gemmlab_type_size(type) == 2)
    return in_16_bits(problem, index + index / 8, state); /* so that each of `kinds` gets its turn */
  return gemmlab_is_8_bit(type) ? in_8_bits(problem, index, state) : problem;
}
