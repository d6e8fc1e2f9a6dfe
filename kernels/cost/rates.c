#include "cost/rates.h"

#include "common/problem.h"
#include "cost/coefficients.h"

/* Dense rates from NVIDIA's architecture white papers. Where one compute capability covers both consumer and
 * professional cards, the tensor rates are the professional ones, so that they remain upper limits. A card
 * takes the last row at or below its compute capability. */
static const struct {
  int arch;
  double rate[GEMMLAB_UNIT_COUNT];
} architectures[] = {
    /*     f32 f64 i32 | f64 tf32  f16  int8 */
    {75, {64, 2, 64, 0, 0, 512, 1024}},         {80, {64, 32, 64, 64, 512, 1024, 2048}},
    {86, {128, 2, 64, 2, 256, 512, 1024}},      {90, {128, 64, 64, 128, 1024, 2048, 4096}},
    {100, {128, 64, 64, 64, 2048, 4096, 8192}}, {120, {128, 2, 128, 2, 256, 512, 1024}},
};

gemmlab_unit gemmlab_fma_unit(gemmlab_type type) {
  switch (type) {
  case GEMMLAB_F64:
    return GEMMLAB_UNIT_F64;
  case GEMMLAB_I32:
  case GEMMLAB_I8:
    return GEMMLAB_UNIT_I32;
  case GEMMLAB_F32:
  case GEMMLAB_TF32:
  case GEMMLAB_F16:
  case GEMMLAB_BF16:
  case GEMMLAB_E4M3:
    return GEMMLAB_UNIT_F32;
  }
  return GEMMLAB_UNIT_COUNT;
}

double gemmlab_sm_rate(const gemmlab_card *card, gemmlab_unit unit) {
  size_t row = sizeof architectures / sizeof *architectures - 1;
  while (row > 0 && architectures[row].arch > card->arch)
    row--;
  return unit < GEMMLAB_UNIT_COUNT ? architectures[row].rate[unit] : 0;
}

double gemmlab_l2_us(const gemmlab_card *card, double bytes) {
  const double bytes_per_sm_clock = 22;
  return gemmlab_clocks_to_us(card, bytes / (bytes_per_sm_clock * card->sm_count));
}

static double memory_us(const gemmlab_card *card, double bytes) {
  return bytes / (FITTED(card, "memory.reachable_share") * card->memory_gb_per_s * 1e3);
}

double gemmlab_streaming_us(const gemmlab_card *card, double bytes) {
  const double from_l2 = FITTED(card, "memory.l2_slack") * gemmlab_l2_us(card, bytes);
  const double from_memory = memory_us(card, bytes);
  const double missed = (bytes / (double)card->l2_bytes - FITTED(card, "memory.l2_kept_share")) /
                        FITTED(card, "memory.l2_fading_share");
  if (missed >= 1)
    return from_memory;
  return missed <= 0 ? from_l2 : from_l2 + missed * (from_memory - from_l2);
}

bool gemmlab_streams_weights(const gemmlab_problem *problem) {
  const double size = (double)gemmlab_type_size(problem->type);
  return size <= 2 && problem->m <= 128 && size * (double)problem->n * (double)problem->k > 4e6;
}

double gemmlab_traffic_us(const gemmlab_problem *problem, const gemmlab_card *card, double bytes) {
  return gemmlab_streams_weights(problem) ? memory_us(card, bytes) : gemmlab_streaming_us(card, bytes);
}

double gemmlab_operands_us(const gemmlab_problem *problem, const gemmlab_card *card) {
  const double m = (double)problem->m, n = (double)problem->n, k = (double)problem->k;
  const double inputs = (m + n) * k * (double)gemmlab_type_size(problem->type);
  const double output = m * n * (double)gemmlab_c_size(problem);
  return gemmlab_traffic_us(problem, card, inputs + output * (problem->beta != 0 ? 2 : 1));
}
