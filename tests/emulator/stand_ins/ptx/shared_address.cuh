#pragma once

#include <cstdint>

namespace ptx {

// Never defined: headers that mention it compile, and a kernel that really uses it fails to link.
uint32_t shared_address(const void *pointer);

} // namespace ptx
