/* The values in A, B and C. Each is a hash of the seed and its position, so the device fills its operands
 * itself, and the host computes any of them again without a copy. The ordinary classes need whole rows and
 * exp(), which the two sides round differently, so their values of A and B come from tables (ordinary.h).
 *
 * A line is a row of op(A) or a column of op(B): K values. Where an operand has several items, their lines
 * are numbered on from one item to the next. */
#pragma once

#include "common/scales.h"
#include "harness/check/element.h"
#include "harness/check/inputs.h"

#include <float.h>

typedef enum matrix_name {
  MATRIX_A,
  MATRIX_B,
  MATRIX_C,
  BIAS,
  GROUP_ENDS,
  SCALE_A,
  SCALE_B,
  OPERAND_COUNT
} matrix_name;

enum { MATRIX_COUNT = MATRIX_C + 1 };

typedef struct draw {
  gemmlab_type type, c_type; /* the second is what C's values and the bias are rounded to */
  gemmlab_scaling scaling;
  input_class inputs;
  uint64_t key; /* from the seed and the class */
  int64_t depth;
  int64_t items[2], lines[2]; /* of A and of B; the lines are those of one item */
  int64_t vectors[2];         /* that all the lines are taken from: fewer than those, in a large case */
  double factor;              /* on every value of A and B; it changes no significant bit */
  bool flushed;               /* the reference takes subnormal values as zeros */
  bool unit_scales;           /* every scale is 1 */
  bool measures_sums;         /* the values are those of sum_probe_value, and there is no reference */
  bool tabled;
  const void *tables[2]; /* the vectors of A and of B in the draw's type, on the side that reads them */
} draw;

/* The depth at which split kernels renew their scales, and which several classes aim at. */
enum { SCALE_BLOCK = 64 };

/* SplitMix64's output function. */
HOST_DEVICE uint64_t scrambled(uint64_t x) {
  x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
  x = (x ^ x >> 27) * 0x94d049bb133111eb;
  return x ^ x >> 31;
}

HOST_DEVICE uint64_t hashed(uint64_t key, int64_t index) {
  return scrambled(key + ((uint64_t)index + 1) * 0x9e3779b97f4a7c15);
}

/* A whole number from `low` to `high`, which are less than 2^32 apart, taken from the hash's low half. */
HOST_DEVICE int64_t between(uint64_t hash, int64_t low, int64_t high) {
  return low + (int64_t)((hash & 0xffffffff) * (uint64_t)(high - low + 1) >> 32);
}

HOST_DEVICE double scale_between(uint64_t hash, int low, int high) {
  return power_of_two((int)between(hash, low, high));
}

/* The independent streams of a draw. Each matrix has one of each kind. */
enum {
  OF_VALUES = 0,
  OF_VECTOR_CHOICE = MATRIX_COUNT,
  OF_POSITIONS = 2 * MATRIX_COUNT,
  OF_LINE_SCALES = 3 * MATRIX_COUNT,
  OF_BLOCK_SCALES = 4 * MATRIX_COUNT
};

HOST_DEVICE uint64_t stream_key(const draw *from, int kind, int matrix) {
  return from->key + (uint64_t)(kind + matrix) * 0xd1b54a32d192ed03;
}

HOST_DEVICE bool side_is_pooled(const draw *from, matrix_name side) {
  return from->vectors[side] < from->items[side] * from->lines[side];
}

HOST_DEVICE bool shares_scales(const draw *from, matrix_name side) {
  return side == MATRIX_B && from->scaling == GEMMLAB_SCALING_BLOCK;
}

/* Numbers the blocks of B's columns that share their scales, by the first line of each. */
HOST_DEVICE int64_t block_of_line(const draw *from, int64_t line) {
  return line - line % from->lines[MATRIX_B] % GEMMLAB_SCALE_BLOCK;
}

HOST_DEVICE int64_t vector_of_line(const draw *from, matrix_name side, int64_t line) {
  const int64_t lines = from->lines[side];
  if (!side_is_pooled(from, side))
    return line;
  /* To keep a matrix's structure, neighbours share a vector, and each item is the one before moved by a line.
   */
  if (from->tabled)
    return (line + line / lines) % lines * from->vectors[side] / lines;
  const uint64_t key = stream_key(from, OF_VECTOR_CHOICE, side);
  if (!shares_scales(from, side))
    return between(hashed(key, line), 0, from->vectors[side] - 1);
  /* Columns that share their scales take their vectors from one block of the pool. */
  const int64_t blocks = from->vectors[side] / GEMMLAB_SCALE_BLOCK;
  return between(hashed(~key, block_of_line(from, line)), 0, blocks - 1) * GEMMLAB_SCALE_BLOCK +
         between(hashed(key, line), 0, GEMMLAB_SCALE_BLOCK - 1);
}

/* Where a value stands, and the hashes that it is made from. */
typedef struct spot {
  matrix_name side;
  int64_t k;
  uint64_t of_vector, own;
} spot;

/* Alike in A and B, so that a class can set what meets what. */
HOST_DEVICE uint64_t position_hash(const draw *from, int64_t k) {
  return hashed(stream_key(from, OF_POSITIONS, MATRIX_A), k);
}

HOST_DEVICE double uniform_value(uint64_t hash) { return (double)((int64_t)hash >> 11) * 0x1p-52; }

/* Never zero, so that no product can go missing unseen. */
HOST_DEVICE double small_integer(uint64_t hash) { return (int)(1 + (hash & 3)) * (1 - (int)(hash >> 1 & 2)); }

/* One position in 16 is huge in A and zero in B, and one the other way round. */
HOST_DEVICE double spike_or(const draw *from, spot at, double spike, double ordinary) {
  const uint64_t owner = position_hash(from, at.k) % 16;
  return owner > MATRIX_B ? ordinary : owner == (uint64_t)at.side ? spike : 0;
}

/* Half of the K positions have `first` in A and `second` in B, and the rest the reverse. */
HOST_DEVICE double either_way(const draw *from, spot at, double first, double second) {
  return (at.k * 2 < from->depth) == (at.side == MATRIX_A) ? first : second;
}

HOST_DEVICE double opposed_scale(const draw *from, spot at, int most) {
  const int exponent = (int)between(position_hash(from, at.k), -most, most);
  return power_of_two(at.side == MATRIX_A ? exponent : -exponent);
}

HOST_DEVICE double not_finite_or(const draw *from, spot at, double ordinary) {
  const bool hit = at.k == (int64_t)(hashed(at.of_vector, -2) % (uint64_t)from->depth) ||
                   at.k == (int64_t)(hashed(at.of_vector, -3) % (uint64_t)from->depth);
  if (hit && at.of_vector % 4 == 0)
    return at.own % 8 == 0 ? NAN : ordinary < 0 ? -INFINITY : INFINITY;
  /* Inf times a tiny value is Inf, but NaN in a kernel that has let the value vanish. */
  const double tiny = from->type == GEMMLAB_F16 ? 0x1p-8 : 0x1p-50;
  return at.own % 16 == 0 ? 0 : at.own % 16 == 1 ? ordinary * tiny : ordinary;
}

HOST_DEVICE bool is_among_few_terms(const draw *from, spot at) {
  return at.side == MATRIX_A || between(scrambled(at.own), 0, from->depth - 1) < 64;
}

/* No class overflows a partial sum while K is below 2^32. */
HOST_DEVICE double hard_value(const draw *from, spot at) {
  const double value = uniform_value(at.own);
  const uint64_t extra = scrambled(at.own);
  switch (from->inputs) {
  case INPUTS_POSITIVE:
    return fabs(value);
  case INPUTS_WIDE:
    return value * scale_between(extra, -60, 45);
  case INPUTS_WIDE_A:
  case INPUTS_WIDE_B:
    return (at.side == MATRIX_A) == (from->inputs == INPUTS_WIDE_A) ? value * scale_between(extra, -149, 127)
                                                                    : value * 0x1p-32;
  case INPUTS_SCALED_LINES:
    return value * (at.side == MATRIX_A ? scale_between(at.of_vector, -120, 70)
                                        : scale_between(at.of_vector, -25, 25));
  case INPUTS_SCALED_K:
    return value * opposed_scale(from, at, 120);
  case INPUTS_TILTED_K:
    return value * opposed_scale(from, at, 14);
  case INPUTS_SCALED_BLOCKS:
    return value * scale_between(hashed(~at.of_vector, at.k / SCALE_BLOCK), -70, 45);
  case INPUTS_HUGE_MEETS_ZERO:
    return spike_or(from, at, value * scale_between(at.of_vector, 10, 127), value);
  case INPUTS_RARE_SPIKES:
    return spike_or(from, at, (at.of_vector >> 32) % 97 ? 0 : scale_between(at.of_vector, 8, 40), value);
  case INPUTS_ONE_HOT:
    if (at.side == MATRIX_A)
      return value * scale_between(extra, -(int)between(at.of_vector, 8, 48), 0);
    return at.k == (int64_t)(at.of_vector % (uint64_t)from->depth) ? value : 0;
  case INPUTS_SWAMPED:
    return at.k % SCALE_BLOCK == 0 ? 1 : (1 - fabs(value) / 8) * scale_between(at.of_vector, -14, -10);
  case INPUTS_LARGE_LAST:
    return at.k == from->depth - 1 ? value * 0x1p8 : spike_or(from, at, value * 0x1p110, value);
  case INPUTS_SPLIT_TIES:
    return 1 + (double)(extra % 16) * 0x1p-10 + 0x1p-11 - (double)(1 + 2 * (at.of_vector % 2)) * 0x1p-23;
  case INPUTS_SUBNORMAL:
    return value * either_way(from, at, scale_between(at.of_vector, -146, -126), 0x1p110);
  case INPUTS_UNDERFLOW:
    return value * scale_between(at.of_vector, -76, -62);
  case INPUTS_LARGEST:
    return either_way(from, at, (extra % 2 ? value : value < 0 ? -1 : 1) * FLT_MAX, value * 0x1p-100);
  default:
    return not_finite_or(from, at, value);
  }
}

/* A user's function may take no scales, and then only smaller values keep an f16 C from overflowing. */
HOST_DEVICE double eight_bit_spread(const draw *from) {
  return from->type == GEMMLAB_E4M3 && from->c_type == GEMMLAB_F16 && from->scaling == GEMMLAB_SCALING_TENSOR
             ? 0x1p-8
             : 1;
}

/* As stored: the values fill the type's range, as quantised ones do. */
HOST_DEVICE double eight_bit_value(const draw *from, spot at) {
  const double unit = uniform_value(at.own), value = unit * largest_in_8_bits(from->type);
  switch (from->inputs) {
  case INPUTS_FEW_TERMS:
    return is_among_few_terms(from, at) ? value : 0;
  case INPUTS_POSITIVE:
    return fabs(value);
  case INPUTS_WIDE:
    return copysign(e4m3_value((uint64_t)between(at.own, 0, 0x7e)), unit);
  case INPUTS_SWAMPED: /* the most that a tensor core can drop: each small product is just below its last bit
                        */
    return at.k % GEMMLAB_SCALE_BLOCK == 0 ? 256 : (1 - fabs(unit) / 8) * scale_between(at.of_vector, 0, 2);
  case INPUTS_NOT_FINITE:
    return not_finite_or(from, at, value);
  default:
    return from->type == GEMMLAB_I8 ? (int8_t)at.own : value;
  }
}

/* Column j of C is 2^14, plus a product j + 1 bits further down, minus 2^14. The three lie in different
 * blocks of K, and what is left suits any type of C. */
enum { SUM_PROBE_COLUMNS = 23, SUM_PROBE_LEAST_K = 3 * GEMMLAB_SCALE_BLOCK };

HOST_DEVICE double sum_probe_value(const draw *from, matrix_name side, int64_t line, int64_t k) {
  if (side == MATRIX_C)
    return 0;
  if (k == 0 || k == from->depth - 1)
    return k > 0 && side == MATRIX_A ? -0x1p7 : 0x1p7;
  /* It takes two positions to span the depths with normal values. */
  const int depth = (int)(line % from->lines[side] % SUM_PROBE_COLUMNS) + 1, is_deep = depth > 13;
  if (side == MATRIX_A)
    return k == GEMMLAB_SCALE_BLOCK ? 0x1p7 : k == GEMMLAB_SCALE_BLOCK + 1 ? 0x1p-3 : 0;
  return k == GEMMLAB_SCALE_BLOCK + is_deep ? power_of_two((is_deep ? 17 : 7) - depth) : 0;
}

HOST_DEVICE gemmlab_type type_drawn(const draw *from, matrix_name side) {
  return side == MATRIX_C ? from->c_type : from->type;
}

HOST_DEVICE double unrounded_value(const draw *from, spot at) {
  if (from->inputs == INPUTS_INTEGERS)
    return small_integer(at.own);
  if (type_drawn(from, at.side) == GEMMLAB_I32)
    return (int32_t)at.own;
  if (gemmlab_is_8_bit(type_drawn(from, at.side)))
    return eight_bit_spread(from) * eight_bit_value(from, at);
  const double value = uniform_value(at.own);
  if (from->inputs == INPUTS_UNIFORM || at.side == MATRIX_C)
    return value;
  if (from->inputs == INPUTS_FEW_TERMS)
    return is_among_few_terms(from, at) ? value : 0;
  if (from->inputs == INPUTS_NEAR_TF32)
    return float_of_bits(bits_of_float((float)value) | 0x1fff);
  return hard_value(from, at);
}

HOST_DEVICE uint64_t vector_hash(const draw *from, matrix_name side, int64_t vector) {
  return hashed(stream_key(from, OF_VALUES, side), vector);
}

/* Element k of a vector, before the draw's factor. For MATRIX_C, the vector is the row and k the column. */
HOST_DEVICE double vector_value(const draw *from, matrix_name side, int64_t vector, int64_t k) {
  if (from->measures_sums)
    return sum_probe_value(from, side, vector, k);
  if (from->tabled && side != MATRIX_C)
    return element_value(from->type, element_load(from->type, from->tables[side], vector * from->depth + k));
  const uint64_t of_vector = vector_hash(from, side, vector);
  const spot at = {side, k, of_vector, hashed(of_vector, k)};
  return element_rounded(type_drawn(from, side), unrounded_value(from, at));
}

HOST_DEVICE double input_value(const draw *from, matrix_name side, int64_t line, int64_t k) {
  return from->factor * vector_value(from, side, vector_of_line(from, side, line), k);
}

/* What C holds before a call with beta != 0. */
HOST_DEVICE double old_c_value(const draw *from, int64_t row, int64_t column) {
  return vector_value(from, MATRIX_C, row, column);
}

/* It scales as the products do, so that it never swamps them. */
HOST_DEVICE double bias_value(const draw *from, int64_t column) {
  return from->factor * from->factor * vector_value(from, MATRIX_C, -1, column);
}
