#include "bench/cli/table.h"

#include "bench/cli/notes.h"
#include "harness/base/complain.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MODE_WIDTH = 40 };

struct table {
  FILE *stream;
  const benchmark *benchmark;
  unsigned caches, columns; /* the modes that were asked for, and those that can have times */
  int name_width;
  notes notes;
  FILE *winners;
  char *winners_text;
  size_t winners_size;
};

static int decimals_for_three_digits(double value) { return value < 9.995 ? 2 : value < 99.95 ? 1 : 0; }

short_text time_text(double us) {
  static const char *const units[] = {"us", "ms", "s"};
  size_t unit = 0;
  for (; unit < 2 && us >= 999.5; unit++)
    us /= 1e3;
  short_text made;
  snprintf(made.text, sizeof made.text, "%.*f %s", decimals_for_three_digits(us), us, units[unit]);
  return made;
}

short_text ratio_text(double ratio) {
  short_text made;
  snprintf(made.text, sizeof made.text, ratio < 0.1 ? "%.2gx" : "%.2fx", ratio);
  return made;
}

table *table_create(FILE *stream, const benchmark *benchmark, const machine *machine, unsigned caches) {
  table *table = must_have(calloc(1, sizeof *table));
  *table = (struct table){
      .stream = stream, .benchmark = benchmark, .caches = caches, .columns = caches, .name_width = 8};
  if (!machine->has_gpu && caches & CACHE_BIT(CACHE_WARM))
    table->columns = CACHE_BIT(CACHE_WARM);
  table->winners = must_have(open_memstream(&table->winners_text, &table->winners_size));
  for (size_t i = 0; i < benchmark->kernel_count; i++)
    table->name_width = (int)fmax(table->name_width, (double)strlen(benchmark->kernels[i].name));
  if (machine->has_gpu)
    fprintf(stream, "%s, driver %s, CUDA %s, cuBLAS %s\n", machine->device, machine->driver, machine->cuda,
            machine->cublas);
  else
    fprintf(stream, "%s. No GPU: %s.\n", machine->device, machine->why_no_gpu);
  return table;
}

static void print_heading(const table *table, const case_info *info) {
  const benchmark *benchmark = table->benchmark;
  fprintf(table->stream, "\n%s %s\n  %-*s", info->group, info->label, table->name_width, "kernel");
  char versus[32];
  snprintf(versus, sizeof versus, "vs %s", benchmark->baseline_name ? benchmark->baseline_name : "");
  for (cache_mode mode = 0; mode < CACHE_MODE_COUNT; mode++)
    if (table->columns & CACHE_BIT(mode))
      fprintf(table->stream, "%7s time%7s%11s%10s", cache_mode_name(mode), "+-",
              benchmark->rate_heading ? benchmark->rate_heading : "", benchmark->baseline_name ? versus : "");
  fprintf(table->stream, "%10s\n", "error");
}

static void print_time(const table *table, const finished_case *done, const result *result, cache_mode mode) {
  if (!result_has_time(result, mode)) {
    fprintf(table->stream, "%*s", MODE_WIDTH, "");
    return;
  }
  const summary *us = &result->timings[mode].us,
                *baseline = baseline_time(table->benchmark, done->results, mode);
  const double rate = done->info.work / (us->median * 1e3);
  char rate_text[24] = "";
  if (table->benchmark->rate_heading)
    snprintf(rate_text, sizeof rate_text, "%.*f", decimals_for_three_digits(rate), rate);
  fprintf(table->stream, "%12s%6.1f%%%11s%10s", time_text(us->median).text,
          50 * (us->high - us->low) / us->median, rate_text,
          baseline ? ratio_text(baseline->median / us->median).text : "");
}

static void print_line(const table *table, const finished_case *done, size_t kernel) {
  const benchmark *benchmark = table->benchmark;
  const result *result = &done->results[kernel];
  fprintf(table->stream, "  %-*s", table->name_width, benchmark->kernels[kernel].name);
  if (result_is_fault(result)) {
    fprintf(table->stream, "%12s\n", row_status_name(result->status));
    return;
  }
  for (cache_mode mode = 0; mode < CACHE_MODE_COUNT; mode++)
    if (table->columns & CACHE_BIT(mode))
      print_time(table, done, result, mode);
  if (isfinite(result->error))
    fprintf(table->stream, "%10.2g", result->error);
  char remark[256] = "";
  if (benchmark->annotate)
    benchmark->annotate(benchmark->context, done->index, result, done->machine, remark, sizeof remark);
  fprintf(table->stream, "%s%s\n", *remark ? "  " : "", remark);
}

static void record_winner(table *table, const finished_case *done, cache_mode mode) {
  const summary *fastest = NULL, *baseline = baseline_time(table->benchmark, done->results, mode);
  const char *name = NULL;
  for (size_t i = 0; i < table->benchmark->kernel_count; i++) {
    const summary *us = &done->results[i].timings[mode].us;
    if (result_has_time(&done->results[i], mode) && (!fastest || us->median < fastest->median)) {
      fastest = us;
      name = table->benchmark->kernels[i].name;
    }
  }
  if (fastest)
    fprintf(table->winners, "   %s: %-*s%9s", cache_mode_name(mode), table->name_width, name,
            time_text(fastest->median).text);
  if (fastest && baseline)
    fprintf(table->winners, "%8s", ratio_text(baseline->median / fastest->median).text);
}

static void collect_notes(table *table, const finished_case *done, size_t kernel) {
  const result *whole = &done->results[kernel];
  const char *name = table->benchmark->kernels[kernel].name;
  if (whole->status != ROW_OK || table->caches == 0) {
    notes_add(&table->notes, name, &done->info, whole);
    return;
  }
  for (cache_mode mode = 0; mode < CACHE_MODE_COUNT; mode++)
    if (table->caches & CACHE_BIT(mode)) {
      const result view = result_in_mode(whole, mode);
      notes_add(&table->notes, name, &done->info, &view);
    }
}

void table_add(table *table, const finished_case *done) {
  bool any_line = false, any_time = false;
  for (size_t i = 0; i < table->benchmark->kernel_count; i++) {
    const result *result = &done->results[i];
    collect_notes(table, done, i);
    const bool has_time = result_has_time(result, CACHE_WARM) || result_has_time(result, CACHE_COLD);
    if (result->status == ROW_SKIPPED || (result->status == ROW_OK && table->caches != 0 && !has_time))
      continue;
    if (!any_line)
      print_heading(table, &done->info);
    print_line(table, done, i);
    any_line = true;
    any_time |= has_time;
  }
  if (!any_time)
    return;
  fprintf(table->winners, "  %-5s %-18s", done->info.group, done->info.label);
  for (cache_mode mode = 0; mode < CACHE_MODE_COUNT; mode++)
    record_winner(table, done, mode);
  fputc('\n', table->winners);
}

void table_finish(table *table) {
  notes_print(&table->notes, table->stream);
  notes_free(&table->notes);
  fclose(table->winners);
  if (table->winners_size > 0)
    fprintf(table->stream, "\nWinners\n%s", table->winners_text);
  free(table->winners_text);
  free(table);
}
