#include "bench/cli/rows.h"

#include "harness/base/complain.h"
#include "harness/measure/monitor.h"
#include "harness/measure/provenance.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

csv_writer *rows_create(const char *path, const benchmark *benchmark) {
  const char *const parts[] = {benchmark->key_columns, "cache,status,time_us,time_lo_us,time_hi_us,samples",
                               benchmark->rate_column, benchmark->ratio_column,
                               "error,note",           benchmark->extra_columns,
                               PROVENANCE_COLUMNS};
  char header[2048] = "kernel";
  for (size_t i = 0, used = sizeof "kernel" - 1; i < sizeof parts / sizeof *parts && used < sizeof header;
       i++)
    if (parts[i])
      used += (size_t)snprintf(header + used, sizeof header - used, ",%s", parts[i]);
  return csv_create(path, header);
}

result result_in_mode(const result *whole, cache_mode mode) {
  result view = *whole;
  const timing *timing = &view.timings[mode];
  if (view.status != ROW_OK)
    return view;
  if (timing->us.samples == 0)
    result_fail(&view, ROW_SKIPPED, "%s timing is for the GPU's cache; the CPU is timed warm only",
                cache_mode_name(mode));
  else if (timing->us.samples < FEWEST_FOR_INTERVAL)
    result_remark(&view, "too slow for %d samples, so the interval is only their range", FEWEST_FOR_INTERVAL);
  if (*timing->remark)
    result_remark(&view, "%s", timing->remark);
  if (timing_is_disturbed(timing))
    result_remark(&view, "this time does not count: the card's clock fell to %d MHz, of its usual %d (%s)",
                  timing->clock_mhz, timing->rated_mhz, throttle_reason(timing->throttle_bits));
  else if (timing->throttled_samples > 0)
    result_remark(&view, "the card was throttled (%s)", throttle_reason(timing->throttle_bits));
  return view;
}

static void put_times(csv_writer *csv, const finished_case *done, const summary *us, cache_mode mode) {
  const benchmark *benchmark = done->benchmark;
  csv_put_real(csv, "time_us", us->median);
  csv_put_real(csv, "time_lo_us", us->low);
  csv_put_real(csv, "time_hi_us", us->high);
  csv_put_integer(csv, "samples", us->samples);
  if (benchmark->rate_column)
    csv_put_real(csv, benchmark->rate_column, done->info.work / (us->median * 1e3));
  const summary *baseline = baseline_time(benchmark, done->results, mode);
  if (benchmark->ratio_column && baseline)
    csv_put_real(csv, benchmark->ratio_column, baseline->median / us->median);
}

/* Only where a baseline declined this case; one that lacks the whole type goes without saying. */
static void explain_missing_ratio(const finished_case *done, result *view, cache_mode mode) {
  const benchmark *benchmark = done->benchmark;
  if (!result_has_time(view, mode) || !done->machine->has_gpu ||
      baseline_time(benchmark, done->results, mode))
    return;
  for (size_t i = benchmark->kernel_count; i-- > 0;)
    if (benchmark->kernels[i].baseline && done->results[i].status == ROW_SKIPPED &&
        strcmp(done->results[i].note, LACKS_TYPE) != 0) {
      result_remark(view, "no ratio, since %s was skipped: %s", benchmark->kernels[i].name,
                    done->results[i].note);
      return;
    }
}

static bool write_row(csv_writer *csv, const finished_case *done, size_t kernel, const result *result,
                      cache_mode mode, uint64_t seed) {
  const benchmark *benchmark = done->benchmark;
  const bool has_time = result_has_time(result, mode);
  csv_put_text(csv, "kernel", benchmark->kernels[kernel].name);
  csv_put_text(csv, "status", row_status_name(result->status));
  csv_put_text(csv, "note", result->note);
  if (result->status != ROW_SKIPPED)
    csv_put_real(csv, "error", result->error);
  if (has_time)
    put_times(csv, done, &result->timings[mode].us, mode);
  benchmark->put_cells(benchmark->context, done->index, result, mode, done->machine, csv);
  put_provenance(csv, done->machine, seed, has_time ? &result->timings[mode] : NULL);
  return csv_end_row(csv);
}

bool rows_write(csv_writer *csv, const finished_case *done, unsigned caches, uint64_t seed) {
  for (size_t i = 0; i < done->benchmark->kernel_count; i++) {
    if (caches == 0 && !write_row(csv, done, i, &done->results[i], CACHE_WARM, seed))
      return false;
    for (cache_mode mode = 0; mode < CACHE_MODE_COUNT; mode++) {
      if (!(caches & CACHE_BIT(mode)))
        continue;
      result view = result_in_mode(&done->results[i], mode);
      explain_missing_ratio(done, &view, mode);
      csv_put_text(csv, "cache", cache_mode_name(mode));
      if (!write_row(csv, done, i, &view, mode, seed))
        return false;
    }
  }
  return true;
}
