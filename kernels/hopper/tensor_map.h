#pragma once

#include "gemmlab.h"

#include <cuda.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Whether TMA can step from row to row. */
static inline bool gemmlab_fits_tensor_map(int64_t ld, size_t element_bytes) {
  return ld * element_bytes % 16 == 0 && ld < INT64_C(1) << 37;
}

typedef struct gemmlab_box {
  int rows, row_bytes;
  bool reads_ahead; /* L2 fetches 256 bytes for each miss, not 128 */
} gemmlab_box;

/* Whether boxes should read ahead in an operand that is read just once. A box's rows lie in different pages
 * of memory, which then opens each half as often. But the first loads take longer, so it pays only in a long
 * stream. */
static inline bool gemmlab_is_long_stream(size_t bytes, const gemmlab_card *card) {
  return bytes > 2 * card->l2_bytes;
}

/* Describes a stored matrix to TMA, in swizzled boxes whose rows have at most 128 bytes. Rows start at
 * multiples of 16 bytes. tf32 values are rounded to nearest as they are loaded. */
gemmlab_status gemmlab_tensor_map(CUtensorMap *map, gemmlab_type type, const void *data, int64_t rows,
                                  int64_t columns, int64_t ld, gemmlab_box box);

/* The same for a stack of `count` matrices. Their stride, too, must fit a tensor map. */
gemmlab_status gemmlab_stack_map(CUtensorMap *map, gemmlab_type type, const void *data, int64_t count,
                                 int64_t stride, int64_t rows, int64_t columns, int64_t ld, gemmlab_box box);

/* A matrix of scales, in boxes that are not swizzled and may be up to 256 values wide. */
gemmlab_status gemmlab_scale_map(CUtensorMap *map, const float *data, int64_t rows, int64_t columns,
                                 int64_t ld, int box_rows, int box_bytes);

#ifdef __cplusplus
}
#endif
