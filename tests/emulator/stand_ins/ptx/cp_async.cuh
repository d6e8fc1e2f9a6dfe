#pragma once

namespace ptx {

template <int BYTES> void cp_async(void *shared, const void *global, int valid_bytes) {
  emulator::start_copy(shared, global, BYTES, valid_bytes);
}

template <int BYTES, bool = false> void cp_async_or_zero(void *shared, const void *global, bool exists) {
  cp_async<BYTES>(shared, global, exists ? BYTES : 0);
}

inline void cp_async_commit() { emulator::commit_copies(); }

template <int PENDING> void cp_async_wait() { emulator::wait_for_copies(PENDING); }

} // namespace ptx
