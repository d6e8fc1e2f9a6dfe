#include "harness/check/scale_mix_ups.h"

#include "harness/base/complain.h"
#include "harness/check/samples.h"

#include <inttypes.h>
#include <stdlib.h>

enum { BOTH_SIDES = 1 << MATRIX_A | 1 << MATRIX_B };

typedef struct sample {
  position at;
  double got;
  reference_cell *blocks; /* the unscaled sum over each block of K */
} sample;

static int64_t k_blocks_of(const test_data *data) { return ceil_div(data->problem.k, GEMMLAB_SCALE_BLOCK); }

static reference_cell *block_sums(const test_data *data, position at) {
  reference_cell *blocks = must_have(calloc((size_t)k_blocks_of(data) + 1, sizeof *blocks));
  const int64_t of_a = line_behind(data, MATRIX_A, at), of_b = line_behind(data, MATRIX_B, at);
  for (int64_t k = 0; k < data->problem.k; k++) {
    const double term =
        input_value(&data->values, MATRIX_A, of_a, k) * input_value(&data->values, MATRIX_B, of_b, k);
    blocks[k / GEMMLAB_SCALE_BLOCK].product += term;
    blocks[k / GEMMLAB_SCALE_BLOCK].magnitude += fabs(term);
  }
  return blocks;
}

/* The scale that a kernel with this mistake would use. */
static double scale_under(const test_data *data, scale_mix_up guess, matrix_name side, position at,
                          int64_t k_block) {
  gemmlab_scale_layout layout = gemmlab_scales_of(&data->problem, side == MATRIX_B);
  const int64_t k_blocks = k_blocks_of(data),
                lines = ceil_div(data->values.lines[side], 1 << layout.line_shift);
  const bool by_blocks = data->values.scaling == GEMMLAB_SCALING_BLOCK;
  int64_t line = side == MATRIX_A ? at.row : at.column;
  const scale_mistake mistake = guess.sides >> side & 1 ? guess.mistake : SCALES_NO_MATCH;
  switch (mistake) {
  case SCALES_IGNORED:
    return 1;
  case SCALES_FIRST_ONLY:
    layout = (gemmlab_scale_layout){0};
    break;
  case SCALES_OF_FIRST_ITEM:
    layout.matrix_step = 0;
    break;
  case SCALES_OF_FIRST_BLOCK:
  case SCALES_OF_LAST_BLOCK:
    k_block = mistake == SCALES_OF_FIRST_BLOCK ? 0 : k_blocks - 1;
    break;
  case SCALES_OF_BLOCK_BEFORE:
    k_block = larger(0, k_block - 1);
    break;
  case SCALES_TRANSPOSED:
  case SCALES_UNPADDED:
    if (by_blocks) {
      const bool along_k = (side == MATRIX_A) == (mistake == SCALES_TRANSPOSED);
      layout.line_step = along_k ? k_blocks : 1;
      layout.k_step = along_k ? 1 : lines;
    }
    break;
  case SCALES_OF_OTHER_LINE:
    line += guess.lines * (1 << layout.line_shift);
    break;
  case SCALES_OF_FIRST_TILE:
    line %= guess.lines;
    break;
  default:
    break;
  }
  const matrix_name read = (side == MATRIX_A) == (mistake == SCALES_SWAPPED) ? SCALE_B : SCALE_A;
  const double scale = stored_value(
      data, read,
      data->buffers[read].start + gemmlab_scale_index(layout, item_behind(data, side, at), line, k_block));
  return mistake == SCALES_INVERTED ? 1 / scale : scale;
}

static expectation under(const test_data *data, scale_mix_up guess, const sample *taken) {
  reference_cell sum = {0};
  for (int64_t block = 0; block < k_blocks_of(data); block++) {
    const double scale = scale_under(data, guess, MATRIX_A, taken->at, block) *
                         scale_under(data, guess, MATRIX_B, taken->at, block);
    sum.product += scale * taken->blocks[block].product;
    sum.magnitude += scale * taken->blocks[block].magnitude;
  }
  return completed(data, sum, taken->at);
}

/* Many mistakes draw the padding's NaN into C, so a guess must account for a finite value too. */
static bool explains(const test_data *data, scale_mix_up guess, const sample samples[SAMPLES]) {
  bool any_finite = false;
  for (const sample *each = samples; each < samples + SAMPLES; each++) {
    if (!would_pass(data, each->got, under(data, guess, each)))
      return false;
    any_finite |= is_finite(each->got);
  }
  return any_finite;
}

static scale_mix_up first_to_explain(const test_data *data, const sample samples[SAMPLES]) {
  static const int64_t distances[] = {1, -1, 8, -8, 0}, tiles[] = {8, 16, 32, 64, 128, 256, 0},
                       once[] = {1, 0};
  for (scale_mistake mistake = SCALES_IGNORED; mistake < SCALE_MISTAKE_COUNT; mistake++)
    for (unsigned sides = mistake == SCALES_SWAPPED ? BOTH_SIDES : 1; sides <= BOTH_SIDES; sides++)
      for (const int64_t *lines = mistake == SCALES_OF_OTHER_LINE   ? distances
                                  : mistake == SCALES_OF_FIRST_TILE ? tiles
                                                                    : once;
           *lines; lines++)
        if (explains(data, (scale_mix_up){mistake, sides, *lines}, samples))
          return (scale_mix_up){mistake, sides, *lines};
  return (scale_mix_up){0};
}

scale_mix_up find_scale_mix_up(const checker *checks, const kernel_under_test *tested, const outcome *seen) {
  const test_data *data = &seen->data;
  if (data->values.scaling == GEMMLAB_SCALING_DEFAULT || seen->found.unwritten > 0)
    return (scale_mix_up){0};
  sample samples[SAMPLES];
  for (int i = 0; i < SAMPLES; i++) {
    const position at = sample_position(seen, i);
    samples[i] = (sample){at, value_at(checks, tested, seen, at), block_sums(data, at)};
  }
  const scale_mix_up found = first_to_explain(data, samples);
  for (int i = 0; i < SAMPLES; i++)
    free(samples[i].blocks);
  return found;
}

static const char *right_way(gemmlab_scaling scaling) {
  if (scaling == GEMMLAB_SCALING_TENSOR)
    return "multiply each sum by scale_a[0] * scale_b[0]";
  if (scaling == GEMMLAB_SCALING_ROW)
    return "C[i][j] takes scale_a[i] * scale_b[j]";
  return "block p of the sum for C[i][j] takes scale_a[p * m4 + i] * scale_b[j / 128 * k4 + p], where m4 is M and "
         "k4 the number of blocks, both rounded up to a multiple of 4";
}

void explain_scale_mix_up(FILE *to, scale_mix_up found, gemmlab_scaling scaling) {
  static const char *const names[] = {"", "scale_a", "scale_b", "scale_a and scale_b"};
  static const char *const frames[SCALE_MISTAKE_COUNT][2] = {
      [SCALES_NO_MATCH] = {"it is right when every scale is 1, so it mixes up the scales", ""},
      [SCALES_IGNORED] = {"it ignores ", ""},
      [SCALES_INVERTED] = {"it divides by ", ""},
      [SCALES_SWAPPED] = {"it swaps ", ""},
      [SCALES_FIRST_ONLY] = {"it uses only the first value of ", ""},
      [SCALES_OF_FIRST_ITEM] = {"it uses the first item's or group's ", " for all"},
      [SCALES_OF_FIRST_BLOCK] = {"it uses the first block's ", " all along K"},
      [SCALES_OF_LAST_BLOCK] = {"it uses the last block's ", " all along K"},
      [SCALES_OF_BLOCK_BEFORE] = {"it reads ", " one block of K late"},
      [SCALES_TRANSPOSED] = {"it reads ", " transposed"},
      [SCALES_UNPADDED] = {"it reads ", " without the padding"},
      [SCALES_OF_OTHER_LINE] = {"it reads ", " for the wrong row or column"},
      [SCALES_OF_FIRST_TILE] = {"it indexes ", " by the place within a tile"}};
  fprintf(to, "%s%s%s", frames[found.mistake][0], names[found.sides], frames[found.mistake][1]);
  if (found.mistake == SCALES_OF_OTHER_LINE)
    fprintf(to, ", off by %" PRId64, found.lines);
  if (found.mistake == SCALES_OF_FIRST_TILE)
    fprintf(to, " of %" PRId64, found.lines);
  fprintf(to, ": %s", right_way(scaling));
}
