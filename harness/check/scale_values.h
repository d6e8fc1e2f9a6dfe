/* The scales of 8-bit inputs. Each is the product of two factors, and exact in f32. One belongs to the line,
 * and is applied when an element is judged. The other changes along K, so the reference must hold it, and it
 * belongs to the line's vector. */
#pragma once

#include "harness/check/draw.h"

/* At most 1, so that an f16 C does not overflow. On integers it is a power of two, which keeps sums exact. */
HOST_DEVICE double scale_factor(const draw *from, uint64_t hash, int lowest, int highest) {
  const double power = scale_between(hash, lowest, highest);
  const int bits = from->scaling == GEMMLAB_SCALING_BLOCK ? 11 : 23;
  return from->inputs == INPUTS_INTEGERS
             ? power
             : power * (1 + (double)(hash >> (64 - bits)) * power_of_two(-bits)) / 2;
}

/* It also undoes the quantisation, which spread values of about 1 over the type's whole range. */
HOST_DEVICE double line_scale(const draw *from, matrix_name side, int64_t line) {
  if (from->scaling == GEMMLAB_SCALING_DEFAULT || from->unit_scales)
    return 1;
  const double step = from->inputs == INPUTS_INTEGERS ? 1
                      : from->type == GEMMLAB_I8      ? 0x1p-7
                                                      : 0x1p-9 / eight_bit_spread(from);
  const uint64_t key = stream_key(from, OF_LINE_SCALES, side);
  if (from->scaling == GEMMLAB_SCALING_TENSOR)
    return step * scale_factor(from, hashed(key, 0), -1 - side, -1 - side);
  return step *
         scale_factor(from, hashed(key, shares_scales(from, side) ? block_of_line(from, line) : line), -5, 0);
}

/* The spread is narrow enough for f32 to hold the integers' sums exactly. */
HOST_DEVICE double block_scale(const draw *from, matrix_name side, int64_t vector, int64_t k_block) {
  if (from->scaling != GEMMLAB_SCALING_BLOCK || from->unit_scales)
    return 1;
  int64_t owner = vector;
  if (side == MATRIX_B && !side_is_pooled(from, side))
    owner = block_of_line(from, vector);
  else if (side == MATRIX_B) /* a tabled vector may serve two blocks of columns */
    owner = from->tabled ? 0 : vector / GEMMLAB_SCALE_BLOCK;
  return scale_factor(from, hashed(hashed(stream_key(from, OF_BLOCK_SCALES, side), owner), k_block), -2, 0);
}

HOST_DEVICE double scale_value(const draw *from, matrix_name side, int64_t line, int64_t k_block) {
  return line_scale(from, side, line) * block_scale(from, side, vector_of_line(from, side, line), k_block);
}
