#include "bench/run/sweep_cells.h"

#include <math.h>
#include <string.h>

static bool has_limit(const result *result, cache_mode mode) {
  return result_has_time(result, mode) && result->metrics.launch_us[mode] > 0;
}

static void put_metrics(csv_writer *csv, const result *result, cache_mode mode) {
  csv_put_real(csv, "bits", result->metrics.bits);
  csv_put_real(csv, "score", result->metrics.score);
  csv_put_real(csv, "estimate_us", result->metrics.estimate_us);
  csv_put_real(csv, "fallback_share", result->metrics.fallback_share);
  if (result->metrics.sum_bits > 0)
    csv_put_integer(csv, "sum_bits", result->metrics.sum_bits);
  if (result->timings[mode].copies > 0)
    csv_put_integer(csv, "copies", result->timings[mode].copies);
}

void sweep_put_cells(const void *context, size_t index, const result *result, cache_mode mode,
                     const machine *machine, csv_writer *csv) {
  const shape *shape = sweep_shape(context, index);
  const gemmlab_problem problem = sweep_problem(context, index);
  csv_put_text(csv, "type", gemmlab_type_name(problem.type));
  csv_put_text(csv, "arithmetic", result->arithmetic);
  csv_put_integer(csv, "m", shape->m);
  csv_put_integer(csv, "n", shape->n);
  csv_put_integer(csv, "k", shape->k);
  csv_put_text(csv, "trans", shape_trans(shape));
  csv_put_text(csv, "inputs", input_class_name(sweep_inputs(context, index)));
  put_features(csv, features_of(&problem), GEMMLAB_TYPE_BIT(problem.type));
  csv_put_text(csv, "name", shape->name);
  csv_put_integer(csv, "calls", shape->calls);
  csv_put_text(csv, "choice", result->choice);
  if (result->status == ROW_OK)
    put_metrics(csv, result, mode);
  if (!has_limit(result, mode))
    return;
  const limit limit = sweep_limit(context, index, result, mode, &machine->card);
  csv_put_real(csv, "intensity", problem_operations(&problem) / problem_bytes(&problem));
  csv_put_real(csv, "peak_gflops", limit.peak_gflops);
  csv_put_real(csv, "peak_gbps", machine->card.memory_gb_per_s);
  csv_put_text(csv, "limit", limit.bound);
  csv_put_real(csv, "limit_share", limit.share);
}

void sweep_annotate(const void *context, size_t index, const result *result, const machine *machine,
                    char *text, size_t size) {
  (void)context, (void)index, (void)machine;
  snprintf(text, size, "%s", strchr(result->choice, ':') ? result->choice : "");
}

double sweep_limit_share(const void *context, size_t index, const result *result, cache_mode mode,
                         const machine *machine) {
  return has_limit(result, mode) ? sweep_limit(context, index, result, mode, &machine->card).share : NAN;
}
