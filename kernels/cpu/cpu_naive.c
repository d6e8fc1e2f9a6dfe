/* The textbook's triple loop, on one core, with each matrix reached through a table of row pointers. */
#include "common/parts.h"
#include "common/status.h"
#include "common/type_bits.h"

#include <stdlib.h>

/* The tables stand for the caller's own layout, so they are filled only when an operand moves. */
typedef struct row_tables {
  gemmlab_operands filled_for;
  int64_t filled_m;
  void **a, **b, **c;
  void *rows[];
} row_tables;

static int64_t rows_of_a(const gemmlab_problem *p) { return p->trans_a ? p->k : p->m; }
static int64_t rows_of_b(const gemmlab_problem *p) { return p->trans_b ? p->n : p->k; }

static gemmlab_status plan(gemmlab_job *job) {
  const gemmlab_problem *p = &job->problem;
  row_tables *tables =
      calloc(1, sizeof *tables + (size_t)(rows_of_a(p) + rows_of_b(p) + p->m) * sizeof(void *));
  if (!tables)
    return gemmlab_fail(GEMMLAB_OUT_OF_MEMORY, "no host memory for the tables of rows");
  tables->a = tables->rows;
  tables->b = tables->a + rows_of_a(p);
  tables->c = tables->b + rows_of_b(p);
  job->state = tables;
  return GEMMLAB_OK;
}

static void point_at_rows(void **table, const void *matrix, int64_t rows, int64_t row_bytes) {
  for (int64_t row = 0; matrix && row < rows; row++)
    table[row] = (char *)matrix + row * row_bytes;
}

static void refresh(row_tables *tables, const gemmlab_problem *p, const gemmlab_operands *operands) {
  const gemmlab_operands *old = &tables->filled_for;
  if (operands->a == old->a && operands->b == old->b && operands->c == old->c && p->m == tables->filled_m)
    return;
  const int64_t size = (int64_t)gemmlab_type_size(p->type);
  point_at_rows(tables->a, operands->a, rows_of_a(p), p->lda * size);
  point_at_rows(tables->b, operands->b, rows_of_b(p), p->ldb * size);
  point_at_rows(tables->c, operands->c, p->m, p->ldc * size);
  tables->filled_for = *operands;
  tables->filled_m = p->m;
}

/* `Scalar` carries alpha and beta to T: a negative double does not convert to an unsigned integer. */
#define DEFINE_MULTIPLY(name, T, Scalar)                                                                     \
  static void name(const gemmlab_problem *p, const row_tables *rows) {                                       \
    typedef T element;                                                                                       \
    const element alpha = (element)(Scalar)p->alpha, beta = (element)(Scalar)p->beta;                        \
    const int64_t depth = p->alpha == 0 ? 0 : p->k;                                                          \
    for (int64_t i = 0; i < p->m; i++)                                                                       \
      for (int64_t j = 0; j < p->n; j++) {                                                                   \
        element sum = 0;                                                                                     \
        for (int64_t k = 0; k < depth; k++)                                                                  \
          sum += (p->trans_a ? ((element *)rows->a[k])[i] : ((element *)rows->a[i])[k]) *                    \
                 (p->trans_b ? ((element *)rows->b[j])[k] : ((element *)rows->b[k])[j]);                     \
        element *c = (element *)rows->c[i] + j;                                                              \
        *c = p->beta == 0 ? alpha * sum : alpha * sum + beta * *c;                                           \
      }                                                                                                      \
  }

DEFINE_MULTIPLY(multiply_f32, float, double)
DEFINE_MULTIPLY(multiply_f64, double, double)
DEFINE_MULTIPLY(multiply_i32, uint32_t, int64_t)

static gemmlab_status multiply_part(const gemmlab_problem *p, const gemmlab_operands *operands,
                                    void *tables) {
  static void (*const multiply[])(const gemmlab_problem *, const row_tables *) = {
      [GEMMLAB_F32] = multiply_f32, [GEMMLAB_F64] = multiply_f64, [GEMMLAB_I32] = multiply_i32};
  refresh(tables, p, operands);
  multiply[p->type](p, tables);
  return GEMMLAB_OK;
}

static gemmlab_status run(const gemmlab_job *job, const gemmlab_operands *operands, gemmlab_stream stream) {
  (void)stream;
  return gemmlab_for_each_part(&job->problem, operands, operands->group_ends, multiply_part, job->state);
}

static void release(gemmlab_job *job) { free(job->state); }

const gemmlab_strategy gemmlab_strategy_cpu_naive = {
    .version = GEMMLAB_STRATEGY_VERSION,
    .name = "cpu_naive",
    .idea = "the triple loop over row pointers, on one core of the CPU",
    .arithmetic = "cpu",
    .types = TYPE_F32 | TYPE_F64 | TYPE_I32,
    .flags = GEMMLAB_ON_HOST | GEMMLAB_TAKES_GROUPS | GEMMLAB_TAKES_SCALARS,
    .rung = 1000,
    .plan = plan,
    .run = run,
    .release = release,
};
