#include "harness/check/mix_ups.h"

#include "common/problem.h"
#include "harness/check/samples.h"

/* With fewer columns, another item's row would match by chance. */
enum { FEWEST_TELLING_COLUMNS = 3, NEIGHBOURS = 4, GRID_LIMIT = 65535 };

typedef struct evidence {
  const checker *checks;
  const kernel_under_test *tested;
  const outcome *seen;
} evidence;

/* The sum behind an element of C, if the items of one input are taken to lie `stride` apart. */
static reference_cell product_at_stride(const test_data *data, position at, matrix_name strided,
                                        int64_t stride) {
  const gemmlab_problem *p = &data->problem;
  const int64_t item = p->groups > 0 ? group_of_row(&data->runs, at.row) : at.item;
  const buffer *a = &data->buffers[MATRIX_A], *b = &data->buffers[MATRIX_B];
  const int64_t of_a =
      a->start + at.item * (strided == MATRIX_A ? stride : a->stride) + at.row * (p->trans_a ? 1 : a->ld);
  const int64_t of_b =
      b->start + item * (strided == MATRIX_B ? stride : b->stride) + at.column * (p->trans_b ? b->ld : 1);
  reference_cell sum = {0};
  for (int64_t k = 0; k < p->k; k++)
    sum.product += scale_of_term(data, at, k) *
                   stored_value(data, MATRIX_A, of_a + k * (p->trans_a ? a->ld : 1)) *
                   stored_value(data, MATRIX_B, of_b + k * (p->trans_b ? 1 : b->ld));
  return sum;
}

/* What the kernel would have left for the element, and what stands where it would have put that. */
static expectation under(const evidence *from, mix_up guess, position at, double *got) {
  test_data data = from->seen->data;
  const buffer *c = &data.buffers[MATRIX_C];
  const bool moves_c = guess.kind == MIX_UP_STRIDE && guess.matrix == MATRIX_C;
  const int64_t offset = at.item * (moves_c ? guess.used : c->stride) + at.row * c->ld + at.column;
  *got = value_in_c(from->checks, from->tested, from->seen, offset);
  if (moves_c && data.problem.beta != 0) { /* it read the old C there too */
    const position moved = position_of(c, c->start + offset);
    return moved.inside ? completed(&data, product_behind(&data, at), moved) : (expectation){.value = NAN};
  }
  if (guess.kind == MIX_UP_STRIDE && !moves_c)
    return completed(&data, product_at_stride(&data, at, guess.matrix, guess.used), at);
  data.problem.bias &= guess.kind != MIX_UP_NO_BIAS && guess.kind != MIX_UP_LATE_BIAS;
  if (guess.kind == MIX_UP_NO_ACTIVATION)
    data.problem.activation = GEMMLAB_LINEAR;
  const expectation made = expected_at(&data, at);
  return guess.kind == MIX_UP_LATE_BIAS ? with_bias(made, bias_value(&data.values, at.column)) : made;
}

/* Many mistakes lead to NaN, so unless `by_nan` a guess must account for a finite value that is out of place.
 */
static bool explains_samples(const evidence *from, mix_up guess, bool by_nan) {
  const test_data *data = &from->seen->data;
  bool explains_a_fault = false;
  for (int sample = 0; sample < SAMPLES; sample++) {
    const position at = sample_position(from->seen, sample);
    double got;
    const expectation expected = under(from, guess, at, &got);
    if (!would_pass(data, got, expected))
      return false;
    const double in_place = value_at(from->checks, from->tested, from->seen, at);
    explains_a_fault |= (by_nan || is_finite(got)) && !would_pass(data, in_place, expected_at(data, at));
  }
  return explains_a_fault;
}

static mix_up wrong_stride(const evidence *from) {
  const buffer *buffers = from->seen->data.buffers;
  for (matrix_name matrix = MATRIX_A; matrix <= MATRIX_C; matrix++) {
    const buffer *in = &buffers[matrix];
    const int64_t likely[] = {0,
                              in->rows * in->ld,
                              in->rows * in->columns,
                              buffers[MATRIX_A].stride,
                              buffers[MATRIX_B].stride,
                              buffers[MATRIX_C].stride};
    for (size_t i = 0; i < sizeof likely / sizeof *likely; i++) {
      const mix_up guess = {MIX_UP_STRIDE, matrix, likely[i]};
      if (guess.used != in->stride && explains_samples(from, guess, false))
        return guess;
    }
  }
  /* The likeliest mistake, which may draw the poison between the items into every sum. */
  for (matrix_name side = MATRIX_A; side <= MATRIX_B; side++) {
    const mix_up dense = {MIX_UP_STRIDE, side, buffers[side].rows * buffers[side].ld};
    if (explains_samples(from, dense, true))
      return dense;
  }
  return (mix_up){0};
}

static bool explains_first_wrong_row(const evidence *from, mix_up guess) {
  const test_data *data = &from->seen->data;
  position at = sample_position(from->seen, 0);
  const int64_t end = smaller(at.column + SAMPLES, data->problem.n);
  for (at.column = larger(0, smaller(at.column, end - FEWEST_TELLING_COLUMNS)); at.column < end;
       at.column++) {
    int64_t lines[2];
    for (matrix_name side = MATRIX_A; side <= MATRIX_B; side++) {
      lines[side] = line_behind(data, side, at);
      if ((guess.matrix == side || guess.matrix == MATRIX_C) && guess.used < data->values.items[side])
        lines[side] += (guess.used - item_behind(data, side, at)) * data->values.lines[side];
    }
    if (!would_pass(data, value_at(from->checks, from->tested, from->seen, at),
                    completed(data, product_of_lines(data, lines[MATRIX_A], lines[MATRIX_B]), at)))
      return false;
  }
  return true;
}

static mix_up wrong_item(const evidence *from) {
  const test_data *data = &from->seen->data;
  const position at = sample_position(from->seen, 0);
  const int64_t own = larger(at.item, item_behind(data, MATRIX_B, at));
  int64_t likely[3 + 2 * NEIGHBOURS] = {0, own % GRID_LIMIT, own % (GRID_LIMIT + 1)};
  for (int i = 0; i < 2 * NEIGHBOURS; i++)
    likely[3 + i] = i % 2 ? own + 1 + i / 2 : larger(0, own - 1 - i / 2);
  for (size_t i = 0; i < sizeof likely / sizeof *likely && data->problem.n >= FEWEST_TELLING_COLUMNS; i++)
    for (matrix_name matrix = MATRIX_A; matrix <= MATRIX_C; matrix++) {
      const mix_up guess = {MIX_UP_ITEM, matrix, likely[i]};
      if (explains_first_wrong_row(from, guess))
        return guess;
    }
  return (mix_up){0};
}

mix_up find_mix_up(const checker *checks, const kernel_under_test *tested, const outcome *seen) {
  const evidence from = {checks, tested, seen};
  const gemmlab_problem *p = &seen->data.problem;
  for (mix_up_kind kind = MIX_UP_NO_BIAS; kind <= MIX_UP_LATE_BIAS && gemmlab_has_epilogue(p); kind++)
    if (explains_samples(&from, (mix_up){.kind = kind}, false))
      return (mix_up){.kind = kind};
  if (gemmlab_b_count(p) == 1)
    return (mix_up){0};
  const mix_up found = seen->data.values.inputs == INPUTS_INTEGERS ? wrong_stride(&from) : (mix_up){0};
  return found.kind != MIX_UP_NONE ? found : wrong_item(&from);
}
