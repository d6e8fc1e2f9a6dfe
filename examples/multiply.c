/* Multiplies two small matrices on the GPU with libgemmlab.
 *
 *   cc multiply.c -o multiply $(pkg-config --cflags --libs gemmlab)
 */
#include <cuda_runtime_api.h>
#include <gemmlab.h>

#include <stdio.h>
#include <stdlib.h>

enum { M = 2, N = 2, K = 3 };

static void check(gemmlab_status status) {
  if (status != GEMMLAB_OK) {
    fprintf(stderr, "%s: %s\n", gemmlab_status_name(status), gemmlab_last_error());
    exit(EXIT_FAILURE);
  }
}

static void check_cuda(cudaError_t error) {
  if (error != cudaSuccess) {
    fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(error));
    exit(EXIT_FAILURE);
  }
}

static void *device_copy(const void *values, size_t bytes) {
  void *copy;
  check_cuda(cudaMalloc(&copy, bytes));
  check_cuda(cudaMemcpy(copy, values, bytes, cudaMemcpyHostToDevice));
  return copy;
}

int main(void) {
  const float a[M][K] = {{1, 2, 3}, {4, 5, 6}}, b[K][N] = {{7, 8}, {9, 10}, {11, 12}};
  float c[M][N] = {{0}};

  /* A plan is made once for a shape, and can then run on any operands. */
  const gemmlab_problem problem = {
      .type = GEMMLAB_F32, .m = M, .n = N, .k = K, .lda = K, .ldb = N, .ldc = N, .alpha = 1, .beta = 0};
  gemmlab_plan *plan;
  check(gemmlab_plan_create(&plan, "best", &problem));

  void *device_a = device_copy(a, sizeof a), *device_b = device_copy(b, sizeof b);
  void *device_c = device_copy(c, sizeof c);
  const gemmlab_operands operands = {.a = device_a, .b = device_b, .c = device_c};
  check(gemmlab_plan_run(plan, &operands, NULL)); /* only enqueues; the copy below waits */
  check_cuda(cudaMemcpy(c, device_c, sizeof c, cudaMemcpyDeviceToHost));

  for (int row = 0; row < M; row++)
    printf("%g %g\n", c[row][0], c[row][1]);
  printf("computed by %s\n", gemmlab_plan_choice(plan));

  gemmlab_plan_destroy(plan);
  cudaFree(device_a);
  cudaFree(device_b);
  cudaFree(device_c);
  return 0;
}
