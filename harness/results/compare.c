#include "harness/results/compare.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Times are saved to six digits, so a change of exactly a limit may read a hair to either side of it. */
#define ROUNDING 1e-9

const char *outcome_name(outcome outcome) {
  static const char *const names[OUTCOME_COUNT] = {[OUTCOME_BROKEN] = "broken",
                                                   [OUTCOME_REGRESSED] = "regressed",
                                                   [OUTCOME_INCONCLUSIVE] = "inconclusive",
                                                   [OUTCOME_FINE] = "fine",
                                                   [OUTCOME_CONTROL] = "control",
                                                   [OUTCOME_NEW] = "new",
                                                   [OUTCOME_SKIPPED] = "skipped"};
  return names[outcome];
}

static bool is_timed(const saved_row *row) { return row && row->status == ROW_OK; }

static void judge_times(finding *finding, const saved_row *base, const saved_row *new,
                        const comparison_limits *limits) {
  if (strcasecmp(base->device, new->device) != 0 && !limits->allows_other_card) {
    finding->outcome = OUTCOME_INCONCLUSIVE;
    snprintf(finding->note, sizeof finding->note, "another card: %.80s, then %.80s (see --allow-other-card)",
             base->device, new->device);
    return;
  }
  finding->change = new->time_us / base->time_us - 1;
  finding->change_low = new->low_us / base->high_us - 1;
  finding->change_high = new->high_us / base->low_us - 1;
  finding->outcome = finding->change > limits->sure_slowdown + ROUNDING  ? OUTCOME_REGRESSED
                     : finding->change > limits->min_slowdown - ROUNDING ? OUTCOME_INCONCLUSIVE
                                                                         : OUTCOME_FINE;
}

finding compare_rows(const saved_row *base, const saved_row *new, const comparison_limits *limits) {
  finding finding = {.row = new ? new : base,
                     .outcome = is_timed(new) ? OUTCOME_NEW : OUTCOME_SKIPPED,
                     .base_us = is_timed(base) ? base->time_us : NAN,
                     .new_us = is_timed(new) ? new->time_us : NAN,
                     .new_range_us = is_timed(new) ? (new->high_us - new->low_us) / 2 : NAN,
                     .change = NAN,
                     .change_low = NAN,
                     .change_high = NAN};
  if (is_timed(base) && is_timed(new)) {
    judge_times(&finding, base, new, limits);
  } else if (!is_timed(new)) {
    if (is_timed(base) || (new && new->status > ROW_SKIPPED))
      finding.outcome = OUTCOME_BROKEN;
    snprintf(finding.note, sizeof finding.note, "%s%s%s", new ? row_status_name(new->status) : "missing",
             new && *new->note ? ": " : "", new ? new->note : "");
  }
  return finding;
}

finding_list compare_results(const saved_results *base, const saved_results *new,
                             const comparison_limits *limits) {
  finding_list findings = {.items = must_have(calloc(base->count + new->count + 1, sizeof(finding)))};
  for (const saved_row *row = base->rows; findings.count < base->count; row++)
    findings.items[findings.count++] = compare_rows(row, saved_results_find(new, row->name), limits);
  for (size_t i = 0; i < new->count; i++)
    if (!saved_results_find(base, new->rows[i].name))
      findings.items[findings.count++] = compare_rows(NULL, &new->rows[i], limits);
  return findings;
}

bool is_comparable(const finding *finding) { return !isnan(finding->change); }

static int worst_first(const void *left, const void *right) {
  const finding *a = left, *b = right;
  if (a->outcome != b->outcome)
    return a->outcome < b->outcome ? -1 : 1;
  const double a_change = is_comparable(a) ? a->change : -1, b_change = is_comparable(b) ? b->change : -1;
  return a_change != b_change ? (a_change > b_change ? -1 : 1) : strcmp(a->row->name, b->row->name);
}

void sort_worst_first(finding_list *findings) {
  if (findings->count > 0)
    qsort(findings->items, findings->count, sizeof *findings->items, worst_first);
}

exit_status status_of_findings(const finding_list *findings) {
  outcome worst = OUTCOME_SKIPPED;
  for (size_t i = 0; i < findings->count; i++)
    if (findings->items[i].outcome < worst)
      worst = findings->items[i].outcome;
  return worst <= OUTCOME_REGRESSED ? EXIT_FAULT : worst == OUTCOME_FINE ? EXIT_FINE : EXIT_INCONCLUSIVE;
}
