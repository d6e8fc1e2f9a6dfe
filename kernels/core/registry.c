/* The built-in strategies. The Makefile writes strategy_list.h, with one STRATEGY(name) for each file in
 * gemm/, and that file defines gemmlab_strategy_<name>. */
#include "core/best.h"

#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define STRATEGY(name) extern const gemmlab_strategy gemmlab_strategy_##name;
#include "strategy_list.h"
#undef STRATEGY

static const gemmlab_strategy *strategies[] = {
    &gemmlab_strategy_best,
    &gemmlab_strategy_best_fma,
#define STRATEGY(name) &gemmlab_strategy_##name,
#include "strategy_list.h"
#undef STRATEGY
};

#define STRATEGY_COUNT (sizeof strategies / sizeof *strategies)

static int by_rung(const void *left, const void *right) {
  const gemmlab_strategy *a = *(const gemmlab_strategy *const *)left;
  const gemmlab_strategy *b = *(const gemmlab_strategy *const *)right;
  return a->rung != b->rung ? a->rung - b->rung : strcmp(a->name, b->name);
}

static void sort_strategies(void) { qsort((void *)strategies, STRATEGY_COUNT, sizeof *strategies, by_rung); }

const gemmlab_strategy *gemmlab_strategy_at(size_t index) {
  static pthread_once_t sorted = PTHREAD_ONCE_INIT;
  pthread_once(&sorted, sort_strategies);
  return index < STRATEGY_COUNT ? strategies[index] : NULL;
}

const gemmlab_strategy *gemmlab_strategy_find(const char *name) {
  for (size_t i = 0; name && i < STRATEGY_COUNT; i++)
    if (strcmp(gemmlab_strategy_at(i)->name, name) == 0)
      return gemmlab_strategy_at(i);
  return NULL;
}

gemmlab_choice_name gemmlab_name_choice(const gemmlab_strategy *strategy, int variant) {
  gemmlab_choice_name name;
  snprintf(name.text, sizeof name.text, strategy->variants > 1 ? "%s:%d" : "%s", strategy->name, variant);
  return name;
}

const gemmlab_strategy *gemmlab_find_choice(const char *name, int *variant) {
  gemmlab_choice_name own;
  snprintf(own.text, sizeof own.text, "%s", name);
  *variant = GEMMLAB_ANY_VARIANT;
  char *colon = strchr(own.text, ':'), *end;
  if (colon) {
    const long number = strtol(colon + 1, &end, 10);
    if (end == colon + 1 || *end || number < 0 || number > INT_MAX)
      return NULL;
    *variant = (int)number;
    *colon = '\0';
  }
  return gemmlab_strategy_find(own.text);
}
