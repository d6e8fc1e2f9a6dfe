// e4m3 inputs with a scale for each row of A and each column of B, and a bf16 C. B is stored n x k.
//
//   gemmlab run --kernel-file examples/fp8_kernel.cu --layout NT --scaling row
#include <cuda_bf16.h>
#include <cuda_fp8.h>

constexpr int WARPS = 8;

// One warp for each element of C.
__global__ void multiply(int m, int n, int k, const __nv_fp8_e4m3 *a, const __nv_fp8_e4m3 *b,
                         __nv_bfloat16 *c, const float *scale_a, const float *scale_b) {
  const long long element = blockIdx.x * (long long)WARPS + threadIdx.y, row = element / n,
                  column = element % n;
  if (row >= m)
    return;
  float sum = 0;
  for (int p = threadIdx.x; p < k; p += 32)
    sum += float(a[row * k + p]) * float(b[column * k + p]);
  for (int distance = 16; distance > 0; distance /= 2)
    sum += __shfl_xor_sync(~0U, sum, distance);
  if (threadIdx.x == 0)
    c[element] = __float2bfloat16(sum * scale_a[row] * scale_b[column]);
}

extern "C" void gemm_e4m3(int m, int n, int k, const __nv_fp8_e4m3 *a, const __nv_fp8_e4m3 *b,
                          __nv_bfloat16 *c, const float *scale_a, const float *scale_b, cudaStream_t stream) {
  const unsigned blocks = ((long long)m * n + WARPS - 1) / WARPS;
  multiply<<<blocks, dim3(32, WARPS), 0, stream>>>(m, n, k, a, b, c, scale_a, scale_b);
}
