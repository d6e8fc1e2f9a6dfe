#pragma once

#include <cstdint>

namespace ptx {

inline uint16_t load_or_zero(const uint16_t *global, bool exists) { return exists ? *global : 0; }

} // namespace ptx
