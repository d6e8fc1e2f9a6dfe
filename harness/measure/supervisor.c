#include "harness/measure/supervisor.h"

#include "harness/base/complain.h"
#include "harness/measure/measure.h"
#include "harness/measure/timer.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A kernel's failure on a probe, which counts against it in the rest of the group. */
typedef struct mark {
  size_t kernel;
  case_info probe;
  result result;
  bool given_up; /* it also killed a worker on a timed case, so it is not run again */
} mark;

typedef struct opening {
  int device;
  machine machine;
} opening;

/* In shared memory. The worker does not look at `worker` or the marks. */
struct supervisor {
  supervisor_settings settings;
  opening opening;
  measurement measurement;
  measurement_end end;
  worker worker;
  mark *marks;
  size_t mark_count;
};

static bool open_machine(void *context) {
  opening *opening = context;
  machine_open(&opening->machine, opening->device);
  return true;
}

static bool measure(void *context) {
  supervisor *supervisor = context;
  const bool times_launches =
      supervisor->opening.machine.has_gpu && supervisor->settings.caches & ~CACHE_BIT(CACHE_COLD);
  supervisor->end =
      times_launches && launches_have_slowed() ? MEASURE_ELSEWHERE : measure_case(&supervisor->measurement);
  return supervisor->end != MEASURE_ELSEWHERE;
}

static bool start_worker(worker *worker, opening *opening) {
  const bool had_gpu = opening->machine.has_gpu;
  const task_report report = worker_run(worker, open_machine, opening);
  if (report.end == TASK_DIED)
    return complain("the worker %s while starting CUDA", report.death);
  if (report.end == TASK_DONE && had_gpu && !opening->machine.has_gpu)
    return complain("the GPU is gone: %s", opening->machine.why_no_gpu);
  return report.end == TASK_DONE;
}

bool machine_inspect(machine *machine, int device) {
  opening *opening = shared_memory(sizeof *opening);
  opening->device = device;
  worker worker = {0};
  const bool started = start_worker(&worker, opening);
  worker_stop(&worker);
  *machine = opening->machine;
  shared_memory_free(opening, sizeof *opening);
  return started;
}

supervisor *supervisor_create(const benchmark *benchmark, supervisor_settings settings) {
  supervisor *supervisor = shared_memory(sizeof *supervisor);
  supervisor->settings = settings;
  supervisor->opening.device = settings.device;
  supervisor->measurement = (measurement){.benchmark = benchmark,
                                          .machine = &supervisor->opening.machine,
                                          .sampling = settings.sampling,
                                          .timeout_s = settings.timeout_s,
                                          .results = shared_memory(benchmark->kernel_count * sizeof(result)),
                                          .terms = shared_memory(benchmark->kernel_count * sizeof(terms))};
  if (start_worker(&supervisor->worker, &supervisor->opening))
    return supervisor;
  supervisor_destroy(supervisor);
  return NULL;
}

void supervisor_destroy(supervisor *supervisor) {
  const measurement *measurement = &supervisor->measurement;
  worker_stop(&supervisor->worker);
  shared_memory_free(measurement->results, measurement->benchmark->kernel_count * sizeof(result));
  shared_memory_free(measurement->terms, measurement->benchmark->kernel_count * sizeof(terms));
  free(supervisor->marks);
  shared_memory_free(supervisor, sizeof *supervisor);
}

const machine *supervisor_machine(const supervisor *supervisor) { return &supervisor->opening.machine; }

worker *supervisor_worker(supervisor *supervisor) { return &supervisor->worker; }

static mark *find_mark(const supervisor *supervisor, size_t kernel, const case_info *info) {
  for (size_t i = 0; i < supervisor->mark_count; i++)
    if (supervisor->marks[i].kernel == kernel && strcmp(supervisor->marks[i].probe.group, info->group) == 0)
      return &supervisor->marks[i];
  return NULL;
}

static void enter(supervisor *supervisor, size_t kernel, const case_info *info) {
  const measurement *measurement = &supervisor->measurement;
  const mark *mark = find_mark(supervisor, kernel, info);
  result *result = &measurement->results[kernel];
  *result = (struct result){.error = NAN};
  measurement->terms[kernel].untimed = mark != NULL;
  if (!measurement->benchmark->kernels[kernel].on_host && !measurement->machine->has_gpu)
    result_fail(result, ROW_SKIPPED, "no GPU: %s", measurement->machine->why_no_gpu);
  else if (mark && info->probe)
    result_fail(result, ROW_SKIPPED, "it has failed an earlier probe");
  else if (mark && mark->given_up)
    result_fail(result, mark->result.status, "not run, after failing on a probe and on a case: %s",
                mark->result.note);
}

static void blame(const measurement *measurement, const task_report *report) {
  for (size_t i = 0; i < measurement->benchmark->kernel_count; i++) {
    result *result = &measurement->results[i];
    if (report->suspect == NO_SUSPECT ? result->status != ROW_OK : report->suspect != (int)i)
      continue;
    if (report->end == TASK_TIMED_OUT)
      result_fail(result, ROW_TIMEOUT, "it was still running after %g s (see --timeout)",
                  measurement->timeout_s);
    else
      result_fail(result, ROW_CRASHED, "the worker process %s", report->death);
    add_rerun(measurement->benchmark, measurement->index, &measurement->benchmark->kernels[i], result);
  }
}

/* Readies the case for another try, and returns whether any kernel is left for it. Code that failed while
 * it was being captured may only have objected to that, and comes back without a graph. */
static bool reset_survivors(const measurement *measurement) {
  bool any = false;
  for (size_t i = 0; i < measurement->benchmark->kernel_count; i++) {
    terms *terms = &measurement->terms[i];
    if (terms->capturing || measurement->results[i].status == ROW_OK) {
      measurement->results[i] = (result){.error = NAN};
      any = true;
    }
    terms->no_graph |= terms->capturing;
    terms->capturing = false;
  }
  return any;
}

static bool measure_until_settled(supervisor *supervisor) {
  while (reset_survivors(&supervisor->measurement)) {
    if (!supervisor->worker.pid && !start_worker(&supervisor->worker, &supervisor->opening))
      return false;
    const task_report report = worker_run(&supervisor->worker, measure, supervisor);
    if (report.end == TASK_INTERRUPTED || report.end == TASK_NOT_STARTED)
      return false;
    if (report.end != TASK_DONE)
      blame(&supervisor->measurement, &report);
    else if (supervisor->end == MEASURED)
      break;
  }
  return true;
}

static void add_mark(supervisor *supervisor, size_t kernel, const case_info *probe, const result *result) {
  supervisor->marks = with_room(supervisor->marks, supervisor->mark_count, sizeof *supervisor->marks);
  mark *mark = &supervisor->marks[supervisor->mark_count++];
  *mark = (struct mark){.kernel = kernel, .probe = *probe, .result = *result};
}

static void settle_marks(supervisor *supervisor, size_t kernel, const case_info *info) {
  result *result = &supervisor->measurement.results[kernel];
  mark *mark = find_mark(supervisor, kernel, info);
  if (!mark && info->probe && result_is_fault(result))
    add_mark(supervisor, kernel, info, result);
  if (!mark || info->probe)
    return;
  if (result->status == ROW_OK)
    result_fail(result, ROW_WRONG, "right at this shape, but not on a probe: %s", mark->result.note);
  else if (result->status == ROW_WRONG)
    result_fail(result, ROW_WRONG, "wrong at this shape, and on a probe: %s", mark->result.note);
  else if (result_is_fault(result))
    mark->given_up = true;
}

const result *supervisor_measure(supervisor *supervisor, size_t index) {
  measurement *measurement = &supervisor->measurement;
  const benchmark *benchmark = measurement->benchmark;
  const case_info info = benchmark->describe(benchmark->context, index);
  measurement->index = index;
  measurement->caches = info.probe ? 0 : supervisor->settings.caches;
  for (size_t i = 0; i < benchmark->kernel_count; i++)
    enter(supervisor, i, &info);
  if (!measure_until_settled(supervisor))
    return NULL;
  for (size_t i = 0; i < benchmark->kernel_count; i++)
    settle_marks(supervisor, i, &info);
  return measurement->results;
}
