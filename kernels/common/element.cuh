// The C++ types behind gemmlab_type.
#pragma once

#include "common/status.h"
#include "common/type_bits.h"

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <type_traits>

// The 16-bit types accumulate in f32.
template <class T> using AccumulatorOf = std::conditional_t<sizeof(T) == 2, float, T>;

// N elements that move in one instruction, or in several of 16 bytes.
template <class T, int N> struct alignas(N * sizeof(T) < 16 ? N * sizeof(T) : 16) Vector {
  T item[N];
  __host__ __device__ T &operator[](int i) { return item[i]; }
  __host__ __device__ const T &operator[](int i) const { return item[i]; }
};

template <unsigned TYPES, class T, class Action> gemmlab_status call_if_built(Action action) {
  if constexpr ((TYPES & GEMMLAB_BUILT_TYPES) != 0)
    return action(T{});
  else
    return GEMMLAB_UNSUPPORTED;
}

// Calls action(T{}) with the stored type. i32 is unsigned, whose overflow wraps; tf32 is stored as float.
template <class Action> gemmlab_status with_element(gemmlab_type type, Action action) {
  switch (type) {
  case GEMMLAB_F32:
  case GEMMLAB_TF32:
    return call_if_built<TYPE_F32 | TYPE_TF32, float>(action);
  case GEMMLAB_F64:
    return call_if_built<TYPE_F64, double>(action);
  case GEMMLAB_I32:
    return call_if_built<TYPE_I32, uint32_t>(action);
  case GEMMLAB_F16:
    return call_if_built<TYPE_F16, __half>(action);
  case GEMMLAB_BF16:
    return call_if_built<TYPE_BF16, __nv_bfloat16>(action);
  case GEMMLAB_E4M3:
  case GEMMLAB_I8: // see common/eight_bits.cuh
    break;
  }
  return gemmlab_fail(GEMMLAB_UNSUPPORTED, "it has no kernel for this type");
}
