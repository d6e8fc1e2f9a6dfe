/* What a card can do at most: the base of the cost models, and of the share of the limit in a verdict. */
#pragma once

#include "gemmlab.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum gemmlab_unit {
  GEMMLAB_UNIT_F32,
  GEMMLAB_UNIT_F64,
  GEMMLAB_UNIT_I32,
  GEMMLAB_UNIT_TENSOR_F64,
  GEMMLAB_UNIT_TENSOR_TF32,
  GEMMLAB_UNIT_TENSOR_F16, /* with f32 accumulators; bf16 runs at the same rate where the card has it */
  GEMMLAB_UNIT_TENSOR_I8,  /* e4m3 runs at the same rate where the card has it */
  GEMMLAB_UNIT_COUNT,
} gemmlab_unit;

/* What the driver keeps of an SM's shared memory for each block on it. */
#define GEMMLAB_SHARED_RESERVED_PER_BLOCK 1024

/* L2's unit of transfer. */
#define GEMMLAB_SECTOR_BYTES 32

/* The unit that multiplies a type without the tensor cores; GEMMLAB_UNIT_COUNT for a value that is no type.
 */
gemmlab_unit gemmlab_fma_unit(gemmlab_type type);

/* Multiply-adds that one SM finishes in a clock; 0 where the card lacks the unit. */
double gemmlab_sm_rate(const gemmlab_card *card, gemmlab_unit unit);

/* Microseconds for `bytes` to come from L2. No fit changes this. */
double gemmlab_l2_us(const gemmlab_card *card, double bytes);

/* Predicted microseconds to read or write `bytes` once, again and again: at L2's speed as far as they stay
 * there. */
double gemmlab_streaming_us(const gemmlab_card *card, double bytes);

/* A few rows of 8 or 16 bits against over 4 MB of weights: one step of a language model, whose other layers
 * evict these weights from L2 between calls. The models predict such a product with its operands in memory.
 */
bool gemmlab_streams_weights(const gemmlab_problem *problem);

/* Predicted microseconds for `bytes` of this problem's traffic, from L2 or from memory. */
double gemmlab_traffic_us(const gemmlab_problem *problem, const gemmlab_card *card, double bytes);

/* The same for reading A and B once and writing C, which beta also reads. */
double gemmlab_operands_us(const gemmlab_problem *problem, const gemmlab_card *card);

/* As a multiple of an H100's. An H200 has 1.2. */
static inline double gemmlab_l2_per_sm(const gemmlab_card *card) {
  return (double)card->l2_bytes / card->sm_count / ((50 << 20) / 132.0);
}

static inline double gemmlab_clocks_to_us(const gemmlab_card *card, double clocks) {
  return clocks / (card->clock_ghz * 1e3);
}

#ifdef __cplusplus
}
#endif
