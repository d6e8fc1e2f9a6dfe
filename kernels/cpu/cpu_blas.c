/* cpu_naive uses one core, one lane of it, and misses the cache on B. OpenBLAS tiles, vectorises and uses
 * every core: this is what the CPU can really do. */
#include "common/parts.h"
#include "common/type_bits.h"

#include <cblas.h>
#include <limits.h>

static const char *refuse(const gemmlab_problem *p, const gemmlab_card *card) {
  (void)card;
  return (p->m | p->n | p->k | p->lda | p->ldb | p->ldc) > INT_MAX ? "CBLAS takes sizes below 2^31" : NULL;
}

/* BLAS wants a leading dimension of at least 1 even for an empty matrix. */
static int leading(int64_t ld) { return ld > 0 ? (int)ld : 1; }

static gemmlab_status multiply(const gemmlab_problem *p, const gemmlab_operands *operands, void *unused) {
  (void)unused;
  const enum CBLAS_TRANSPOSE op_a = p->trans_a ? CblasTrans : CblasNoTrans;
  const enum CBLAS_TRANSPOSE op_b = p->trans_b ? CblasTrans : CblasNoTrans;
  /* OpenBLAS's small-matrix kernels read A and B even when alpha is 0. */
  const int m = (int)p->m, n = (int)p->n, k = p->alpha == 0 ? 0 : (int)p->k;
  if (p->type == GEMMLAB_F64)
    cblas_dgemm(CblasRowMajor, op_a, op_b, m, n, k, p->alpha, operands->a, leading(p->lda), operands->b,
                leading(p->ldb), p->beta, operands->c, leading(p->ldc));
  else
    cblas_sgemm(CblasRowMajor, op_a, op_b, m, n, k, (float)p->alpha, operands->a, leading(p->lda),
                operands->b, leading(p->ldb), (float)p->beta, operands->c, leading(p->ldc));
  return GEMMLAB_OK;
}

static gemmlab_status run(const gemmlab_job *job, const gemmlab_operands *operands, gemmlab_stream stream) {
  (void)stream;
  return gemmlab_for_each_part(&job->problem, operands, operands->group_ends, multiply, NULL);
}

const gemmlab_strategy gemmlab_strategy_cpu_blas = {
    .version = GEMMLAB_STRATEGY_VERSION,
    .name = "cpu_blas",
    .idea = "OpenBLAS, on every core of the CPU",
    .arithmetic = "cpu",
    .types = TYPE_F32 | TYPE_F64,
    .flags = GEMMLAB_ON_HOST | GEMMLAB_BASELINE | GEMMLAB_TAKES_GROUPS | GEMMLAB_TAKES_SCALARS,
    .rung = 1010,
    .refuse = refuse,
    .run = run,
};
