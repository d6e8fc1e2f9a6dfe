// The C++ types behind the 8-bit inputs, and their scales as a kernel sees them.
#pragma once

#include "common/element.cuh"
#include "common/scales.h"

// Only the tensor cores and conversions look inside it.
struct E4m3 {
  uint8_t bits;
};

// What the tensor cores sum an 8-bit type in. As for i32, unsigned stands for a signed sum that wraps.
template <class T> using TensorSumOf = std::conditional_t<std::is_same_v<T, int8_t>, uint32_t, float>;

// Calls action(T{}) with the stored type of 8-bit inputs. with_element(gemmlab_c_type(...)) gives that of C.
template <class Action> gemmlab_status with_8_bit_element(gemmlab_type type, Action action) {
  if (type == GEMMLAB_E4M3)
    return call_if_built<TYPE_E4M3, E4m3>(action);
  if (type == GEMMLAB_I8)
    return call_if_built<TYPE_I8, int8_t>(action);
  return gemmlab_fail(GEMMLAB_UNSUPPORTED, "it has no kernel for this type");
}

// One operand's.
struct Scales {
  const float *data; // null means 1
  gemmlab_scale_layout layout;

  __device__ float at(int64_t matrix, int64_t line, int64_t k_block) const {
    return data ? data[gemmlab_scale_index(layout, matrix, line, k_block)] : 1;
  }
};

inline Scales scales_of_a(const gemmlab_problem &problem, const gemmlab_operands &operands) {
  return {operands.scale_a, gemmlab_scales_of_a(&problem)};
}

inline Scales scales_of_b(const gemmlab_problem &problem, const gemmlab_operands &operands) {
  return {operands.scale_b, gemmlab_scales_of_b(&problem)};
}
