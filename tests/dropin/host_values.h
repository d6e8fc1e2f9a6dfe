/* Products in host memory, of values that every type holds exactly, with no code of the interposer's. */
#pragma once

#include <cublasLt.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(claim)                                                                                         \
  ((claim) ? (void)0 : (fprintf(stderr, "%s:%d: not %s\n", __FILE__, __LINE__, #claim), abort()))

typedef union float_bits {
  float value;
  uint32_t bits;
} float_bits;

/* An f16 or e4m3 has the bits of this many times its value as an f32, moved down. */
#define HALF_SCALE 0x1p-112F
#define E4M3_SCALE 0x1p-120F

static inline double load(cudaDataType type, const void *values, int64_t at) {
  if (type == CUDA_R_64F || type == CUDA_R_32F)
    return type == CUDA_R_64F ? ((const double *)values)[at] : ((const float *)values)[at];
  if (type == CUDA_R_32I || type == CUDA_R_8I)
    return type == CUDA_R_32I ? ((const int32_t *)values)[at] : ((const int8_t *)values)[at];
  if (type == CUDA_R_8F_E4M3) {
    const uint32_t byte = ((const uint8_t *)values)[at];
    return (float_bits){.bits = (byte & 0x80) << 24 | (byte & 0x7f) << 20}.value / E4M3_SCALE;
  }
  const uint32_t bits = ((const uint16_t *)values)[at];
  return type == CUDA_R_16BF
             ? (float_bits){.bits = bits << 16}.value
             : (float_bits){.bits = (bits & 0x8000) << 16 | (bits & 0x7fff) << 13}.value / HALF_SCALE;
}

static inline void store(cudaDataType type, void *values, int64_t at, double value) {
  const float scale = type == CUDA_R_16F ? HALF_SCALE : type == CUDA_R_8F_E4M3 ? E4M3_SCALE : 1;
  const uint32_t bits = (float_bits){.value = (float)value * scale}.bits;
  if (type == CUDA_R_64F)
    ((double *)values)[at] = value;
  else if (type == CUDA_R_32F)
    ((float *)values)[at] = (float)value;
  else if (type == CUDA_R_32I)
    ((int32_t *)values)[at] = (int32_t)value;
  else if (type == CUDA_R_8I)
    ((int8_t *)values)[at] = (int8_t)value;
  else if (type == CUDA_R_8F_E4M3)
    ((uint8_t *)values)[at] = (bits >> 24 & 0x80) | (bits >> 20 & 0x7f);
  else
    ((uint16_t *)values)[at] =
        type == CUDA_R_16BF ? bits >> 16 : (bits >> 16 & 0x8000) | (bits >> 13 & 0x7fff);
}

enum { ELEMENTS = 512 };

typedef struct host_array {
  double room[ELEMENTS];
} host_array;

static inline host_array filled(cudaDataType type, unsigned seed) {
  host_array array = {0};
  for (int at = 0; at < ELEMENTS; at++)
    store(type, &array, at, (rand_r(&seed) >> 8) % 7 - 3);
  return array;
}

static inline bool are_equal(const void *left, const void *right) {
  return memcmp(left, right, sizeof(host_array)) == 0;
}

/* The steps to the next row, column and item. */
typedef struct view {
  cudaDataType type;
  const void *values;
  int64_t down, across, onward;
} view;

static inline view view_of(cudaDataType type, const void *values, bool rows_are_contiguous, int64_t ld,
                           int64_t stride) {
  return (view){type, values, rows_are_contiguous ? ld : 1, rows_are_contiguous ? 1 : ld, stride};
}

static inline int64_t place(view matrix, int64_t item, int64_t row, int64_t column) {
  return item * matrix.onward + row * matrix.down + column * matrix.across;
}

static inline double element(view matrix, int64_t item, int64_t row, int64_t column) {
  return load(matrix.type, matrix.values, place(matrix, item, row, column));
}

static inline double scaled(view matrix, view scales, int64_t item, int64_t row, int64_t column) {
  return element(matrix, item, row, column) * (scales.values ? element(scales, item, row, column) : 1);
}

typedef struct host_product {
  int64_t batch, m, n, k;
  double alpha, beta;
  view a, b, c, bias, d;
  bool relu, gelu;
  view scale_a, scale_b; /* shaped as A and B */
} host_product;

static inline void multiply_on_host(host_product p) {
  for (int64_t item = 0; item < p.batch; item++)
    for (int64_t at = 0; at < p.m * p.n; at++) {
      const int64_t row = at / p.n, column = at % p.n;
      double x = p.bias.values ? element(p.bias, item, row, column) : 0;
      for (int64_t i = 0; i < p.k; i++)
        x += p.alpha * scaled(p.a, p.scale_a, item, row, i) * scaled(p.b, p.scale_b, item, i, column);
      x += p.beta != 0 ? p.beta * element(p.c, item, row, column) : 0;
      x = p.relu ? fmax(x, 0) : p.gelu ? x / 2 * (1 + tanh(sqrt(2 / M_PI) * (x + 0.044715 * x * x * x))) : x;
      store(p.d.type, (void *)p.d.values, place(p.d, item, row, column), x);
    }
}
