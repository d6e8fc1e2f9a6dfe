#pragma once

namespace ptx {

// To a relative error of 2^-11; sm_75.
__device__ inline float tanh(float x) {
  asm("tanh.approx.f32 %0, %0;" : "+f"(x));
  return x;
}

} // namespace ptx
