#include "cost/coefficients.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

static gemmlab_coefficient coefficients[] = {
#define COEFFICIENT(name, start) {name, start, {start, start}},
#include "cost/coefficients.def"
};

#define COEFFICIENT_COUNT (sizeof coefficients / sizeof *coefficients)

static int by_name(const void *left, const void *right) {
  return strcmp(((const gemmlab_coefficient *)left)->name, ((const gemmlab_coefficient *)right)->name);
}

static gemmlab_coefficient *find(const char *name) {
  return bsearch(&(gemmlab_coefficient){.name = name}, coefficients, COEFFICIENT_COUNT, sizeof *coefficients,
                 by_name);
}

typedef struct fitted_value {
  const char *name;
  double value;
} fitted_value;

#define VALUE(name, value) {name, value},
#define CORRECTION(...)

static const fitted_value hopper[] = {
#include "cost/fitted_hopper.def"
    {0}};

static const fitted_value portable[] = {
#include "cost/fitted_portable.def"
    {0}};

/* A table may be older than the models, and so hold names that are gone. */
static void apply_tables(void) {
  qsort(coefficients, COEFFICIENT_COUNT, sizeof *coefficients, by_name);
  const fitted_value *const tables[] = {[GEMMLAB_HOPPER] = hopper, [GEMMLAB_PORTABLE] = portable};
  for (gemmlab_family family = 0; family < GEMMLAB_FAMILY_COUNT; family++)
    for (const fitted_value *row = tables[family]; row->name; row++) {
      gemmlab_coefficient *coefficient = find(row->name);
      if (coefficient)
        coefficient->value[family] = row->value;
    }
}

static pthread_once_t applied = PTHREAD_ONCE_INIT;

gemmlab_coefficient *gemmlab_coefficient_at(size_t index) {
  pthread_once(&applied, apply_tables);
  return index < COEFFICIENT_COUNT ? &coefficients[index] : NULL;
}

double gemmlab_fitted(const gemmlab_card *card, const char *name, const gemmlab_coefficient **found) {
  const gemmlab_coefficient *coefficient = found ? __atomic_load_n(found, __ATOMIC_ACQUIRE) : NULL;
  if (!coefficient) {
    pthread_once(&applied, apply_tables);
    coefficient = find(name);
    if (found)
      __atomic_store_n(found, coefficient, __ATOMIC_RELEASE);
  }
  return coefficient ? coefficient->value[gemmlab_family_of(card)] : NAN;
}
