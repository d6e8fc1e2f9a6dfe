#!/usr/bin/env python3
"""CUDA files as people have them: --entry, --grid, --layout, beta, and gate on two versions."""

from user_runs import Run, run_all

BLAS = """
#include <cstdio>
#define CEIL_DIV(x, y) (((x) + (y) - 1) / (y))
static __global__ void blas(size_t m, size_t n, size_t k, double alpha, const double *a, int lda,
                            const double *b, int ldb, double beta, double *c, int ldc) {
  extern __shared__ double sums[];
  const size_t i = blockIdx.x % CEIL_DIV(m, 64) * 64 + threadIdx.x, j = blockIdx.x / CEIL_DIV(m, 64);
  if (i >= m) return;
  double &sum = sums[8000 + threadIdx.x] = 0;
  for (size_t p = 0; p < k; p++) sum += a[p * lda + i] * b[j * ldb + p];
  c[j * ldc + i] = alpha * sum + (beta == 0 ? 0 : beta * c[j * ldc + i]);
}
int main() { puts("main ran"); }
"""
SHORT = """
__global__ void multiply(int m, int n, int k, const float *a, const float *b, float *c) {
  const int i = blockIdx.x, j = blockIdx.y * 64 + threadIdx.x;
  if (j >= n) return;
  float sum = 0;
  for (int p = 0; p < k; p++) sum += %s;
  %s;
}
extern "C" void gemm_f32(int m, int n, int k, const void *a, const void *b, void *c) {
  for (int repeat = 0; repeat < %d; repeat++)
    multiply<<<dim3(m, (n + 63) / 64), 64>>>(m, n, k, (const float *)a, (const float *)b, (float *)c);
}
"""
NN, STORE = "a[i * k + p] * b[p * n + j]", "c[i * n + j] = sum"
FILES = {
    "blas.cu": BLAS,
    "weights.cu": SHORT % ("a[i * k + p] * b[j * k + p]", STORE, 1),
    "columns.cu": SHORT % ("a[p * m + i] * b[j * k + p]", "c[j * m + i] = sum", 1),
    "reads_c.cu": SHORT % (NN, STORE + " + 0 * c[i * n + j]", 1),
    "no_beta.cu": (
        "__global__ void sgemm(int m, int n, int k, float alpha,\n"
        "                      float *a, float *b, float beta, float *c) {\n"
        "  const int i = blockIdx.x, j = threadIdx.x;\n"
        "  float sum = 0;\n"
        f"  for (int p = 0; p < k; p++) sum += {NN};\n"
        "  c[i * n + j] = alpha * sum;\n}\n"
    ),
}
RUN = "run --kernels cublas --cache warm --sizes 96x80x48 --kernel-file"
TUTORIAL = "examples/tutorial_kernel.cu --entry sgemm<32> --block 32,32 --grid"
BLAS_ENTRY = (
    "blas.cu --entry blas --layout column --grid 'CEIL_DIV(m, 64) * n' --block 64 --shared-bytes 8192*8"
)
READS_C = "it reads C when beta is 0"

RUNS = [
    Run(
        f"{RUN} {TUTORIAL} (n+31)/32,(m+31)/32 --cache warm,cold,rotating",
        rows={"tutorial_kernel": "ok ok ok"},
        says=(READS_C, "Verdict on tutorial_kernel"),
    ),
    Run(f"{RUN} {TUTORIAL} (n+31)/32", 1, {"tutorial_kernel": "wrong"}, ("the edge of C is unwritten",)),
    Run(
        f"{RUN} examples/wmma_kernel.cu --entry hgemm --layout NT",
        rows={"wmma_kernel": "ok", "cublas": "ok"},
        says=(":NT (f32 out)",),
    ),
    Run(f"check --sizes 70x50x30 --kernel-file {BLAS_ENTRY}", never=(READS_C, "main ran")),
    Run(f"{RUN} weights.cu --layout NT --sizes 64:NN", rows={"weights": "ok skipped"}),
    Run(f"{RUN} columns.cu --layout column", rows={"columns": "ok"}),
    Run(
        f"{RUN} weights.cu --kernel-file columns.cu --kernel-file reads_c.cu",
        1,
        {"weights": "wrong", "columns": "wrong", "reads_c": "wrong"},
        ("give --layout NT", "give --layout column", "it reads C, and is right only if"),
    ),
    Run(f"{RUN} no_beta.cu --entry sgemm --grid m --block n", 1, {"no_beta": "wrong"}, ("alpha -2, beta 3",)),
]

if __name__ == "__main__":
    run_all(FILES, RUNS)
