/* The one table of element types, for C, C++ and device code. */
#pragma once

#include "gemmlab.h"

#ifdef __CUDACC__
#define HOST_DEVICE __host__ __device__ static inline
#else
#define HOST_DEVICE static inline
#endif

typedef struct type_info {
  const char *name;
  int size;      /* in bytes */
  int precision; /* the significant bits that the type promises */
  /* Fills memory that a call may not read. A signalling NaN where the type has one: arithmetic on it gives
   * other bits, so "never written" differs from "wrote NaN". */
  uint64_t poison;
  /* The tolerance. Errors are counted in `unit` * (|A| |B|), and a unit of 0 asks for exact results. */
  double unit, underflow; /* the accumulator's epsilon, and what one product may lose by underflow */
  bool truncated_sums;    /* tensor cores round its sums toward zero */
} type_info;

/* A switch, since device code would copy an array to local memory. All zeros for what is no type. */
HOST_DEVICE type_info type_info_of(gemmlab_type type) {
#define ROW(type, ...)                                                                                       \
  case type: {                                                                                               \
    const type_info row = {__VA_ARGS__};                                                                     \
    return row;                                                                                              \
  }
  switch (type) {
    ROW(GEMMLAB_F32, "f32", 4, 24, 0x7fa5a5a5, 0x1p-23, 0x1p-149, false)
    ROW(GEMMLAB_F64, "f64", 8, 53, 0x7ff5a5a5a5a5a5a5, 0x1p-52, 0x1p-1022, false)
    ROW(GEMMLAB_I32, "i32", 4, 32, 0x7fa5a5a5, 0, 0, false)
    ROW(GEMMLAB_TF32, "tf32", 4, 11, 0x7fa5a5a5, 0x1p-23, 0x1p-149, true)
    ROW(GEMMLAB_F16, "f16", 2, 11, 0x7d5a, 0x1p-23, 0x1p-149, true)
    ROW(GEMMLAB_BF16, "bf16", 2, 8, 0x7fa5, 0x1p-23, 0x1p-149, true)
    ROW(GEMMLAB_E4M3, "e4m3", 1, 4, 0x7f, 0x1p-23, 0x1p-149, true)
    ROW(GEMMLAB_I8, "i8", 1, 8, 0x5a, 0, 0, false)
  }
#undef ROW
  const type_info none = {NULL, 0, 0, 0, 0, 0, false};
  return none;
}

HOST_DEVICE bool gemmlab_is_8_bit(gemmlab_type type) { return type_info_of(type).size == 1; }
