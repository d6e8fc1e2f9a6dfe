#include "bench/cli/file_output.h"

#include "harness/check/operands.h"
#include "harness/plugin/plugin.h"
#include "harness/plugin/python_file.h"

#include <cuda_runtime_api.h>

gemmlab_problem with_output_of_files(const kernel_list *kernels, gemmlab_problem problem) {
  for (const kernel *each = kernels->items; each < kernels->items + kernels->count; each++)
    if (each->plugin)
      problem = plugin_fitted(each->plugin, problem);
  return problem;
}

void learn_output_of_file(const kernel *kernel, const gemmlab_problem *problem) {
  if (!kernel->plugin || !plugin_output_is_open(kernel->plugin, problem->type))
    return;
  gemmlab_problem plain =
      dense_problem(problem->type, problem->m, problem->n, problem->k, problem->trans_a, problem->trans_b);
  plain.scaling = problem->scaling;
  plain = plugin_fitted(kernel->plugin, plain);
  gemmlab_plan *plan;
  operand_set operands;
  if (gemmlab_plan_create_with(&plan, kernel_strategy(kernel), kernel->variant, &plain) != GEMMLAB_OK)
    return;
  if (operands_allocate(&operands, &plain, 0, true, kernel->on_host) == GEMMLAB_OK) {
    python_set_purpose(CALLS_SAMPLED);
    gemmlab_plan_run(plan, &operands.pointers, cudaStreamPerThread);
    python_set_purpose(CALLS_CHECKED);
    operands_free(&operands);
  }
  gemmlab_plan_destroy(plan);
}
