#include "dropin/gain.h"

#include <string.h>

enum { HOPPER = 90, TMA_ALIGNMENT = 16 };

static int64_t longest_side(const gemmlab_problem *problem) {
  const int64_t of_c = problem->m > problem->n ? problem->m : problem->n;
  return of_c > problem->k ? of_c : problem->k;
}

static bool has_epilogue(const gemmlab_problem *problem) {
  return problem->bias || problem->activation != GEMMLAB_LINEAR;
}

/* cuBLAS gives each item a tile, which these leave nearly empty. */
static bool is_batch_of_small_items(const gemmlab_problem *problem) {
  return problem->batch > 1 && longest_side(problem) <= (problem->type == GEMMLAB_F64 ? 24 : 32);
}

/* These keep cuBLAS from its Hopper kernels. */
static bool has_unaligned_rows(const gemmlab_problem *problem) {
  const int64_t elements = TMA_ALIGNMENT / (int64_t)gemmlab_type_size(problem->type);
  return problem->lda % elements || problem->ldb % elements || problem->ldc % elements;
}

/* A few tokens through a layer whose weights are too small to keep the memory busy. */
static bool is_few_rows_by_small_weights(const gemmlab_problem *problem) {
  return problem->m <= (has_epilogue(problem) ? 16 : 48) && !problem->trans_a && problem->trans_b &&
         (double)problem->n * (double)problem->k <= 1 << 23;
}

/* A few tokens through a layer of 8 bits. With one scale, cuBLASLt's own kernels are as fast. */
static bool is_few_rows_in_8_bits(const gemmlab_problem *problem) {
  return problem->batch == 1 && problem->m <= 128 && problem->scaling != GEMMLAB_SCALING_TENSOR &&
         !problem->trans_a && problem->trans_b && !has_unaligned_rows(problem);
}

bool problem_may_gain(const gemmlab_problem *problem) {
  if (problem->type == GEMMLAB_F32)
    return true;
  if (gemmlab_type_size(problem->type) == 1)
    return is_few_rows_in_8_bits(problem);
  if (problem->out_type != GEMMLAB_OUT_DEFAULT)
    return false;
  if (problem->batch > 1)
    return !has_epilogue(problem) && is_batch_of_small_items(problem);
  switch (problem->type) {
  case GEMMLAB_F64:
    return !has_epilogue(problem) && longest_side(problem) <= 256;
  case GEMMLAB_TF32:
    return longest_side(problem) <= 256 || has_unaligned_rows(problem);
  case GEMMLAB_F16:
  case GEMMLAB_BF16:
    return longest_side(problem) <= 128 || has_unaligned_rows(problem) ||
           is_few_rows_by_small_weights(problem);
  case GEMMLAB_F32:
  case GEMMLAB_I32:
  case GEMMLAB_E4M3:
  case GEMMLAB_I8:
    break;
  }
  return false;
}

/* Only Hopper has been measured. Elsewhere it takes f32 on the tensor cores, which cuBLAS leaves idle. */
bool plan_gains(const gemmlab_problem *problem, const gemmlab_card *card, const char *arithmetic) {
  if (problem->type == GEMMLAB_F32 && strcmp(arithmetic, "fma") != 0)
    return true;
  return card->code_arch == HOPPER && (problem->batch == 1 || is_batch_of_small_items(problem));
}
