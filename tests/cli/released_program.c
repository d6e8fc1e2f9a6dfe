/* A program as written against release 0.1.0. It prints that interface's numbers, and multiplies through a
 * descriptor of its own, which needs no GPU. Its output must not depend on which header it is built with. */
#include <gemmlab.h>

#include <stdio.h>

#define VALUE(name) printf(#name " %zu\n", (size_t)(name))
#define FIELD(type, name)                                                                                    \
  printf(#type "." #name " %zu %zu\n", offsetof(gemmlab_##type, name),                                       \
         sizeof(__typeof__((gemmlab_##type){0}.name)))

static void print_layout(void) {
  VALUE(sizeof(gemmlab_problem)), VALUE(sizeof(gemmlab_operands)), VALUE(sizeof(gemmlab_card)),
      VALUE(sizeof(gemmlab_strategy));

  FIELD(problem, type), FIELD(problem, m), FIELD(problem, n), FIELD(problem, k), FIELD(problem, trans_a),
      FIELD(problem, trans_b);
  FIELD(problem, lda), FIELD(problem, ldb), FIELD(problem, ldc), FIELD(problem, alpha), FIELD(problem, beta);

  FIELD(operands, a), FIELD(operands, b), FIELD(operands, c);

  FIELD(card, arch), FIELD(card, code_arch), FIELD(card, sm_count), FIELD(card, threads_per_sm),
      FIELD(card, shared_per_block);
  FIELD(card, shared_per_sm), FIELD(card, l2_bytes), FIELD(card, clock_ghz), FIELD(card, memory_gb_per_s);

  FIELD(job, problem), FIELD(job, card), FIELD(job, variant), FIELD(job, arithmetic),
      FIELD(job, workspace_bytes);
  FIELD(job, workspace), FIELD(job, state), FIELD(job, epilogue), FIELD(job, strategy);

  FIELD(strategy, version), FIELD(strategy, name), FIELD(strategy, idea), FIELD(strategy, arithmetic),
      FIELD(strategy, types);
  FIELD(strategy, flags), FIELD(strategy, rung), FIELD(strategy, variants), FIELD(strategy, refuse),
      FIELD(strategy, estimate);
  FIELD(strategy, plan), FIELD(strategy, run), FIELD(strategy, release), FIELD(strategy, estimate_fallback);
}

static void print_constants(void) {
  VALUE(GEMMLAB_OK), VALUE(GEMMLAB_INVALID_ARGUMENT), VALUE(GEMMLAB_UNKNOWN_STRATEGY),
      VALUE(GEMMLAB_UNSUPPORTED);
  VALUE(GEMMLAB_NO_DEVICE), VALUE(GEMMLAB_OUT_OF_MEMORY), VALUE(GEMMLAB_CUDA_ERROR);
  VALUE(GEMMLAB_F32), VALUE(GEMMLAB_F64), VALUE(GEMMLAB_I32), VALUE(GEMMLAB_TF32), VALUE(GEMMLAB_F16),
      VALUE(GEMMLAB_BF16);
  VALUE(GEMMLAB_BASELINE), VALUE(GEMMLAB_ON_HOST), VALUE(GEMMLAB_FUSES_EPILOGUE), VALUE(GEMMLAB_ALL_TYPES),
      VALUE(GEMMLAB_ANY_VARIANT);
  for (gemmlab_type type = GEMMLAB_F32; type <= GEMMLAB_BF16; type++)
    printf("%s:%zu ", gemmlab_type_name(type), gemmlab_type_size(type));
  puts("");
}

static gemmlab_status plan(gemmlab_job *job) {
  job->arithmetic = job->variant == 1 ? "by-hand" : "wrong variant";
  return GEMMLAB_OK;
}

static double estimate(const gemmlab_problem *problem, const gemmlab_card *card, int variant) {
  (void)problem, (void)card;
  return variant == 1 ? 1 : 2;
}

static gemmlab_status run(const gemmlab_job *job, const gemmlab_operands *operands, gemmlab_stream stream) {
  (void)stream;
  const gemmlab_problem *p = &job->problem;
  const double *a = operands->a, *b = operands->b;
  for (int64_t i = 0; i < p->m; i++)
    for (int64_t j = 0; j < p->n; j++) {
      double sum = 0, *c = (double *)operands->c + i * p->ldc + j;
      for (int64_t k = 0; k < p->k; k++)
        sum += a[i * p->lda + k] * b[p->trans_b ? j * p->ldb + k : k * p->ldb + j];
      *c = p->alpha * sum + p->beta * *c;
    }
  return GEMMLAB_OK;
}

int main(void) {
  print_layout();
  print_constants();
  const gemmlab_strategy mine = {.version = GEMMLAB_STRATEGY_VERSION,
                                 .name = "mine",
                                 .types = GEMMLAB_ALL_TYPES,
                                 .flags = GEMMLAB_ON_HOST,
                                 .variants = 3,
                                 .estimate = estimate,
                                 .plan = plan,
                                 .run = run};
  const gemmlab_problem problem = {.type = GEMMLAB_F64,
                                   .m = 1,
                                   .n = 2,
                                   .k = 3,
                                   .trans_b = true,
                                   .lda = 3,
                                   .ldb = 3,
                                   .ldc = 2,
                                   .alpha = 2,
                                   .beta = 10};
  double a[] = {1, 2, 3}, b[] = {7, 9, 11, 8, 10, 12}, c[] = {1, 2};
  gemmlab_plan *made;
  if (gemmlab_plan_create_with(&made, &mine, GEMMLAB_ANY_VARIANT, &problem) != GEMMLAB_OK ||
      gemmlab_plan_run(made, &(gemmlab_operands){.a = a, .b = b, .c = c}, NULL) != GEMMLAB_OK) {
    puts(gemmlab_last_error());
    return 1;
  }
  printf("%g %g by %s, %s\n", c[0], c[1], gemmlab_plan_choice(made), gemmlab_plan_arithmetic(made));
  gemmlab_plan_destroy(made);
  printf("%s offers %u\n", gemmlab_strategy_find("best_fma")->name, gemmlab_strategy_find("best_fma")->types);
  return 0;
}
