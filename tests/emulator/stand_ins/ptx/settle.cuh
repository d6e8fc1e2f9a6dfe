// Where a value is computed makes no difference here.
#pragma once

#include "ptx/grid_dependency.cuh"

namespace ptx {

template <class T> void settle(T & /*value*/) {}
template <class T> void settle_global(T *& /*pointer*/) {}
template <class T> void settle_shared(T *& /*pointer*/) {}
inline void wait_once_settled() {}

} // namespace ptx
