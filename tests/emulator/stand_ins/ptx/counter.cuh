// One thread runs at a time.
#pragma once

namespace ptx {

inline int counter_read(const int *counter) { return *counter; }
inline int counter_add_one(int *counter) { return (*counter)++; }

} // namespace ptx
