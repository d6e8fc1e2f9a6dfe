#include "harness/results/compare.h"

#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

/* Times are saved to six digits, so a change of exactly a limit may read a hair to either side of it. */
#define ROUNDING 1e-9

const char *judgement_name(judgement judgement) {
  static const char *const names[JUDGEMENT_COUNT] = {
      [JUDGED_BROKEN] = "broken",  [JUDGED_REGRESSED] = "regressed", [JUDGED_INCONCLUSIVE] = "inconclusive",
      [JUDGED_FINE] = "fine",      [JUDGED_CONTROL] = "control",     [JUDGED_NEW] = "new",
      [JUDGED_SKIPPED] = "skipped"};
  return names[judgement];
}

static bool is_timed(const saved_row *row) { return row && row->status == ROW_OK; }

__attribute__((format(printf, 2, 3))) static void add_remark(comparison *comparison, const char *format,
                                                             ...) {
  FILE *note = must_have(fmemopen(comparison->note, sizeof comparison->note - 1, "a"));
  va_list arguments;
  va_start(arguments, format);
  fputs(*comparison->note ? "; " : "", note);
  vfprintf(note, format, arguments);
  va_end(arguments);
  fclose(note);
}

static void judge_times(comparison *comparison, const saved_row *base, const saved_row *new,
                        const comparison_limits *limits) {
  if (strcasecmp(base->device, new->device) != 0 && !limits->allows_other_card) {
    comparison->judgement = JUDGED_INCONCLUSIVE;
    snprintf(comparison->note, sizeof comparison->note,
             "another card: %.80s, then %.80s (see --allow-other-card)", base->device, new->device);
    return;
  }
  comparison->change = new->time_us / base->time_us - 1;
  comparison->change_low = new->low_us / base->high_us - 1;
  comparison->change_high = new->high_us / base->low_us - 1;
  comparison->judgement = comparison->change > limits->sure_slowdown + ROUNDING  ? JUDGED_REGRESSED
                          : comparison->change > limits->min_slowdown - ROUNDING ? JUDGED_INCONCLUSIVE
                                                                                 : JUDGED_FINE;
}

/* Saved times that cannot be trusted decide nothing, either way. */
static void doubt_disturbed_rows(comparison *comparison, const saved_row *base, const saved_row *new) {
  if (!base->was_disturbed && !new->was_disturbed)
    return;
  comparison->judgement = JUDGED_INCONCLUSIVE;
  add_remark(comparison, "the card's clock was far too low for the %s time to count",
             new->was_disturbed ? "new" : "base");
}

/* The fastest copy was judged. If the slowest copies show a regression, the row is in doubt. */
static void doubt_repeated_rows(comparison *comparison, const saved_row *base, const saved_row *new,
                                const comparison_limits *limits) {
  const saved_row *sides[] = {base, new};
  for (int side = 0; side < 2; side++)
    if (sides[side]->copies > 1)
      add_remark(comparison,
                 "the %s side has this row %zu times, the slowest taking %.3g times as long as this",
                 side ? "new" : "base", sides[side]->copies, sides[side]->slowest_us / sides[side]->time_us);
  if (comparison->judgement == JUDGED_FINE &&
      new->slowest_us / base->slowest_us - 1 > limits->sure_slowdown + ROUNDING)
    comparison->judgement = JUDGED_INCONCLUSIVE;
}

comparison compare_rows(const saved_row *base, const saved_row *new, const comparison_limits *limits) {
  comparison comparison = {.row = new ? new : base,
                           .judgement = is_timed(new) ? JUDGED_NEW : JUDGED_SKIPPED,
                           .base_us = is_timed(base) ? base->time_us : NAN,
                           .new_us = is_timed(new) ? new->time_us : NAN,
                           .new_range_us = is_timed(new) ? (new->high_us - new->low_us) / 2 : NAN,
                           .change = NAN,
                           .change_low = NAN,
                           .change_high = NAN};
  if (is_timed(base) && is_timed(new)) {
    judge_times(&comparison, base, new, limits);
    doubt_disturbed_rows(&comparison, base, new);
    doubt_repeated_rows(&comparison, base, new, limits);
  } else if (!is_timed(new)) {
    if (is_timed(base) || (new && new->status > ROW_SKIPPED))
      comparison.judgement = JUDGED_BROKEN;
    snprintf(comparison.note, sizeof comparison.note, "%s%s%s",
             new ? row_status_name(new->status) : "missing", new && *new->note ? ": " : "",
             new ? new->note : "");
  }
  return comparison;
}

comparison_list compare_results(const saved_results *base, const saved_results *new,
                                const comparison_limits *limits) {
  comparison_list list = {.items = must_have(calloc(base->count + new->count + 1, sizeof(comparison)))};
  for (const saved_row *row = base->rows; list.count < base->count; row++)
    list.items[list.count++] = compare_rows(row, saved_results_find(new, row->name), limits);
  for (size_t i = 0; i < new->count; i++)
    if (!saved_results_find(base, new->rows[i].name))
      list.items[list.count++] = compare_rows(NULL, &new->rows[i], limits);
  return list;
}

bool is_comparable(const comparison *comparison) { return !isnan(comparison->change); }

static int worst_first(const void *left, const void *right) {
  const comparison *a = left, *b = right;
  if (a->judgement != b->judgement)
    return a->judgement < b->judgement ? -1 : 1;
  const double a_change = is_comparable(a) ? a->change : -1, b_change = is_comparable(b) ? b->change : -1;
  return a_change != b_change ? (a_change > b_change ? -1 : 1) : strcmp(a->row->name, b->row->name);
}

void sort_worst_first(comparison_list *list) {
  if (list->count > 0)
    qsort(list->items, list->count, sizeof *list->items, worst_first);
}

exit_status status_of_comparisons(const comparison_list *list) {
  judgement worst = JUDGED_SKIPPED;
  for (size_t i = 0; i < list->count; i++)
    if (list->items[i].judgement < worst)
      worst = list->items[i].judgement;
  return worst <= JUDGED_REGRESSED ? EXIT_FAULT : worst == JUDGED_FINE ? EXIT_FINE : EXIT_INCONCLUSIVE;
}
