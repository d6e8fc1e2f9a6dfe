#include "bench/cli/subject.h"

#include "bench/cli/selection.h"
#include "harness/plugin/plugin.h"

#include <string.h>

check_subject subject_of(const contender *contender, gemmlab_plan *plan, gemmlab_stream stream) {
  check_subject subject = {.strategy = contender_strategy(contender),
                           .variant = contender->variant,
                           .plan = plan,
                           .stream = stream};
  if (contender->plugin) {
    subject.selector = contender->plugin->selector;
    memcpy(subject.multiples, contender->plugin->multiples, sizeof subject.multiples);
  }
  return subject;
}

bool accept_finding(result *result, const finding *found) {
  static const row_status statuses[] = {
      [CHECK_SKIPPED] = ROW_SKIPPED, [CHECK_WRONG] = ROW_WRONG, [CHECK_CRASHED] = ROW_CRASHED};
  result->error = found->error;
  if (found->status != CHECK_RIGHT)
    return result_fail(result, statuses[found->status], "%s", found->note);
  result_remark(result, "%s", found->note);
  return true;
}

bool accept_status(result *result, gemmlab_status status) {
  const bool declined = status == GEMMLAB_UNSUPPORTED || status == GEMMLAB_OUT_OF_MEMORY;
  return status == GEMMLAB_OK ||
         result_fail(result, declined ? ROW_SKIPPED : ROW_CRASHED, "%s", gemmlab_last_error());
}

bool fits_for_check(const gemmlab_problem *problem, const contender *contender, result *result) {
  const double operands = checker_operand_bytes(problem), references = checker_reference_bytes(problem);
  if (contender->on_host)
    return fits_on_host(operands + references, result);
  return fits_on_device(operands, result) && fits_on_host(references, result);
}

input_class choose_inputs(const char *name) {
  const char *names[INPUT_CLASS_COUNT];
  for (input_class inputs = 0; inputs < INPUT_CLASS_COUNT; inputs++)
    names[inputs] = input_class_name(inputs);
  return (input_class)choose_word("input class", name, names, INPUT_CLASS_COUNT);
}
