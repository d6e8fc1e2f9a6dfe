#include "bench/run/profile.h"

#include "bench/cli/label.h"
#include "common/status.h"

#include <stdio.h>

/* From cuda_profiler_api.h, which comes in a package that some toolkits lack. */
cudaError_t cudaProfilerStart(void);
cudaError_t cudaProfilerStop(void);

static gemmlab_status call_once(checker *checks, const kernel_under_test *tested, bool on_host) {
  GEMMLAB_TRY(checker_stage(checks, tested));
  const gemmlab_operands *operands = checker_operands(checks, on_host);
  if (on_host)
    return gemmlab_plan_run(tested->plan, operands, NULL);
  /* With --profile-from-start off, ncu leaves out the kernels that fill the operands. */
  GEMMLAB_TRY_CUDA(cudaProfilerStart());
  GEMMLAB_TRY(gemmlab_plan_run(tested->plan, operands, tested->stream));
  GEMMLAB_TRY_CUDA(cudaDeviceSynchronize());
  GEMMLAB_TRY_CUDA(cudaProfilerStop());
  return GEMMLAB_OK;
}

static void profile_kernel(const kernel *kernel, const check_case *the_case, result *result) {
  gemmlab_plan *plan =
      fits_for_check(&the_case->problem, kernel, result) ? kernel_plan(kernel, the_case, result) : NULL;
  if (!plan)
    return;
  checker *checks = must_have(checker_create(the_case));
  const kernel_under_test tested = under_test(kernel, plan, kernel->on_host ? NULL : cudaStreamPerThread);
  if (call_once(checks, &tested, kernel->on_host) != GEMMLAB_OK)
    result_fail(result, ROW_CRASHED, "%s", gemmlab_last_error());
  checker_destroy(checks);
  gemmlab_plan_destroy(plan);
}

exit_status profile_once(const sweep *sweep, const options *options) {
  machine machine;
  machine_open(&machine, options->device);
  if (options->needs_gpu && !machine.has_gpu) {
    complain("this needs a GPU: %s", machine.why_no_gpu);
    return EXIT_ENVIRONMENT;
  }
  const check_case the_case = {.problem = sweep_problem(sweep, 1),
                               .seed = sweep->seed,
                               .inputs = sweep_inputs(sweep, 1),
                               .unguarded = true};
  for (size_t i = 0; i < sweep->kernels.count; i++) {
    const kernel *kernel = &sweep->kernels.items[i];
    result result = {0};
    profile_kernel(kernel, &the_case, &result);
    if (result.status != ROW_OK) {
      complain("%s %s: %s", kernel->name, row_status_name(result.status), result.note);
      return result_is_fault(&result) ? EXIT_FAULT : EXIT_USAGE;
    }
    printf("%s: one call at %s %s\n", result.choice, gemmlab_type_name(the_case.problem.type),
           problem_label(&the_case.problem).text);
  }
  return EXIT_FINE;
}
