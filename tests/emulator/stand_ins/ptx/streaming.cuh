// There are no caches here.
#pragma once

#include <cstdint>
#include <initializer_list>

namespace ptx {

inline uint4 load_once(const void *source) { return *static_cast<const uint4 *>(source); }

// Reads both ends, so that the sanitizers see a range that is not aligned or leaves its array.
inline void prefetch_to_l2(const void *source, uint32_t bytes) {
  const auto *first = static_cast<const char *>(source);
  for (const char *end : {first, first + bytes - sizeof(uint4)}) [[maybe_unused]]
    const volatile unsigned word = reinterpret_cast<const uint4 *>(end)->w;
}

} // namespace ptx
