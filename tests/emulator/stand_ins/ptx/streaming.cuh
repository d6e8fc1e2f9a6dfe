// There are no caches here.
#pragma once

#include <cstdint>

namespace ptx {

inline uint4 load_once(const void *source) { return *static_cast<const uint4 *>(source); }
inline void prefetch_to_l2(const void * /*source*/, uint32_t /*bytes*/) {}

} // namespace ptx
