#include "bench/cli/kernel.h"

#include "common/problem.h"
#include "core/best.h"
#include "harness/plugin/plugin.h"

#include <float.h>
#include <string.h>

kernel_under_test under_test(const kernel *kernel, gemmlab_plan *plan, gemmlab_stream stream) {
  kernel_under_test tested = {
      .strategy = kernel_strategy(kernel), .variant = kernel->variant, .plan = plan, .stream = stream};
  if (kernel->plugin) {
    const plugin_request *request = &kernel->plugin->request;
    tested.selector = kernel->plugin->selector;
    tested.trans_a = request->entry.layout.trans_a;
    tested.trans_b = request->entry.layout.trans_b;
    tested.column_major = request->entry.layout.column_major;
    tested.is_python = is_python_file(request->path);
    tested.beta_types = kernel->plugin->offer.beta_types;
    tested.outputs = kernel->plugin->outputs->of;
    tested.unscaled_types = kernel->plugin->outputs->unscaled;
    memcpy(tested.multiples, plugin_multiples(kernel->plugin), sizeof tested.multiples);
  }
  return tested;
}

bool accept_finding(result *result, const finding *found) {
  static const row_status statuses[] = {
      [CHECK_SKIPPED] = ROW_SKIPPED, [CHECK_WRONG] = ROW_WRONG, [CHECK_CRASHED] = ROW_CRASHED};
  result->error = found->error;
  result->metrics.bits = found->bits;
  result->metrics.score = found->score;
  if (found->status != CHECK_RIGHT)
    return result_fail(result, statuses[found->status], "%s", found->note);
  result_remark(result, "%s", found->note);
  if (found->sum_bits)
    result->metrics.sum_bits = found->sum_bits;
  if (found->sum_bits && found->sum_bits < FLT_MANT_DIG)
    result_remark(result, "its sums keep %d bits, where an f32 total every 128 of K keeps %d",
                  found->sum_bits, FLT_MANT_DIG);
  if (found->reads_c)
    result_remark(result, "it reads C when beta is 0, which BLAS does not: NaN in C would stay there");
  if (found->flushes_subnormals)
    result_remark(
        result,
        "it flushes subnormal values to zero, as atomicAdd on floats and --use_fast_math do, and is right otherwise");
  return true;
}

bool accept_status(result *result, gemmlab_status status) {
  const bool declined = status == GEMMLAB_UNSUPPORTED || status == GEMMLAB_OUT_OF_MEMORY;
  return status == GEMMLAB_OK ||
         result_fail(result, declined ? ROW_SKIPPED : ROW_CRASHED, "%s", gemmlab_last_error());
}

bool type_has_features(gemmlab_type type, features extras) {
  const gemmlab_problem least = with_features(dense_problem(type, 1, 1, 1, false, false), extras);
  return gemmlab_check_problem(&least) == GEMMLAB_OK;
}

bool fits_for_check(const gemmlab_problem *problem, const kernel *kernel, result *result) {
  const double operands = checker_operand_bytes(problem), references = checker_reference_bytes(problem);
  if (kernel->on_host)
    return fits_on_host(operands + references, result);
  return fits_on_device(operands, result) && fits_on_host(references, result);
}

unsigned kernel_types(const kernel *kernel) {
  return kernel->plugin ? kernel->plugin->offer.types : kernel->strategy->types;
}

const gemmlab_strategy *kernel_strategy(const kernel *kernel) {
  return kernel->plugin ? plugin_strategy(kernel->plugin) : kernel->strategy;
}

gemmlab_plan *kernel_plan(const kernel *kernel, const check_case *the_case, result *result) {
  const gemmlab_strategy *strategy = kernel_strategy(kernel);
  gemmlab_plan *plan = NULL;
  const gemmlab_status status =
      strategy ? plan_for_case(&plan, strategy, kernel->variant, the_case) : GEMMLAB_UNKNOWN_STRATEGY;
  if (!accept_status(result, status))
    return NULL;
  snprintf(result->arithmetic, sizeof result->arithmetic, "%s", gemmlab_plan_arithmetic(plan));
  snprintf(result->choice, sizeof result->choice, "%s", gemmlab_plan_choice(plan));
  return plan;
}
