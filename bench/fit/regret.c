#include "bench/fit/regret.h"

#include "bench/cli/label.h"
#include "harness/base/complain.h"

#include <math.h>
#include <stdlib.h>

#define NEAR 1.25

static double time_of(const measured_problem *measured, gemmlab_choice choice) {
  for (const measured_variant *at = measured->variants; at < measured->variants + measured->count; at++)
    if (at->strategy == choice.strategy && at->variant == choice.variant)
      return at->us;
  return NAN;
}

typedef struct judged {
  const measured_problem *measured;
  gemmlab_choice choice;
  double us, regret;
} judged;

/* A choice that was not measured counts as not near. */
static void print_line(FILE *out, const char *name, unsigned types, const judged *all, size_t count) {
  size_t problems = 0, timed = 0, near = 0;
  double sum = 0, most = 1, error = 0;
  for (const judged *at = all; at < all + count; at++) {
    if (!(types & GEMMLAB_TYPE_BIT(at->measured->problem.type)))
      continue;
    problems++;
    if (isnan(at->regret))
      continue;
    timed++;
    near += at->regret <= NEAR;
    sum += at->regret;
    most = fmax(most, at->regret);
    error += fabs(at->choice.estimate_us / at->us - 1);
  }
  if (problems > 0)
    fprintf(out, "%-5s %8zu %+8.1f%% %10.1f%% %+7.0f%% %12zu %14.1f%%\n", name, problems,
            100 * (sum / (double)timed - 1), 100.0 * (double)near / (double)problems, 100 * (most - 1),
            problems - timed, 100 * error / (double)timed);
}

static int worst_first(const void *left, const void *right) {
  const double a = ((const judged *)left)->regret, b = ((const judged *)right)->regret;
  return isnan(a) || isnan(b) ? !!isnan(b) - !!isnan(a) : (a < b) - (a > b);
}

static void print_problem(FILE *out, const judged *one) {
  const gemmlab_problem *p = &one->measured->problem;
  const measured_variant *fastest = one->measured->variants;
  while (fastest->us > fastest_us(one->measured))
    fastest++;
  fprintf(out, "  %s %s%s: chose %s", gemmlab_type_name(p->type), problem_label(p).text,
          p->beta != 0 ? " with beta" : "",
          one->choice.refusal ? "nothing"
                              : gemmlab_name_choice(one->choice.strategy, one->choice.variant).text);
  fprintf(out, isnan(one->us) ? ", predicted at %.3g us, not measured" : ", predicted at %.3g us, took %.3g",
          one->choice.estimate_us, one->us);
  fprintf(out, "; %s took %.3g\n", gemmlab_name_choice(fastest->strategy, fastest->variant).text,
          fastest->us);
}

void print_regrets(FILE *out, const measurements *all, size_t worst) {
  judged *problems = must_have(calloc(all->count, sizeof *problems));
  for (size_t i = 0; i < all->count; i++) {
    const measured_problem *measured = &all->problems[i];
    const gemmlab_choice choice =
        gemmlab_choose(&gemmlab_strategy_best, GEMMLAB_ANY_VARIANT, &measured->problem, &measured->card);
    const double us = time_of(measured, choice);
    problems[i] = (judged){measured, choice, us, us / fastest_us(measured)};
  }
  fputs("type  problems mean loss  within 25%    worst not measured estimate off by\n", out);
  for (gemmlab_type type = 0; type < GEMMLAB_TYPE_END; type++)
    print_line(out, gemmlab_type_name(type), GEMMLAB_TYPE_BIT(type), problems, all->count);
  print_line(out, "all", ~0U, problems, all->count);
  qsort(problems, all->count, sizeof *problems, worst_first);
  for (size_t i = 0; i < worst && i < all->count; i++)
    print_problem(out, &problems[i]);
  free(problems);
}
