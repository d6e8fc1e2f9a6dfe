#include "bench/exec/account.h"

#include "bench/cli/label.h"
#include "harness/base/complain.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *reason_for(call_fate fate) {
  switch (fate) {
  case PASSED_NO_GAIN:
    return "cuBLAS is expected to be as fast";
  case PASSED_TYPES:
    return "gemmlab lacks these types";
  case PASSED_MODE:
    return "pedantic mode, or another math mode or algorithm of the program's choice";
  case PASSED_DEVICE_SCALARS:
    return "alpha and beta are on the device";
  case PASSED_EPILOGUE:
    return "gemmlab lacks this epilogue";
  case PASSED_ATTRIBUTE:
    return "an attribute is set that gemmlab does not follow";
  case PASSED_SEPARATE_C:
    return "C is read from one matrix and written to another";
  case PASSED_EMPTY:
    return "there is nothing to multiply";
  case PASSED_INVALID:
    return "the arguments are not valid for gemmlab";
  case PASSED_NO_CARD:
    return "this build cannot use the card or its driver";
  case PASSED_NO_ROOM:
    return "there is no room for the workspace (see --memory)";
  case PASSED_FAILURE:
    return "gemmlab failed";
  case TAKEN:
  case FATE_COUNT:
    break;
  }
  return "";
}

static const char *plural(uint64_t count) { return count == 1 ? "" : "s"; }

static void print_fates(const exec_report *report, bool command_succeeded) {
  uint64_t calls = 0;
  double multiplications = 0;
  for (int fate = 0; fate < FATE_COUNT; fate++) {
    calls += report->calls[fate];
    multiplications += report->multiplications[fate];
  }
  if (calls == 0 && command_succeeded)
    complain("saw no product; only those that go through a dynamically linked cuBLAS 12 or 13 can be taken");
  if (calls == 0)
    return;
  const double percent = multiplications > 0 ? 100 / multiplications : 0;
  complain("took %" PRIu64 " of %" PRIu64 " call%s, with %.1f%% of the arithmetic", report->calls[TAKEN],
           calls, plural(calls), report->multiplications[TAKEN] * percent);
  for (call_fate fate = TAKEN + 1; fate < FATE_COUNT; fate++)
    if (report->calls[fate] > 0)
      complain("passed on %" PRIu64 " call%s (%.1f%%): %s", report->calls[fate], plural(report->calls[fate]),
               report->multiplications[fate] * percent, reason_for(fate));
}

typedef struct compared_shape {
  gemmlab_type type;
  label size;
  double difference, own_ms, cublas_ms;
} compared_shape;

/* One for each shape, with its largest difference and its shortest times. */
static size_t merge_comparisons(const exec_report *report, compared_shape shapes[MOST_COMPARISONS]) {
  size_t count = 0;
  for (size_t i = 0; i < MOST_COMPARISONS && i < report->comparison_count; i++) {
    const call_comparison *call = &report->comparisons[i];
    if (!call->is_whole)
      continue;
    const compared_shape next = {call->problem.type, problem_label(&call->problem), 0, INFINITY, INFINITY};
    compared_shape *shape = shapes;
    while (shape < shapes + count &&
           (shape->type != next.type || strcmp(shape->size.text, next.size.text) != 0))
      shape++;
    if (shape == shapes + count)
      shapes[count++] = next;
    shape->difference = fmax(shape->difference, call->difference);
    shape->own_ms = fmin(shape->own_ms, call->own_ms);
    shape->cublas_ms = fmin(shape->cublas_ms, call->cublas_ms);
  }
  return count;
}

static void print_comparisons(const exec_report *report) {
  compared_shape *shapes = must_have(calloc(MOST_COMPARISONS, sizeof *shapes));
  const size_t count = merge_comparisons(report, shapes);
  if (count > 0) {
    complain("run both ways; the difference is the largest, as a share of the largest value in C:");
    fprintf(stderr, "  %10s  %11s  %11s  %s\n", "difference", "cuBLAS, us", "gemmlab, us", "product");
  }
  for (const compared_shape *shape = shapes; shape < shapes + count; shape++)
    fprintf(stderr, "  %10.2g  %11.1f  %11.1f  %s %s\n", shape->difference, 1e3 * shape->cublas_ms,
            1e3 * shape->own_ms, gemmlab_type_name(shape->type), shape->size.text);
  if (report->comparison_count > MOST_COMPARISONS)
    complain("only the first %d calls were compared", MOST_COMPARISONS);
  free(shapes);
}

void print_account(const exec_report *report, bool command_succeeded) {
  print_fates(report, command_succeeded);
  print_comparisons(report);
}
