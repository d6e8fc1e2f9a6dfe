// A load from global memory under a predicate. The same in C++ becomes a branch, and a kernel with hundreds
// of those takes the compiler much longer.
#pragma once

#include <cstdint>

namespace ptx {

// Not through the read-only cache, so it may read what an earlier kernel of a dependent launch wrote.
__device__ inline uint16_t load_or_zero(const uint16_t *global, bool exists) {
  uint16_t value;
  asm volatile(
      "{ .reg .pred exists; setp.ne.s32 exists, %2, 0; mov.b16 %0, 0; @exists ld.global.b16 %0, [%1]; }"
      : "=&h"(value)
      : "l"(global), "r"(int{exists}));
  return value;
}

} // namespace ptx
