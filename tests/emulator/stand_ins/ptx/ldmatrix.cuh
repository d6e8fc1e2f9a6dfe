// A lane reads its row here, where the sanitizers see it. tensor_core.cpp deals the rows out.
#pragma once

#include <array>
#include <cstdint>

namespace emulator {

using MatrixRow = std::array<uint16_t, 8>;

void deal_rows(uint32_t (&words)[4], MatrixRow row, bool transposed);

[[gnu::noinline]] inline void load_matrices(uint32_t (&words)[4], const void *row, bool transposed) {
  if (reinterpret_cast<uintptr_t>(row) % 16 != 0)
    fault("ldmatrix from a row that is not aligned to 16 bytes");
  deal_rows(words, *static_cast<const MatrixRow *>(row), transposed);
}

} // namespace emulator

namespace ptx {

inline void ldmatrix(uint32_t (&words)[4], const void *row) { emulator::load_matrices(words, row, false); }

inline void ldmatrix_transposed(uint32_t (&words)[4], const void *row) {
  emulator::load_matrices(words, row, true);
}

} // namespace ptx
