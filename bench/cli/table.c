#include "bench/cli/table.h"

#include "bench/cli/notes.h"
#include "bench/cli/summary.h"
#include "bench/cli/workload.h"
#include "harness/base/complain.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MODE_WIDTH = 40, ERROR_WIDTH = 10, MOST_LINES_UNASKED = 120, MOST_WINNERS = 16 };

struct table {
  screen screen;
  const benchmark *benchmark;
  unsigned caches, columns; /* the modes that were asked for, and those that can have times */
  int name_width;
  bool details;      /* asked for */
  bool shows_blocks; /* of every kernel in a case */
  bool is_workload;  /* a list of shapes */
  notes notes;
  digest_list cases;
  size_t times, disturbed_times;
  timing slowest_clock; /* of the disturbed ones */
};

static void choose_layout(table *table) {
  const benchmark *benchmark = table->benchmark;
  size_t lines = 0;
  for (size_t index = 0; index < benchmark->case_count && lines <= MOST_LINES_UNASKED; index++) {
    const case_info info = benchmark->describe(benchmark->context, index);
    lines += info.probe ? 0 : benchmark->kernel_count + 3;
    table->is_workload |= info.calls > 0;
  }
  table->shows_blocks = table->details || (!table->is_workload && lines <= MOST_LINES_UNASKED);
  for (size_t i = 0; i < benchmark->kernel_count; i++)
    table->name_width = (int)fmax(table->name_width, (double)strlen(benchmark->kernels[i].name));
}

table *table_create(const screen *screen, const benchmark *benchmark, const machine *machine, unsigned caches,
                    bool details) {
  table *table = must_have(calloc(1, sizeof *table));
  *table = (struct table){.screen = *screen,
                          .benchmark = benchmark,
                          .caches = caches,
                          .columns = caches,
                          .name_width = 8,
                          .details = details};
  if (!machine->has_gpu && caches & CACHE_BIT(CACHE_WARM))
    table->columns = CACHE_BIT(CACHE_WARM);
  choose_layout(table);
  if (machine->has_gpu)
    fprintf(screen->stream, "%s, driver %s, CUDA %s, cuBLAS %s\n", machine->device, machine->driver,
            machine->cuda, machine->cublas);
  else
    fprintf(screen->stream, "%s. No GPU: %s.\n", machine->device, machine->why_no_gpu);
  return table;
}

/* ---- One case, with every kernel ---- */

static void print_heading(const table *table, unsigned modes) {
  const benchmark *benchmark = table->benchmark;
  fprintf(table->screen.stream, "  %-*s", table->name_width, "kernel");
  char versus[32];
  snprintf(versus, sizeof versus, "vs %s", benchmark->baseline_name ? benchmark->baseline_name : "");
  for (cache_mode mode = 0; mode < CACHE_MODE_COUNT; mode++)
    if (modes & CACHE_BIT(mode))
      fprintf(table->screen.stream, "%9s time%6s%10s%10s", cache_mode_name(mode), "+-",
              benchmark->rate_heading ? benchmark->rate_heading : "", benchmark->baseline_name ? versus : "");
  fprintf(table->screen.stream, "%*s\n", ERROR_WIDTH, "error");
}

static void print_time(const table *table, const finished_case *done, const result *result, cache_mode mode) {
  if (!result_has_time(result, mode)) {
    fprintf(table->screen.stream, "%*s", MODE_WIDTH, "");
    return;
  }
  const timing *timing = &result->timings[mode];
  const summary *us = &timing->us, *baseline = baseline_time(table->benchmark, done->results, mode);
  fprintf(table->screen.stream, "%13s%c%5.1f%%%10s%10s", time_text(us->median).text,
          timing_is_disturbed(timing) ? '!' : ' ', 50 * (us->high - us->low) / us->median,
          number_text(table->benchmark->rate_heading ? done->info.work / (us->median * 1e3) : NAN).text,
          ratio_text(baseline ? baseline->median / us->median : NAN).text);
}

static void print_line(const table *table, const finished_case *done, size_t kernel, unsigned modes) {
  const benchmark *benchmark = table->benchmark;
  const result *result = &done->results[kernel];
  FILE *stream = table->screen.stream;
  fprintf(stream, "  %-*s", table->name_width, benchmark->kernels[kernel].name);
  if (result_is_fault(result)) {
    fprintf(stream, "%13s\n", row_status_name(result->status));
    return;
  }
  for (cache_mode mode = 0; mode < CACHE_MODE_COUNT; mode++)
    if (modes & CACHE_BIT(mode))
      print_time(table, done, result, mode);
  if (isfinite(result->error))
    fprintf(stream, "%*.2g", ERROR_WIDTH, result->error);
  char remark[256] = "";
  if (benchmark->annotate)
    benchmark->annotate(benchmark->context, done->index, result, done->machine, remark, sizeof remark);
  fprintf(stream, "  %s\n", remark);
}

static bool has_line(const table *table, const result *result, unsigned modes) {
  bool has_time = table->caches == 0;
  for (cache_mode mode = 0; mode < CACHE_MODE_COUNT; mode++)
    has_time |= modes & CACHE_BIT(mode) && result_has_time(result, mode);
  return result_is_fault(result) || (result->status == ROW_OK && has_time);
}

/* Cache modes stand side by side where they fit, and else one under the other. */
static void print_block(const table *table, const finished_case *done) {
  const bool all_fit =
      2 + table->name_width + __builtin_popcount(table->columns) * MODE_WIDTH + ERROR_WIDTH <=
      table->screen.width;
  bool has_title = false;
  unsigned left = table->columns;
  do {
    const unsigned modes = all_fit ? left : left & -left;
    left -= modes;
    for (size_t i = 0, printed = 0; i < table->benchmark->kernel_count; i++) {
      if (!has_line(table, &done->results[i], modes))
        continue;
      if (!has_title)
        fprintf(table->screen.stream, "\n%s %s\n", done->info.group, done->info.label);
      has_title = true;
      if (printed++ == 0)
        print_heading(table, modes);
      print_line(table, done, i, modes);
    }
  } while (left);
}

/* ---- The run ---- */

static void count_disturbed(table *table, const timing *timing) {
  table->times++;
  if (timing_is_disturbed(timing) &&
      (table->disturbed_times++ == 0 || timing->clock_mhz < table->slowest_clock.clock_mhz))
    table->slowest_clock = *timing;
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
      if (result_has_time(whole, mode))
        count_disturbed(table, &whole->timings[mode]);
    }
}

void table_add(table *table, const finished_case *done) {
  digest_list *cases = &table->cases;
  cases->items = with_room(cases->items, cases->count, sizeof *cases->items);
  cases->items[cases->count++] = digest_of(done);
  for (size_t i = 0; i < table->benchmark->kernel_count; i++)
    collect_notes(table, done, i);
  if (table->shows_blocks) {
    print_block(table, done);
  } else if (!table->is_workload) {
    if (cases->count == 1)
      fputs("\nWinners (--details shows every kernel)\n", table->screen.stream);
    print_winners_line(&table->screen, &cases->items[cases->count - 1], table->name_width);
  }
}

static void print_summary(const table *table) {
  if (table->is_workload) {
    print_workloads(&table->screen, table->benchmark, &table->cases, table->details);
  } else if (!table->shows_blocks || table->cases.count > MOST_WINNERS) {
    print_group_summary(&table->screen, table->benchmark, &table->cases);
  } else if (table->times > 0) {
    fputs("\nWinners\n", table->screen.stream);
    for (size_t i = 0; i < table->cases.count; i++)
      print_winners_line(&table->screen, &table->cases.items[i], table->name_width);
  }
}

void table_finish(table *table) {
  if (table->shows_blocks || table->times == 0)
    notes_print(&table->notes, table->screen.stream);
  else
    notes_print_briefly(&table->notes, table->screen.stream);
  print_summary(table);
  if (table->disturbed_times > 0)
    fprintf(
        table->screen.stream,
        "\nTHESE FIGURES DO NOT COUNT: during %zu of the %zu timings the card's clock fell as low as %d MHz, of its usual %d. "
        "Let the card cool, or stop what else uses it, and measure again.\n",
        table->disturbed_times, table->times, table->slowest_clock.clock_mhz, table->slowest_clock.rated_mhz);
  notes_free(&table->notes);
  free(table->cases.items);
  free(table);
}
