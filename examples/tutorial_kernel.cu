// A bare kernel, as a tutorial leaves it: no launcher, and nothing of gemmlab's. Run it with
//
//   gemmlab run --kernel-file tutorial_kernel.cu --entry 'sgemm<32>' --grid '(n+31)/32,(m+31)/32' --block
//   32,32
template <int TILE>
__global__ void sgemm(int m, int n, int k, float alpha, const float *a, const float *b, float beta,
                      float *c) {
  const long row = long{blockIdx.y} * TILE + threadIdx.y, column = long{blockIdx.x} * TILE + threadIdx.x;
  if (row >= m || column >= n)
    return;
  float sum = 0;
  for (long i = 0; i < k; i++)
    sum += a[row * k + i] * b[i * n + column];
  c[row * n + column] = alpha * sum + beta * c[row * n + column];
}
