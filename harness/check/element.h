/* One stored element of any type, as bits and as a double, which holds every value of each. The host and
 * the device compile the same lines, so they agree to the bit. */
#pragma once

#include "common/types.h"

#include <math.h>
#include <string.h>

HOST_DEVICE uint64_t bits_of_double(double value) {
  uint64_t bits;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

HOST_DEVICE double double_of_bits(uint64_t bits) {
  double value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

HOST_DEVICE uint32_t bits_of_float(float value) {
  uint32_t bits;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

HOST_DEVICE float float_of_bits(uint32_t bits) {
  float value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

HOST_DEVICE int64_t smaller(int64_t a, int64_t b) { return a < b ? a : b; }
HOST_DEVICE int64_t larger(int64_t a, int64_t b) { return a > b ? a : b; }
HOST_DEVICE bool is_finite(double value) { return fabs(value) < INFINITY; }

HOST_DEVICE double power_of_two(int exponent) { return double_of_bits((uint64_t)(exponent + 1023) << 52); }

/* The spacing, around `value`, of a format with `precision` significant bits. */
HOST_DEVICE double spacing_at(double value, int precision, int lowest_exponent) {
  const int exponent = (int)(bits_of_double(value) >> 52 & 0x7ff) - 1023;
  return power_of_two((exponent > lowest_exponent ? exponent : lowest_exponent) - precision + 1);
}

/* The nearest multiple of a power of two, ties to even. The value is below 2^51 such steps. */
HOST_DEVICE double round_to_step(double value, double step) {
  const double shift = step * 0x1.8p52;
  return value + shift - shift;
}

/* A whole number below 2^63, modulo 2^32. */
HOST_DEVICE uint32_t wrapped(double value) { return (uint32_t)(int64_t)value; }

HOST_DEVICE uint64_t half_bits(double value) {
  const uint32_t sign = bits_of_double(value) >> 48 & 0x8000;
  if (!(fabs(value) < 65520))
    return sign | (fabs(value) > 0 ? 0x7c00 : 0x7e00);
  const double rounded = round_to_step(fabs(value), spacing_at(value, 11, -14));
  return sign | bits_of_float((float)(rounded * 0x1p-112)) >> 13;
}

HOST_DEVICE double half_value(uint64_t bits) {
  const uint32_t shifted = (uint32_t)(bits & 0x7fff) << 13;
  const double size =
      (bits & 0x7c00) == 0x7c00 ? float_of_bits(shifted | 0x7f800000) : float_of_bits(shifted) * 0x1p112;
  return double_of_bits(bits_of_double(size) | (bits & 0x8000) << 48);
}

/* e4m3 has no infinity, and one NaN for each sign. */
HOST_DEVICE double e4m3_value(uint64_t bits) {
  const int exponent = (int)(bits >> 3 & 15), fraction = (int)(bits & 7);
  const double magnitude = exponent == 0 ? fraction : (8 + fraction) << (exponent - 1);
  return (bits & 0x7f) == 0x7f ? NAN : (bits & 0x80 ? -0x1p-9 : 0x1p-9) * magnitude;
}

/* A finite value past the largest, 448, becomes that. */
HOST_DEVICE uint64_t e4m3_bits(double value) {
  const uint64_t sign = bits_of_double(value) >> 63 << 7;
  if (!is_finite(value))
    return sign | 0x7f;
  const double magnitude = fmin(fabs(round_to_step(value, spacing_at(value, 4, -6))), 448.0);
  return sign | (magnitude < 0x1p-6 ? (uint64_t)(magnitude * 0x1p9)
                                    : (bits_of_float((float)magnitude) >> 20) - ((127 - 7) << 3));
}

/* Rounds once, to nearest. tf32 is stored as f32, and i32 wraps. */
HOST_DEVICE uint64_t element_bits(gemmlab_type type, double value) {
  switch (type) {
  case GEMMLAB_F64:
    return bits_of_double(value);
  case GEMMLAB_I32:
    return wrapped(value);
  case GEMMLAB_F16:
    return half_bits(value);
  case GEMMLAB_BF16:
    return bits_of_float(
               (float)(is_finite(value) ? round_to_step(value, spacing_at(value, 8, -126)) : value)) >>
           16;
  case GEMMLAB_F32:
  case GEMMLAB_TF32:
    return bits_of_float((float)value);
  case GEMMLAB_E4M3:
    return e4m3_bits(value);
  case GEMMLAB_I8:
    return wrapped(value) & 0xff;
  }
  return 0;
}

HOST_DEVICE double element_value(gemmlab_type type, uint64_t bits) {
  switch (type) {
  case GEMMLAB_F64:
    return double_of_bits(bits);
  case GEMMLAB_I32:
    return (int32_t)bits;
  case GEMMLAB_F16:
    return half_value(bits);
  case GEMMLAB_BF16:
    return float_of_bits((uint32_t)bits << 16);
  case GEMMLAB_F32:
  case GEMMLAB_TF32:
    return float_of_bits((uint32_t)bits);
  case GEMMLAB_E4M3:
    return e4m3_value(bits);
  case GEMMLAB_I8:
    return (int8_t)bits;
  }
  return NAN;
}

HOST_DEVICE double element_rounded(gemmlab_type type, double value) {
  return element_value(type, element_bits(type, value));
}

HOST_DEVICE bool is_16_bit(gemmlab_type type) { return type_info_of(type).size == 2; }
/* What a quantiser maps the largest value to. */
HOST_DEVICE double largest_in_8_bits(gemmlab_type type) { return type == GEMMLAB_I8 ? 127 : 448; }

HOST_DEVICE uint64_t element_load(gemmlab_type type, const void *array, int64_t index) {
  if (type_info_of(type).size == 8)
    return ((const uint64_t *)array)[index];
  if (gemmlab_is_8_bit(type))
    return ((const uint8_t *)array)[index];
  return is_16_bit(type) ? ((const uint16_t *)array)[index] : ((const uint32_t *)array)[index];
}

HOST_DEVICE void element_store(gemmlab_type type, void *array, int64_t index, uint64_t bits) {
  if (type_info_of(type).size == 8)
    ((uint64_t *)array)[index] = bits;
  else if (gemmlab_is_8_bit(type))
    ((uint8_t *)array)[index] = (uint8_t)bits;
  else if (is_16_bit(type))
    ((uint16_t *)array)[index] = (uint16_t)bits;
  else
    ((uint32_t *)array)[index] = (uint32_t)bits;
}
