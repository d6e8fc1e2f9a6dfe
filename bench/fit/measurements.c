#include "bench/fit/measurements.h"

#include "harness/base/complain.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PROBLEM_COLUMNS "type,m,n,k,trans,beta,times_us"
#define CARD_COLUMNS                                                                                         \
  "arch,code_arch,sm_count,threads_per_sm,shared_per_block,shared_per_sm,l2_bytes,clock_ghz,memory_gb_per_s"

gemmlab_problem measured_form(const shape *named, gemmlab_type type) {
  shape plain = *named;
  plain.features = (features){.scaling = named->features.scaling};
  if (type == GEMMLAB_I8 && plain.features.scaling)
    plain.features.out_type = GEMMLAB_OUT_BF16;
  return shape_problem(&plain, type);
}

csv_writer *measurements_create(const char *path) {
  return csv_create(path, PROBLEM_COLUMNS ",gpu," CARD_COLUMNS ",scaling");
}

void measurements_put_card(csv_writer *csv, const char *gpu, const gemmlab_card *card) {
  csv_put_text(csv, "gpu", gpu);
  csv_put_integer(csv, "arch", card->arch);
  csv_put_integer(csv, "code_arch", card->code_arch);
  csv_put_integer(csv, "sm_count", card->sm_count);
  csv_put_integer(csv, "threads_per_sm", card->threads_per_sm);
  csv_put_integer(csv, "shared_per_block", (int64_t)card->shared_per_block);
  csv_put_integer(csv, "shared_per_sm", (int64_t)card->shared_per_sm);
  csv_put_integer(csv, "l2_bytes", (int64_t)card->l2_bytes);
  csv_put_real(csv, "clock_ghz", card->clock_ghz);
  csv_put_real(csv, "memory_gb_per_s", card->memory_gb_per_s);
}

/* "small 0=1.21 3=1.4 wgmma 2=3.05": a strategy, and then the times of its variants. */
static char *times_cell(const measured_problem *measured) {
  char *text = NULL;
  size_t length;
  FILE *cell = must_have(open_memstream(&text, &length));
  const char *gap = "";
  for (size_t i = 0; gemmlab_strategy_at(i); i++) {
    bool named = false;
    for (const measured_variant *at = measured->variants; at < measured->variants + measured->count; at++) {
      if (at->strategy != gemmlab_strategy_at(i))
        continue;
      if (!named)
        fprintf(cell, "%s%s", gap, at->strategy->name);
      fprintf(cell, " %d=%.*g", at->variant, at->us >= 2 && at->us < 1000 ? 3 : 4, at->us);
      named = true;
      gap = " ";
    }
  }
  fclose(cell);
  return must_have(text);
}

bool measurements_write_row(csv_writer *csv, const measured_problem *measured) {
  const gemmlab_problem *problem = &measured->problem;
  csv_put_text(csv, "type", gemmlab_type_name(problem->type));
  csv_put_integer(csv, "m", problem->m);
  csv_put_integer(csv, "n", problem->n);
  csv_put_integer(csv, "k", problem->k);
  csv_put_text(csv, "trans", shape_trans(&(shape){.trans_a = problem->trans_a, .trans_b = problem->trans_b}));
  csv_put_real(csv, "beta", problem->beta);
  csv_put_text(csv, "scaling", scaling_name(problem->scaling));
  char *times = times_cell(measured);
  csv_put_text(csv, "times_us", times);
  free(times);
  return csv_end_row(csv);
}

static bool read_card_in(const csv_table *table, size_t row, gemmlab_card *card) {
  static const char *const names[] = {
      "arch", "code_arch", "sm_count", "threads_per_sm", "shared_per_block", "shared_per_sm", "l2_bytes"};
  int64_t whole[sizeof names / sizeof *names];
  for (size_t i = 0; i < sizeof names / sizeof *names; i++)
    if (!csv_integer(table, row, csv_column(table, names[i]), 1, INT32_MAX, &whole[i]))
      return false;
  *card = (gemmlab_card){.arch = (int)whole[0],
                         .code_arch = (int)whole[1],
                         .sm_count = (int)whole[2],
                         .threads_per_sm = (int)whole[3],
                         .shared_per_block = (size_t)whole[4],
                         .shared_per_sm = (size_t)whole[5],
                         .l2_bytes = (size_t)whole[6]};
  return csv_real(table, row, csv_column(table, "clock_ghz"), &card->clock_ghz) &&
         csv_real(table, row, csv_column(table, "memory_gb_per_s"), &card->memory_gb_per_s);
}

static bool same_card(const gemmlab_card *a, const gemmlab_card *b) {
  return a->arch == b->arch && a->code_arch == b->code_arch && a->sm_count == b->sm_count &&
         a->threads_per_sm == b->threads_per_sm && a->shared_per_block == b->shared_per_block &&
         a->shared_per_sm == b->shared_per_sm && a->l2_bytes == b->l2_bytes && a->clock_ghz == b->clock_ghz &&
         a->memory_gb_per_s == b->memory_gb_per_s;
}

/* `calibrate` names the card in its first row alone. Sorting moves that row, and joining files repeats it;
 * after both, nothing tells which of two cards a row is from. */
static bool read_card(const csv_table *table, const char *path, gemmlab_card *card) {
  const int column = csv_column(table, "arch");
  for (size_t row = 0; row < csv_row_count(table); row++) {
    gemmlab_card named;
    if (!*csv_text(table, row, column))
      continue;
    if (!read_card_in(table, row, &named))
      return false;
    if (card->arch && !same_card(card, &named))
      return csv_reject(
          table, row, csv_column(table, "code_arch"),
          "this row's card or build differs from an earlier row's; keep each in a file of its own");
    *card = named;
  }
  return card->arch ||
         complain("%s: no row describes the card, as the first that 'calibrate' writes does", path);
}

static bool read_problem(const csv_table *table, size_t row, gemmlab_problem *problem) {
  const int column = csv_column(table, "type");
  gemmlab_type type = 0;
  while (gemmlab_type_name(type) && strcasecmp(gemmlab_type_name(type), csv_text(table, row, column)) != 0)
    type++;
  if (!gemmlab_type_name(type))
    return csv_reject(table, row, column, "that is no type");
  shape shape = {0};
  if (!shape_from_row(table, row, &shape))
    return false;
  *problem = measured_form(&shape, type);
  return csv_real(table, row, csv_column(table, "beta"), &problem->beta);
}

/* In lower case, with no blanks but spaces. The caller frees it. */
static char *plain_words(const char *cell) {
  char *text = formatted("%s", cell);
  for (char *at = text; *at; at++) {
    if (strncmp(at, "\u00a0", 2) == 0)
      at[0] = at[1] = ' ';
    *at = (char)(isspace((unsigned char)*at) ? ' ' : tolower((unsigned char)*at));
  }
  return text;
}

/* Adds the variants that this build does not take to `stale`. */
static bool read_times(const csv_table *table, size_t row, measured_problem *measured, size_t *stale) {
  const int column = csv_column(table, "times_us");
  char *text = plain_words(csv_text(table, row, column)), *rest = text;
  const gemmlab_strategy *strategy = NULL;
  bool valid = !*text || strchr(text, '=');
  for (char *word; valid && (word = strtok_r(NULL, " ", &rest));) {
    char *end;
    const long variant = strtol(word, &end, 10);
    if (*end != '=') {
      strategy = gemmlab_strategy_find(word);
      continue;
    }
    const double us = strtod(end + 1, &end);
    valid = !*end && measured->count < GEMMLAB_MOST_CHOICES && variant >= 0 &&
            variant < GEMMLAB_MOST_CHOICES && us > 0 && isfinite(us);
    if (!valid || !strategy || !strategy->estimate ||
        gemmlab_choose(strategy, (int)variant, &measured->problem, &measured->card).refusal) {
      ++*stale;
      continue;
    }
    measured->variants = with_room(measured->variants, measured->count, sizeof *measured->variants);
    measured->variants[measured->count++] = (measured_variant){strategy, (int)variant, us};
  }
  free(text);
  return valid || csv_reject(table, row, column, "a time is written as VARIANT=MICROSECONDS");
}

bool measurements_read(const char *path, measurements *read) {
  const size_t before = read->count;
  gemmlab_card card = {0};
  csv_table *table = csv_read(path, PROBLEM_COLUMNS "," CARD_COLUMNS);
  bool valid = table && (csv_row_count(table) == 0 || read_card(table, path, &card));
  size_t stale = 0;
  for (size_t row = 0; valid && row < csv_row_count(table); row++) {
    measured_problem measured = {.card = card};
    valid = read_problem(table, row, &measured.problem) && read_times(table, row, &measured, &stale);
    if (measured.count == 0)
      continue;
    read->problems = with_room(read->problems, read->count, sizeof measured);
    read->problems[read->count++] = measured;
  }
  csv_free(table);
  if (valid && stale > 0)
    complain(
        "%s: %zu times are of variants that this build does not have; measure again after a change of kernels",
        path, stale);
  return valid && (read->count > before || complain("%s holds no time that this build can use", path));
}

void measurements_free(measurements *read) {
  for (size_t i = 0; i < read->count; i++)
    free(read->problems[i].variants);
  free(read->problems);
}

double fastest_us(const measured_problem *measured) {
  double us = INFINITY;
  for (size_t i = 0; i < measured->count; i++)
    us = fmin(us, measured->variants[i].us);
  return us;
}
