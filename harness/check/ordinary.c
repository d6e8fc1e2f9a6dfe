#include "harness/check/ordinary.h"

#include "harness/base/complain.h"
#include "harness/check/large_array.h"

#include <stdlib.h>

#define CONDITION_NUMBER 1e6
#define RBF_WIDTH 0.02 /* exp(-distance^2 / this), for points in the unit square */
enum { DELTA_BINADES = 40, WORTH_THREADS = 1 << 14 };

/* One row of op(A) or column of op(B) while it is made. */
typedef struct line {
  const draw *from;
  matrix_name side;
  int64_t index, length;
  uint64_t hash; /* of this line alone */
  double *values;
} line;

/* In (0, 1). */
static double fraction(uint64_t hash) { return ((double)(hash >> 12) + 0.5) * 0x1p-52; }

/* A second random number for position k, independent of the line's Gaussian there. */
static double chance(const line *made, int64_t k) { return fraction(hashed(~made->hash, k)); }

/* Marsaglia's polar method, which gives two values at a time. */
static void fill_gaussian(const line *made, double deviation) {
  for (int64_t k = 0, drawn = 0; k < made->length;) {
    const double x = uniform_value(hashed(made->hash, drawn++)),
                 y = uniform_value(hashed(made->hash, drawn++));
    const double square = x * x + y * y;
    if (square >= 1 || square == 0)
      continue;
    const double scale = deviation * sqrt(-2 * log(square) / square);
    made->values[k++] = x * scale;
    if (k < made->length)
      made->values[k++] = y * scale;
  }
}

static void fill_zeros(const line *made, int64_t first, int64_t end) {
  memset(made->values + first, 0, (size_t)(end - first) * sizeof *made->values);
}

/* Where the line meets the diagonal that runs from corner to corner: at its own index, in a square. */
static int64_t diagonal(const line *made) {
  return made->index * made->length / made->from->lines[made->side];
}

static int64_t random_position(const line *made) {
  return (int64_t)(hashed(~made->hash, -1) % (uint64_t)made->length);
}

/* Over the first `count` positions; the rest are masked. No Gaussian is large enough to overflow exp. */
static void fill_softmax(const line *made, double deviation, int64_t count) {
  fill_gaussian(made, deviation);
  double sum = 0;
  for (int64_t k = 0; k < count; k++)
    sum += made->values[k] = exp(made->values[k]);
  for (int64_t k = 0; k < count; k++)
    made->values[k] /= sum;
  fill_zeros(made, count, made->length);
}

/* Multiplies the line by a random orthogonal matrix, the same for every line with that key. Each round pairs
 * the positions up at random and rotates each pair. After about log2(K) rounds the entries are Gaussian, as
 * those of a QR factor are, and a line has cost K log K where QR would need the whole K x K matrix. */
static void rotate(const line *made, uint64_t key) {
  const int64_t length = made->length, rounds = 2 * (int64_t)ilogb((double)length) + 4;
  for (int64_t round = 0; round < rounds; round++) {
    const uint64_t of_round = hashed(key, round);
    const int64_t mirror = (int64_t)(of_round % (uint64_t)length);
    const int64_t ends[2][2] = {{0, mirror}, {mirror + 1, length - 1}};
    for (int half = 0; half < 2; half++)
      for (int64_t i = ends[half][0], j = ends[half][1]; i < j; i++, j--) {
        const double random = uniform_value(hashed(of_round, i));
        const double cosine = copysign(0.5, random) + 0.366 * random, sine = sqrt(1 - cosine * cosine);
        const double x = made->values[i], y = made->values[j];
        made->values[i] = cosine * x - sine * y;
        made->values[j] = sine * x + cosine * y;
      }
  }
}

/* Column `index` of Q, which is also that row of its transpose. Past K, the columns repeat. */
static void fill_orthogonal(const line *made) {
  fill_zeros(made, 0, made->length);
  made->values[made->index % made->length] = 1;
  rotate(made, position_hash(made->from, -1));
}

/* A row of U S V^T, or a column of its inverse V S^-1 U^T. The singular values fall geometrically. */
static void fill_inverse(const line *made) {
  fill_orthogonal(made);
  const double power = (made->side == MATRIX_A ? -1.0 : 1.0) / (double)larger(1, made->length - 1);
  const double step = pow(CONDITION_NUMBER, power);
  double singular = 1;
  for (int64_t k = 0; k < made->length; k++) {
    made->values[k] *= singular;
    singular *= step;
  }
  rotate(made, position_hash(made->from, -2));
}

/* Rows, columns and K positions all count through one list of points. */
static void fill_rbf(const line *made) {
  const uint64_t own = position_hash(made->from, made->index);
  for (int64_t k = 0; k < made->length; k++) {
    const uint64_t other = position_hash(made->from, k);
    const double x = fraction(own) - fraction(other),
                 y = fraction(scrambled(own)) - fraction(scrambled(other));
    made->values[k] = exp(-(x * x + y * y) / RBF_WIDTH);
  }
}

/* X^T * deltas, where K counts the samples. One line in eight is a dead unit, and is all zeros. ReLU zeroes
 * half of the rest, and a sample's deltas are the smaller the better it has been learnt. */
static double gradient_value(const line *made, int64_t k, double gaussian) {
  if (made->hash % 8 == 0 || chance(made, k) < 0.5)
    return 0;
  return made->side == MATRIX_A ? fabs(gaussian)
                                : gaussian * exp2(-DELTA_BINADES * fraction(position_hash(made->from, k)));
}

/* The classes whose values are each a function of one Gaussian. */
static double shaped(const line *made, int64_t k, double gaussian) {
  const bool in_a = made->side == MATRIX_A;
  switch (made->from->inputs) {
  case INPUTS_RELU:
    return in_a && gaussian < 0 ? 0 : gaussian;
  case INPUTS_GELU:
    return in_a ? 3 * gaussian * erfc(-3 * gaussian * M_SQRT1_2) / 2 : gaussian;
  case INPUTS_LOGNORMAL:
    return exp(3 * gaussian);
  case INPUTS_SIGNED_LOGNORMAL:
    return copysign(exp(2 * gaussian), chance(made, k) - 0.5);
  case INPUTS_SPARSE:
    return chance(made, k) < 0.01 ? gaussian : 0;
  case INPUTS_MIXED_UNITS:
    return gaussian * exp((in_a ? M_LN10 : -M_LN10) * (7 * fraction(position_hash(made->from, k)) - 3));
  case INPUTS_WEIGHT_GRADIENT:
    return gradient_value(made, k, gaussian);
  default:
    return gaussian;
  }
}

/* The last position that a row of a lower triangle reaches, plus one. */
static int64_t triangle_end(const line *made) {
  const int64_t lines = made->from->lines[made->side];
  return ((made->index + 1) * made->length + lines - 1) / lines;
}

static void fill_line(const line *made) {
  const input_class inputs = made->from->inputs;
  const bool in_a = made->side == MATRIX_A;
  if (inputs == INPUTS_ORTHOGONAL) {
    fill_orthogonal(made);
  } else if (inputs == INPUTS_INVERSE) {
    fill_inverse(made);
  } else if (inputs == INPUTS_RBF_SQUARED || (in_a && inputs == INPUTS_RBF)) {
    fill_rbf(made);
  } else if (inputs == INPUTS_TRIANGULAR) {
    fill_gaussian(made, 1);
    fill_zeros(made, in_a ? triangle_end(made) : 0, in_a ? made->length : diagonal(made));
  } else if (in_a && (inputs == INPUTS_SOFTMAX_4 || inputs == INPUTS_SOFTMAX_10)) {
    fill_softmax(made, inputs == INPUTS_SOFTMAX_4 ? 4 : 10, made->length);
  } else if (in_a && inputs == INPUTS_SOFTMAX_CAUSAL) {
    fill_softmax(made, 3, triangle_end(made));
  } else if (in_a && inputs == INPUTS_CROSS_ENTROPY) {
    fill_softmax(made, 1, made->length);
    made->values[random_position(made)] -= 1;
  } else if (in_a && inputs == INPUTS_ONE_HOT_ROWS) {
    fill_zeros(made, 0, made->length);
    made->values[random_position(made)] = 1;
  } else {
    fill_gaussian(made, 1);
    for (int64_t k = 0; k < made->length; k++)
      made->values[k] = shaped(made, k, made->values[k]);
  }
}

/* The line's largest value becomes the type's. The scales are drawn apart from this. */
static void quantise(const line *made) {
  double largest = DBL_MIN;
  for (int64_t k = 0; k < made->length; k++)
    largest = fmax(largest, fabs(made->values[k]));
  for (int64_t k = 0; k < made->length; k++) {
    const double value =
        made->values[k] / largest * largest_in_8_bits(made->from->type) * eight_bit_spread(made->from);
    made->values[k] = made->from->type == GEMMLAB_I8 ? round(value) : value;
  }
}

void *ordinary_table(const draw *from, matrix_name side) {
  const int64_t vectors = from->vectors[side], length = from->depth;
  const gemmlab_type type = from->type;
  void *table = zeroed_array((size_t)(vectors * length), gemmlab_type_size(type));
  if (!table || length == 0)
    return table;
#pragma omp parallel if (vectors * length > WORTH_THREADS)
  {
    line made = {from, side, .length = length, .values = must_have(malloc((size_t)length * sizeof(double)))};
#pragma omp for schedule(dynamic, 4)
    for (int64_t vector = 0; vector < vectors; vector++) {
      made.index = vector * from->lines[side] / vectors;
      made.hash = vector_hash(from, side, vector);
      fill_line(&made);
      if (gemmlab_is_8_bit(type))
        quantise(&made);
      for (int64_t k = 0; k < length; k++)
        element_store(type, table, vector * length + k, element_bits(type, made.values[k]));
    }
    free(made.values);
  }
  return table;
}
