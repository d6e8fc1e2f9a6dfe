#include "cost/correction.h"

#include "cost/rates.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define VALUE(name, value)
#define CORRECTION(strategy, type, variant, ...) {strategy, GEMMLAB_##type, variant, {__VA_ARGS__}},

static const gemmlab_correction hopper[] = {
#include "cost/fitted_hopper.def"
    {0}};

static const gemmlab_correction portable[] = {
#include "cost/fitted_portable.def"
    {0}};

gemmlab_correction_table gemmlab_corrections[GEMMLAB_FAMILY_COUNT] = {
    [GEMMLAB_HOPPER] = {hopper, sizeof hopper / sizeof *hopper - 1},
    [GEMMLAB_PORTABLE] = {portable, sizeof portable / sizeof *portable - 1}};

static float side_trait(int64_t side) { return (log2f(side < 8192 ? (float)side : 8192) - 8) / 4; }

/* Whether rows of `ld` elements start off multiples of `bytes`. */
static float misses(const gemmlab_problem *problem, int64_t ld, size_t bytes) {
  return (size_t)ld * gemmlab_type_size(problem->type) % bytes != 0 ? 0.5F : -0.5F;
}

void gemmlab_traits(const gemmlab_problem *problem, const gemmlab_card *card, double model_us,
                    float traits[GEMMLAB_TRAITS]) {
  const float m = side_trait(problem->m), n = side_trait(problem->n), k = side_trait(problem->k);
  const float us = model_us < 1 ? 1 : model_us > 512 ? 512 : (float)model_us;
  const float length = log2f(us) / 2 - 1, shortness = 2 / us - 0.5F;
  const float memory_share = (float)fmin(gemmlab_operands_us(problem, card) / model_us, 1.5) - 0.5F;
  const float streams = gemmlab_streams_weights(problem); /* such products get slopes of their own */
  /* Only 16 bits have times from cards of both kinds. */
  const bool has_large_l2 = gemmlab_type_size(problem->type) == 2 && gemmlab_l2_per_sm(card) > 1.1;
  const float all[] = {1,
                       m,
                       n,
                       k,
                       m < n ? m : n,
                       k * k,
                       (m + n) * (m + n) / 2,
                       length,
                       shortness,
                       problem->trans_a ? 0.5F : -0.5F,
                       problem->trans_b ? 0.5F : -0.5F,
                       problem->beta != 0,
                       misses(problem, problem->lda, 16),
                       misses(problem, problem->ldb, 16),
                       misses(problem, problem->ldc, 16),
                       misses(problem, problem->lda, 128),
                       misses(problem, problem->ldb, 128),
                       misses(problem, problem->ldc, GEMMLAB_SECTOR_BYTES),
                       memory_share,
                       streams,
                       streams * m,
                       streams * n,
                       streams * k,
                       streams * length,
                       streams * shortness,
                       streams * memory_share,
                       has_large_l2};
  _Static_assert(sizeof all == GEMMLAB_TRAITS * sizeof(float), "GEMMLAB_TRAITS counts these");
  memcpy(traits, all, sizeof all);
}

int gemmlab_compare_corrections(const void *left, const void *right) {
  const gemmlab_correction *a = left, *b = right;
  const int by_name = strcmp(a->strategy, b->strategy);
  return by_name ? by_name : a->type != b->type ? (int)a->type - (int)b->type : a->variant - b->variant;
}

static const gemmlab_correction *find(const gemmlab_card *card, const char *strategy, gemmlab_type type,
                                      int variant) {
  const gemmlab_correction_table *table = &gemmlab_corrections[gemmlab_family_of(card)];
  const gemmlab_correction key = {
      .strategy = strategy, .type = gemmlab_correction_type(type), .variant = variant};
  return table->count ? bsearch(&key, table->rows, table->count, sizeof key, gemmlab_compare_corrections)
                      : NULL;
}

double gemmlab_corrected_us(const gemmlab_strategy *strategy, int variant, const gemmlab_problem *problem,
                            const gemmlab_card *card) {
  const double model_us = strategy->estimate(problem, card, variant);
  if (!isfinite(model_us))
    return model_us;
  const gemmlab_correction *row = find(card, strategy->name, problem->type, variant);
  if (!row && !(row = find(card, strategy->name, problem->type, GEMMLAB_ANY_VARIANT)))
    return model_us;
  float traits[GEMMLAB_TRAITS];
  gemmlab_traits(problem, card, model_us, traits);
  double thousandths = 0;
  for (int i = 0; i < GEMMLAB_TRAITS; i++)
    thousandths += (double)row->weights[i] * traits[i];
  return model_us * exp(thousandths / 1000);
}
