#include "harness/measure/limit.h"

#include "common/problem.h"
#include "cost/rates.h"

#include <math.h>
#include <string.h>

/* Cards boost somewhat past the clock that they report. */
#define BOOST_ALLOWANCE 1.25

#define TYPE(name) GEMMLAB_TYPE_BIT(GEMMLAB_##name)

/* The first row that the card has is a type's usual arithmetic. */
static const struct {
  unsigned types;
  gemmlab_unit unit;
  const char *arithmetic;
  double products; /* that the unit computes for each one of the problem's */
} ways[] = {
    {TYPE(F16) | TYPE(BF16), GEMMLAB_UNIT_TENSOR_F16, "tensor", 1},
    {TYPE(E4M3) | TYPE(I8), GEMMLAB_UNIT_TENSOR_I8, "tensor", 1},
    {TYPE(TF32), GEMMLAB_UNIT_TENSOR_TF32, "tensor", 1},
    {TYPE(F64), GEMMLAB_UNIT_TENSOR_F64, "tensor", 1},
    {TYPE(F32) | TYPE(TF32) | TYPE(F16) | TYPE(BF16) | TYPE(E4M3), GEMMLAB_UNIT_F32, "fma", 1},
    {TYPE(F64), GEMMLAB_UNIT_F64, "fma", 1},
    {TYPE(I32) | TYPE(I8), GEMMLAB_UNIT_I32, "fma", 1},
    {TYPE(F32) | TYPE(TF32), GEMMLAB_UNIT_TENSOR_F16, "split-f16", 3},
    {TYPE(F32) | TYPE(TF32), GEMMLAB_UNIT_TENSOR_TF32, "split-tf32", 3},
    {TYPE(I32), GEMMLAB_UNIT_TENSOR_I8, "int8-limbs", 10},
};

typedef struct peaks {
  double named, usual, fastest; /* GFLOP/s */
} peaks;

static peaks peaks_of(gemmlab_type type, const gemmlab_card *card, const char *arithmetic) {
  peaks found = {0};
  for (size_t i = 0; i < sizeof ways / sizeof *ways; i++) {
    if (!(ways[i].types & GEMMLAB_TYPE_BIT(type)))
      continue;
    const double gflops =
        2 * gemmlab_sm_rate(card, ways[i].unit) * card->sm_count * card->clock_ghz / ways[i].products;
    if (strcmp(ways[i].arithmetic, arithmetic) == 0)
      found.named = gflops;
    if (found.usual == 0)
      found.usual = gflops;
    found.fastest = fmax(found.fastest, gflops);
  }
  return found;
}

double problem_operations(const gemmlab_problem *p) {
  return 2 * (double)gemmlab_item_count(p) * (double)p->m * (double)p->n * (double)p->k;
}

/* A shared operand counts once. So does only one B for each row, where there are more groups than rows. */
static double input_bytes(const gemmlab_problem *p) {
  const double of_a = p->stride_a ? (double)gemmlab_item_count(p) : 1;
  const double of_b = p->stride_b ? fmin((double)gemmlab_b_count(p), p->groups ? (double)p->m : INFINITY) : 1;
  return (of_a * (double)p->m + of_b * (double)p->n) * (double)p->k * (double)gemmlab_type_size(p->type);
}

double problem_bytes(const gemmlab_problem *p) {
  const double rows = (double)gemmlab_item_count(p) * (double)p->m + p->bias;
  return input_bytes(p) + rows * (double)p->n * (double)gemmlab_c_size(p);
}

/* What fits in L2 need not cross the bus, except for inputs that start in memory. */
static double bus_us(const gemmlab_problem *problem, const gemmlab_card *card, cache_mode mode) {
  const double beyond_l2 = problem_bytes(problem) - (double)card->l2_bytes;
  return fmax(beyond_l2, mode == CACHE_WARM ? 0 : input_bytes(problem)) / (card->memory_gb_per_s * 1e3);
}

limit limit_of(const gemmlab_problem *problem, const gemmlab_card *card, const char *arithmetic,
               cache_mode mode, double launch_us, double measured_us) {
  const peaks peaks = peaks_of(problem->type, card, arithmetic);
  const double gflops = problem_operations(problem) / (measured_us * 1e3);
  const double assumed = gflops <= peaks.usual ? peaks.usual : peaks.fastest;
  limit limit = {.peak_gflops = peaks.named > 0 ? peaks.named : assumed};

  const double arithmetic_us = problem_operations(problem) / (limit.peak_gflops * 1e3);
  const double l2_us = gemmlab_l2_us(card, problem_bytes(problem));
  const double memory_us = fmax(bus_us(problem, card, mode), l2_us);
  const double least_us = fmax(launch_us, fmax(arithmetic_us, memory_us));
  limit.bound = least_us == arithmetic_us ? "arithmetic" : least_us == memory_us ? "memory" : "launch";
  limit.share = fmin(least_us / measured_us, 1);
  limit.impossible =
      gflops > BOOST_ALLOWANCE * peaks.fastest || bus_us(problem, card, mode) > BOOST_ALLOWANCE * measured_us;
  return limit;
}
