#include "bench/check/check_report.h"

#include "bench/cli/notes.h"
#include "harness/check/tolerance.h"

#include <stdlib.h>
#include <string.h>

typedef struct count {
  int right, skipped;
} count;

typedef struct totals {
  int right, skipped, failed;
} totals;

/* The case in which a class of inputs came closest to the strict limit. */
typedef struct closest {
  const char *kernel;
  case_info info;
  double score, limit, cublas_score;
} closest;

typedef struct report {
  const examination *exam;
  const benchmark *benchmark;
  count (*counts)[GEMMLAB_TYPE_END];
  closest closest[INPUT_CLASS_COUNT];
  unsigned types;
  notes notes;
} report;

static void note_closeness(closest *so_far, const char *kernel, const case_info *info,
                           const metrics *scores) {
  const double limit = scores->score_limit;
  if (limit > 0 && (!so_far->kernel || scores->score / limit > so_far->score / so_far->limit))
    *so_far = (closest){kernel, *info, scores->score, limit, scores->cublas_score};
}

static void case_done(void *context, size_t index, const result *results, const machine *machine) {
  (void)machine;
  report *own = context;
  const check_case *the_case = &own->exam->cases.items[index];
  const gemmlab_type type = the_case->problem.type;
  const case_info info = own->benchmark->describe(own->exam, index);
  own->types |= GEMMLAB_TYPE_BIT(type);
  for (size_t i = 0; i < own->exam->kernels.count; i++) {
    const kernel *kernel = &own->exam->kernels.items[i];
    if (!(kernel_types(kernel) & GEMMLAB_TYPE_BIT(type)))
      continue;
    own->counts[i][type].right += results[i].status == ROW_OK;
    own->counts[i][type].skipped += results[i].status == ROW_SKIPPED;
    own->exam->faults[i][type] += result_is_fault(&results[i]);
    note_closeness(&own->closest[the_case->inputs], kernel->name, &info, &results[i].metrics);
    if (result_is_fault(&results[i])) /* at once, so that a run which is cut short still tells */
      complain("%s: %s in %s at %s", kernel->name, row_status_name(results[i].status), info.group,
               info.label);
    /* Most variants are skipped in most cases, so skips go under the strategy's name. */
    const bool by_strategy = results[i].status == ROW_SKIPPED && kernel->strategy;
    notes_add(&own->notes, by_strategy ? kernel->strategy->name : kernel->name, &info, &results[i]);
  }
}

static void print_count(FILE *to, count counted, int faults) {
  char text[32] = "-";
  if (faults > 0)
    snprintf(text, sizeof text, "%d FAILED", faults);
  else if (counted.skipped > 0)
    snprintf(text, sizeof text, "%d of %d", counted.right, counted.right + counted.skipped);
  else if (counted.right > 0)
    snprintf(text, sizeof text, "%d", counted.right);
  fprintf(to, " %11s", text);
}

static void print_counts(const report *own, FILE *to) {
  const kernel_list *kernels = &own->exam->kernels;
  int width = (int)strlen("kernel");
  for (size_t i = 0; i < kernels->count; i++)
    if ((int)strlen(kernels->items[i].name) > width)
      width = (int)strlen(kernels->items[i].name);
  fprintf(to, "Cases that came out right ('of' means that the rest were skipped)\n%-*s", width, "kernel");
  for (gemmlab_type type = 0; type < GEMMLAB_TYPE_END; type++)
    if (own->types & GEMMLAB_TYPE_BIT(type))
      fprintf(to, " %11s", gemmlab_type_name(type));
  for (size_t i = 0; i < kernels->count; i++) {
    fprintf(to, "\n%-*s", width, kernels->items[i].name);
    for (gemmlab_type type = 0; type < GEMMLAB_TYPE_END; type++)
      if (own->types & GEMMLAB_TYPE_BIT(type))
        print_count(to, own->counts[i][type], own->exam->faults[i][type]);
  }
  fputc('\n', to);
}

static void print_closest(const report *own, FILE *to) {
  for (input_class inputs = 0, printed = 0; inputs < INPUT_CLASS_COUNT; inputs++) {
    const closest *worst = &own->closest[inputs];
    if (!worst->kernel)
      continue;
    if (printed++ == 0)
      fprintf(
          to,
          "\nClasses of f32 inputs: the error, in 2^-23 |A||B|, that came closest to its limit of %g or twice "
          "cuBLAS's\n%-16s %8s %8s %8s  where\n",
          BLAS_SCORE_LIMIT, "inputs", "error", "cuBLAS", "limit");
    fprintf(to, "%-16s %8.3g %8.3g %8.3g  %s at %.*s\n", input_class_name(inputs), worst->score,
            worst->cublas_score, worst->limit, worst->kernel, (int)strcspn(worst->info.label, " "),
            worst->info.label);
  }
}

static totals totals_of(const report *own, size_t first_kernel, size_t end) {
  totals sum = {0};
  for (size_t i = first_kernel; i < end; i++)
    for (gemmlab_type type = 0; type < GEMMLAB_TYPE_END; type++) {
      sum.right += own->counts[i][type].right;
      sum.skipped += own->counts[i][type].skipped;
      sum.failed += own->exam->faults[i][type];
    }
  return sum;
}

static bool only_skips(totals sum) { return sum.skipped > 0 && sum.right + sum.failed == 0; }

static void print_unreached(const report *own, FILE *to) {
  bool any = false;
  for (size_t i = 0; i < own->exam->kernels.count; i++)
    if (only_skips(totals_of(own, i, i + 1))) {
      fprintf(to, "%s%s",
              any ? ", " : "\nNot checked, since no case reached them: ", own->exam->kernels.items[i].name);
      any = true;
    }
  if (any)
    fputc('\n', to);
}

static void finish(void *context, FILE *to) {
  const report *own = context;
  const totals sum = totals_of(own, 0, own->exam->kernels.count);
  print_counts(own, to);
  print_closest(own, to);
  notes_print(&own->notes, to);
  print_unreached(own, to);
  fprintf(to, "\n%d right, %d failed, %d skipped\n", sum.right, sum.failed, sum.skipped);
}

bool check_report_all_skipped(const observer *watcher) {
  const report *own = watcher->context;
  return only_skips(totals_of(own, 0, own->exam->kernels.count));
}

observer check_report_create(const examination *exam, const benchmark *benchmark) {
  report *made = must_have(calloc(1, sizeof *made));
  made->exam = exam;
  made->benchmark = benchmark;
  made->counts = must_have(calloc(exam->kernels.count + 1, sizeof *made->counts));
  return (observer){.context = made, .case_done = case_done, .finish = finish, .replaces_table = true};
}

void check_report_destroy(observer *watcher) {
  report *own = watcher->context;
  notes_free(&own->notes);
  free(own->counts);
  free(own);
}
