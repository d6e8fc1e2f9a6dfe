/* Every figure that compares rows. Each is found within a set of rows that agree in some of their keys. */
#include "bench/report/rows.h"

#include "harness/results/winner.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { SAME_RUN = 1, SAME_FILE = 2, SAME_GROUP = 4, SAME_LABEL = 8, SAME_KERNEL = 16 };

typedef struct row_set {
  report_row **rows; /* in the order of the files */
  size_t count;
  unsigned keys; /* besides the kind and the cache mode, which always agree */
} row_set;

static int by_keys(const report_row *a, const report_row *b, unsigned keys) {
  int order = (int)(a->file->kind - b->file->kind);
  if (!order && keys & SAME_RUN)
    order = (int)a->file->run - (int)b->file->run;
  if (!order && keys & SAME_FILE)
    order = (int)(a->file - b->file);
  if (!order && keys & SAME_GROUP)
    order = strcmp(a->group, b->group);
  if (!order && keys & SAME_LABEL)
    order = strcmp(a->label, b->label);
  if (!order && keys & SAME_KERNEL)
    order = strcmp(a->saved.kernel, b->saved.kernel);
  return order ? order : strcmp(a->saved.cache, b->saved.cache);
}

static int by_keys_then_position(const void *left, const void *right, void *keys) {
  const report_row *a = *(report_row *const *)left, *b = *(report_row *const *)right;
  const int order = by_keys(a, b, *(const unsigned *)keys);
  return order ? order : (a > b) - (a < b);
}

static void for_each_set(const report_rows *rows, unsigned keys, void (*visit)(row_set set)) {
  report_row **sorted = must_have(calloc(rows->count + 1, sizeof *sorted));
  for (size_t i = 0; i < rows->count; i++)
    sorted[i] = &rows->items[i];
  qsort_r((void *)sorted, rows->count, sizeof *sorted, by_keys_then_position, &keys);
  for (size_t first = 0, end = 0; first < rows->count; first = end) {
    while (end < rows->count && by_keys(sorted[first], sorted[end], keys) == 0)
      end++;
    visit((row_set){sorted + first, end - first, keys});
  }
  free((void *)sorted);
}

static void mark_repeats(row_set set) {
  for (size_t i = 1; i < set.count; i++)
    set.rows[i]->repeated = true;
}

static void compare_with_first_run(row_set set) {
  double first_us = NAN;
  for (size_t i = 0; i < set.count; i++)
    if (set.rows[i]->file->run == 0 && !set.rows[i]->repeated)
      first_us = set.rows[i]->saved.time_us;
  for (size_t i = 0; i < set.count; i++)
    set.rows[i]->vs_first = first_us / set.rows[i]->saved.time_us;
}

static void mark_winner(row_set set) {
  const bool is_in_file = set.keys & SAME_FILE;
  timed_kernel *timed = must_have(calloc(set.count, sizeof *timed));
  for (size_t i = 0; i < set.count; i++) {
    const report_row *row = set.rows[i];
    timed[i] = (timed_kernel){row->saved.kernel, text_at(row->file, row->index, "choice"),
                              is_in_file || !row->repeated ? row->saved.time_us : NAN};
  }
  const size_t winner = find_winner(timed, set.count);
  if (winner < set.count)
    *(is_in_file ? &set.rows[winner]->file_winner : &set.rows[winner]->winner) = true;
  free(timed);
}

static void find_gains(row_set set) {
  double fastest_us = NAN;
  for (size_t i = 0; i < set.count; i++) {
    set.rows[i]->gain = fastest_us / set.rows[i]->saved.time_us;
    fastest_us = fmin(fastest_us, set.rows[i]->saved.time_us);
  }
}

void compare_report_rows(report_rows *rows) {
  const unsigned same_case = SAME_GROUP | SAME_LABEL;
  for_each_set(rows, same_case | SAME_RUN | SAME_KERNEL, mark_repeats);
  for_each_set(rows, same_case | SAME_KERNEL, compare_with_first_run);
  for_each_set(rows, same_case | SAME_RUN, mark_winner);
  for_each_set(rows, same_case | SAME_FILE, mark_winner);
  for_each_set(rows, same_case | SAME_FILE, find_gains);
}
