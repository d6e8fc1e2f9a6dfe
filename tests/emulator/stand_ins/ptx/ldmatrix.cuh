#pragma once

#include <cstdint>

namespace ptx {

// The 32 rows that a warp reads, as 16-bit values: row r of matrix i is at [8 * i + r].
inline auto gather_rows(const void *row) {
  if (reinterpret_cast<uintptr_t>(row) % 16 != 0)
    emulator::fault("ldmatrix from a row that is not aligned to 16 bytes");
  return emulator::gather_warp(*static_cast<const std::array<uint16_t, 8> *>(row));
}

inline void ldmatrix(uint32_t (&words)[4], const void *row) {
  const auto rows = gather_rows(row);
  const int g = emulator::lane() / 4, t = emulator::lane() % 4;
  for (int i = 0; i < 4; i++)
    words[i] = rows[8 * i + g][2 * t] | uint32_t{rows[8 * i + g][2 * t + 1]} << 16;
}

inline void ldmatrix_transposed(uint32_t (&words)[4], const void *row) {
  const auto rows = gather_rows(row);
  const int g = emulator::lane() / 4, t = emulator::lane() % 4;
  for (int i = 0; i < 4; i++)
    words[i] = rows[8 * i + 2 * t][g] | uint32_t{rows[8 * i + 2 * t + 1][g]} << 16;
}

} // namespace ptx
