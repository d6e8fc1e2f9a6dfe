#include "bench/run/verdict.h"

#include "bench/cli/label.h"
#include "bench/cli/table.h"
#include "common/problem.h"
#include "core/best.h"
#include "harness/base/text.h"
#include "harness/check/explain.h"
#include "harness/plugin/plugin.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { WORST_SHOWN = 5, LEAST_SHAPE_WIDTH = 22, CALLS_WIDTH = 7 };

/* One kernel on one shape, in one mode. */
typedef struct entry {
  const shape *shape;
  label label;
  input_class inputs;
  row_status status;
  char *refusal;
  char *tf32_advice;    /* the sentence of its note, if it failed for that */
  summary us, baseline; /* with no samples where there is no time */
  limit limit;
  double bits;
  int sum_bits; /* 0 where it is not measured */
  bool is_exact;
  int low_mhz, rated_mhz; /* 0 unless the clock was too low for its time, or a baseline's, to count */
} entry;

/* One kernel in one type and mode. */
typedef struct record {
  entry *entries;
  size_t count;
  int shape_width;
} record;

typedef record kernel_records[GEMMLAB_TYPE_END][CACHE_MODE_COUNT];

typedef struct verdict {
  const sweep *sweep;
  const benchmark *benchmark;
  unsigned caches;
  bool has_files;
  features scales;         /* of the last case that has any */
  kernel_records *records; /* for each kernel */
} verdict;

static bool is_judged(const verdict *verdict, const kernel *kernel) {
  return verdict->has_files ? kernel->foreign : kernel->strategy == &gemmlab_strategy_best;
}

static void note_low_clock(entry *entry, const result *result, cache_mode mode) {
  const timing *timing = &result->timings[mode];
  if (result_has_time(result, mode) && timing_is_disturbed(timing) &&
      (entry->low_mhz == 0 || timing->clock_mhz < entry->low_mhz)) {
    entry->low_mhz = timing->clock_mhz;
    entry->rated_mhz = timing->rated_mhz;
  }
}

static entry entry_of(const verdict *verdict, size_t index, const result *results, size_t kernel,
                      cache_mode mode, const machine *machine) {
  const result *result = &results[kernel];
  const gemmlab_problem problem = sweep_problem(verdict->sweep, index);
  entry entry = {.shape = sweep_shape(verdict->sweep, index),
                 .label = problem_label(&problem),
                 .inputs = sweep_inputs(verdict->sweep, index),
                 .status = result->status};
  if (result->status == ROW_SKIPPED)
    entry.refusal = formatted("%s", result->note);
  const char *advice = strstr(result->note, TF32_AS_F32), *end = advice ? strstr(advice, ". ") : NULL;
  if (end)
    entry.tf32_advice = formatted("%.*s", (int)(end - advice), advice);
  if (!result_has_time(result, mode))
    return entry;
  const summary *baseline = baseline_time(verdict->benchmark, results, mode);
  entry.us = result->timings[mode].us;
  entry.baseline = baseline ? *baseline : (summary){0};
  entry.bits = result->metrics.bits;
  entry.sum_bits = result->metrics.sum_bits;
  entry.is_exact = gemmlab_c_type(&problem) == GEMMLAB_I32;
  for (size_t i = 0; i < verdict->benchmark->kernel_count; i++)
    if (i == kernel || verdict->benchmark->kernels[i].baseline)
      note_low_clock(&entry, &results[i], mode);
  if (!verdict->benchmark->kernels[kernel].on_host)
    entry.limit = sweep_limit(verdict->sweep, index, result, mode, &machine->card);
  return entry;
}

static void take_case(void *context, size_t index, const result *results, const machine *machine) {
  verdict *verdict = context;
  const gemmlab_type type = sweep_type(verdict->sweep, index);
  if (sweep_scales(verdict->sweep, index).scaling)
    verdict->scales = sweep_scales(verdict->sweep, index);
  for (size_t i = 0; i < verdict->benchmark->kernel_count; i++) {
    const kernel *kernel = &verdict->benchmark->kernels[i];
    if (!is_judged(verdict, kernel) || !(kernel_types(kernel) & GEMMLAB_TYPE_BIT(type)) || !machine->has_gpu)
      continue;
    for (cache_mode mode = 0; mode < CACHE_MODE_COUNT; mode++) {
      if (!(verdict->caches & CACHE_BIT(mode)))
        continue;
      record *record = &verdict->records[i][type][mode];
      record->entries = with_room(record->entries, record->count, sizeof *record->entries);
      record->entries[record->count++] = entry_of(verdict, index, results, i, mode, machine);
    }
  }
}

static void print_ratio(FILE *stream, const summary *baseline, const summary *us, bool counts) {
  const ratio speed = speed_ratio(baseline, us);
  fprintf(stream, "%8s [%#.3g, %#.3g] %-12s", ratio_text(speed.value).text, speed.low, speed.high,
          counts ? standing_name(standing_of(speed)) : "disturbed");
}

static void print_entry(FILE *stream, const entry *entry, int shape_width) {
  fprintf(stream, "  %-*s%*" PRId64, shape_width, entry->label.text, CALLS_WIDTH, entry->shape->calls);
  if (entry->refusal)
    fprintf(stream, "   refused: %s", entry->refusal);
  else if (entry->status != ROW_OK)
    fprintf(stream, "   %s", row_status_name(entry->status));
  if (entry->us.samples > 0)
    fprintf(stream, "%10s", time_text(entry->us.median).text);
  if (entry->baseline.samples > 0)
    print_ratio(stream, &entry->baseline, &entry->us, entry->low_mhz == 0);
  if (entry->limit.bound)
    fprintf(stream, "%5.1f%% of the %s limit", 100 * entry->limit.share, entry->limit.bound);
  if (entry->inputs != INPUTS_UNIFORM)
    fprintf(stream, "  %s", input_class_name(entry->inputs));
  if (entry->shape->name) {
    fputs("  ", stream);
    write_text(stream, TEXT_PLAIN, entry->shape->name);
  }
  fputc('\n', stream);
}

/* Sums over a record's shapes; the times are weighted by calls. */
typedef struct totals {
  summary us, compared_us, baseline;
  double least_us, log_ratios, bits;
  int sum_bits;
  size_t timed, exact, compared, refused, failed;
  const char *tf32_advice;
  const entry *lowest_clock; /* NULL if the card was not disturbed */
} totals;

static void add_weighted(summary *sum, const summary *part, double weight) {
  sum->median += weight * part->median;
  sum->low += weight * part->low;
  sum->high += weight * part->high;
}

static totals totals_of(const record *record) {
  totals totals = {.bits = INFINITY};
  for (size_t i = 0; i < record->count; i++) {
    const entry *entry = &record->entries[i];
    const double calls = (double)entry->shape->calls;
    totals.refused += entry->status == ROW_SKIPPED;
    totals.failed += entry->status > ROW_SKIPPED;
    if (entry->tf32_advice)
      totals.tf32_advice = entry->tf32_advice;
    if (entry->us.samples == 0)
      continue;
    totals.timed++;
    if (entry->low_mhz > 0 && (!totals.lowest_clock || entry->low_mhz < totals.lowest_clock->low_mhz))
      totals.lowest_clock = entry;
    totals.bits = fmin(totals.bits, entry->bits);
    totals.exact += entry->is_exact;
    if (entry->sum_bits && (!totals.sum_bits || entry->sum_bits < totals.sum_bits))
      totals.sum_bits = entry->sum_bits;
    totals.least_us += calls * entry->limit.share * entry->us.median;
    add_weighted(&totals.us, &entry->us, calls);
    if (entry->baseline.samples == 0)
      continue;
    totals.compared++;
    totals.log_ratios += log(entry->baseline.median / entry->us.median);
    add_weighted(&totals.compared_us, &entry->us, calls);
    add_weighted(&totals.baseline, &entry->baseline, calls);
  }
  return totals;
}

static double ratio_of(const entry *entry) {
  return entry->baseline.samples > 0 ? entry->baseline.median / entry->us.median : INFINITY;
}

static int worst_first(const void *left, const void *right) {
  const double a = ratio_of(left), b = ratio_of(right);
  return (a > b) - (a < b);
}

/* Reorders the record. */
static void print_worst(FILE *stream, record *record) {
  qsort(record->entries, record->count, sizeof *record->entries, worst_first);
  fputs("  worst:", stream);
  for (size_t i = 0; i < WORST_SHOWN; i++) {
    const entry *entry = &record->entries[i];
    fprintf(stream, "%s %s at %s", i ? "," : "", ratio_text(ratio_of(entry)).text, entry->label.text);
    if (entry->inputs != INPUTS_UNIFORM)
      fprintf(stream, " %s", input_class_name(entry->inputs));
  }
  fputc('\n', stream);
}

static void print_sum_bits(FILE *stream, int bits) {
  if (bits == 0)
    fprintf(stream, "  sums: their bits are measured only where K is %d or more, and N %d\n",
            SUM_PROBE_LEAST_K, SUM_PROBE_COLUMNS);
  else if (bits == FLT_MANT_DIG)
    fprintf(stream, "  sums: keep %d bits, so they join an f32 total\n", bits);
  else
    fprintf(
        stream,
        "  sums: keep %d bits, as if summed in the tensor core alone. That is faster and less accurate than\n"
        "  cuBLAS here, whose f32 total keeps %d.\n",
        bits, FLT_MANT_DIG);
}

static void print_totals(FILE *stream, record *record, gemmlab_type type) {
  const totals totals = totals_of(record);
  if (totals.timed > 0) {
    fprintf(stream, "  %-*s%10s", record->shape_width + CALLS_WIDTH, "all, weighted by calls",
            time_text(totals.us.median).text);
    if (totals.compared > 0)
      print_ratio(stream, &totals.baseline, &totals.compared_us, !totals.lowest_clock);
    fprintf(stream, "%5.1f%% of the card's limits\n", 100 * totals.least_us / totals.us.median);
  }
  if (totals.lowest_clock)
    fprintf(stream, "  These figures DO NOT COUNT: the card's clock fell to %d MHz, of its usual %d.\n",
            totals.lowest_clock->low_mhz, totals.lowest_clock->rated_mhz);
  if (totals.compared > 1)
    fprintf(stream, "  geometric mean: %s\n",
            ratio_text(exp(totals.log_ratios / (double)totals.compared)).text);
  if (totals.compared > WORST_SHOWN)
    print_worst(stream, record);
  if (totals.timed > 0 && totals.exact == totals.timed)
    fputs("  precision: exact\n", stream);
  else if (totals.timed > 0)
    fprintf(stream, "  precision: %.1f bits at worst\n", totals.bits);
  if (totals.timed > 0 && type == GEMMLAB_E4M3)
    print_sum_bits(stream, totals.sum_bits);
  if (totals.refused > 0)
    fprintf(stream, "  It refused %zu of %zu shapes, which the totals leave out.\n", totals.refused,
            record->count);
  if (totals.failed > 0)
    fprintf(stream, "  It FAILED on %zu of %zu shapes; the reasons are above.\n", totals.failed,
            record->count);
  if (totals.tf32_advice)
    fprintf(stream, "  It seems to use %s.\n", totals.tf32_advice);
}

static void print_record(FILE *stream, const char *name, record *record, gemmlab_type type, cache_mode mode) {
  record->shape_width = LEAST_SHAPE_WIDTH;
  for (size_t i = 0; i < record->count; i++)
    record->shape_width = (int)fmax(record->shape_width, (double)strlen(record->entries[i].label.text));
  fprintf(stream, "\nVerdict on %s: %s, %s\n  %-*s%*s%10s%s\n", name, gemmlab_type_name(type),
          cache_mode_name(mode), record->shape_width, "shape", CALLS_WIDTH, "calls", "time",
          totals_of(record).compared > 0 ? "   against cuBLAS [interval]" : "");
  for (size_t i = 0; i < record->count; i++)
    print_entry(stream, &record->entries[i], record->shape_width);
  print_totals(stream, record, type);
}

static void print_untried(FILE *stream, const plugin *plugin, features scales) {
  fprintf(
      stream,
      "\nBeyond the inputs and shapes above, this run did not try %s on NaN and Inf, huge or tiny values, "
      "padded rows or most edge shapes. This does:\n  gemmlab check %s",
      plugin->name, plugin->selector);
  const unsigned named = plugin->request.entry.name ? plugin->request.types & plugin->offer.types : 0;
  for (gemmlab_type type = 0; type < GEMMLAB_TYPE_END; type++)
    if (named & GEMMLAB_TYPE_BIT(type))
      fprintf(stream, " --types %s", gemmlab_type_name(type));
  fprintf(stream, "%s\n", features_options(scales).text);
}

static void print_verdict(void *context, FILE *stream) {
  const verdict *verdict = context;
  for (size_t i = 0; i < verdict->benchmark->kernel_count; i++) {
    const kernel *kernel = &verdict->benchmark->kernels[i];
    if (kernel->plugin)
      print_resources(stream, kernel->plugin);
    for (gemmlab_type type = 0; type < GEMMLAB_TYPE_END; type++)
      for (cache_mode mode = 0; mode < CACHE_MODE_COUNT; mode++)
        if (verdict->records[i][type][mode].count > 0)
          print_record(stream, kernel->name, &verdict->records[i][type][mode], type, mode);
    if (kernel->plugin)
      print_untried(stream, kernel->plugin, verdict->scales);
  }
}

observer verdict_create(const sweep *sweep, const benchmark *benchmark, unsigned caches) {
  verdict *made = must_have(malloc(sizeof *made));
  *made = (verdict){.sweep = sweep,
                    .benchmark = benchmark,
                    .caches = caches,
                    .records = must_have(calloc(benchmark->kernel_count, sizeof *made->records))};
  for (size_t i = 0; i < benchmark->kernel_count; i++)
    made->has_files |= benchmark->kernels[i].foreign;
  return (observer){.context = made, .case_done = take_case, .finish = print_verdict};
}

static void free_record(record *record) {
  for (size_t i = 0; i < record->count; i++) {
    free(record->entries[i].refusal);
    free(record->entries[i].tf32_advice);
  }
  free(record->entries);
}

void verdict_destroy(observer *observer) {
  verdict *verdict = observer->context;
  for (size_t i = 0; i < verdict->benchmark->kernel_count; i++)
    for (gemmlab_type type = 0; type < GEMMLAB_TYPE_END; type++)
      for (cache_mode mode = 0; mode < CACHE_MODE_COUNT; mode++)
        free_record(&verdict->records[i][type][mode]);
  free(verdict->records);
  free(verdict);
}
