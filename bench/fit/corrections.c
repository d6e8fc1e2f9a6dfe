/* A variant's weights are the sum of its own and of those that its strategy has in that type. Both are drawn
 * toward zero, so a variant with few measurements behaves like its strategy. The minimiser is Adam. */
#include "bench/fit/corrections.h"

#include "bench/fit/loss.h"
#include "cost/correction.h"
#include "harness/base/complain.h"

#include <math.h>
#include <stdlib.h>

#define STRATEGY_PULL 0.1
#define VARIANT_PULL 0.4
#define FIRST_RATE 0.006
enum { ROUNDS = 300 };

typedef struct weight {
  double value, gradient;
  double mean, mean_square; /* of the recent gradients */
} weight;

typedef struct group {
  gemmlab_correction key;
  size_t parent; /* the group of all the strategy's variants, which is its own parent */
  weight weights[GEMMLAB_TRAITS];
} group;

typedef struct group_list {
  group *items;
  size_t count;
} group_list;

typedef struct sample {
  size_t group;
  double model_error;
  float traits[GEMMLAB_TRAITS];
} sample;

/* Adds the group if it is new. */
static size_t group_of(group_list *groups, gemmlab_correction key, size_t parent) {
  for (size_t i = 0; i < groups->count; i++)
    if (groups->items[i].key.variant == key.variant &&
        gemmlab_compare_corrections(&groups->items[i].key, &key) == 0)
      return i;
  groups->items = with_room(groups->items, groups->count, sizeof *groups->items);
  groups->items[groups->count] =
      (group){.key = key, .parent = key.variant == GEMMLAB_ANY_VARIANT ? groups->count : parent};
  return groups->count++;
}

static sample sample_of(const fit_row *row, group_list *groups) {
  gemmlab_correction key = {.strategy = row->measured->strategy->name,
                            .type = gemmlab_correction_type(row->of->problem.type),
                            .variant = GEMMLAB_ANY_VARIANT};
  const size_t parent = group_of(groups, key, 0);
  key.variant = row->measured->variant;
  sample made = {.group = group_of(groups, key, parent), .model_error = model_error(row)};
  gemmlab_traits(&row->of->problem, &row->of->card, row->measured->us * exp(made.model_error), made.traits);
  return made;
}

static double total_weight(const group_list *groups, size_t index, int trait) {
  const group *own = &groups->items[index];
  return own->weights[trait].value +
         (own->parent == index ? 0 : groups->items[own->parent].weights[trait].value);
}

static void update_gradients(const fit_rows *rows, const sample *samples, const group_list *groups) {
  for (size_t i = 0; i < rows->count; i++) {
    double error = samples[i].model_error;
    for (int trait = 0; trait < GEMMLAB_TRAITS; trait++)
      error += total_weight(groups, samples[i].group, trait) * samples[i].traits[trait];
    rows->items[i].error = error;
  }
  update_loss(rows);
  for (size_t i = 0; i < rows->count; i++) {
    group *own = &groups->items[samples[i].group], *parent = &groups->items[own->parent];
    for (int trait = 0; trait < GEMMLAB_TRAITS; trait++) {
      own->weights[trait].gradient += rows->items[i].gradient * samples[i].traits[trait];
      parent->weights[trait].gradient += rows->items[i].gradient * samples[i].traits[trait];
    }
  }
}

static void take_step(weight *weight, double pull, int round) {
  const double gradient = weight->gradient + pull * weight->value,
               rate = FIRST_RATE * (ROUNDS - round) / ROUNDS;
  weight->mean += (gradient - weight->mean) / fmin(round + 1, 10);
  weight->mean_square += (gradient * gradient - weight->mean_square) / fmin(round + 1, 100);
  weight->value -= rate * weight->mean / (sqrt(weight->mean_square) + 1e-9);
  weight->gradient = 0;
}

static gemmlab_correction_table table_of(const group_list *groups) {
  gemmlab_correction *rows = must_have(calloc(groups->count + 1, sizeof *rows));
  for (size_t i = 0; i < groups->count; i++) {
    rows[i] = groups->items[i].key;
    for (int trait = 0; trait < GEMMLAB_TRAITS; trait++)
      rows[i].weights[trait] = (short)lround(1000 * total_weight(groups, i, trait));
  }
  qsort(rows, groups->count, sizeof *rows, gemmlab_compare_corrections);
  return (gemmlab_correction_table){rows, groups->count};
}

void fit_corrections(const measurements *all) {
  const fit_rows rows = rows_of(all);
  group_list groups = {0};
  sample *samples = must_have(calloc(rows.count, sizeof *samples));
  for (size_t i = 0; i < rows.count; i++)
    samples[i] = sample_of(&rows.items[i], &groups);
  for (int round = 0; round < ROUNDS; round++) {
    update_gradients(&rows, samples, &groups);
    for (size_t i = 0; i < groups.count; i++)
      for (int trait = 0; trait < GEMMLAB_TRAITS; trait++)
        take_step(&groups.items[i].weights[trait], groups.items[i].parent == i ? STRATEGY_PULL : VARIANT_PULL,
                  round);
  }
  gemmlab_corrections[gemmlab_family_of(&all->problems[0].card)] = table_of(&groups);
  free(rows.items);
  free(samples);
  free(groups.items);
}
