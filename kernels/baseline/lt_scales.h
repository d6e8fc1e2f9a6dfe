/* e4m3's scales in cuBLASLt's terms, and which 8-bit problems it has no kernel for. */
#pragma once

#include "baseline/cublas_terms.h"

/* Its fast accumulation, which sums all of K in the tensor cores, stays off. */
gemmlab_status gemmlab_lt_describe_scales(cublasLtMatmulDesc_t description, gemmlab_scaling scaling);

gemmlab_status gemmlab_lt_point_to_scales(cublasLtMatmulDesc_t description, const float *of_a,
                                          const float *of_b);

/* The likely reason, once its heuristic has offered nothing for pointers aligned to so many bytes. */
const char *gemmlab_lt_why_no_kernel(const gemmlab_problem *problem, uint32_t alignment);
