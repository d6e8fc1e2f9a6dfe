// The estimate of batch_flat.
#pragma once

#include "batch/flat_layout.cuh"

#include <array>
#include <cmath>

namespace batch {

// An SM's clocks for a warp's patches: to start and write them, and for each value of K. The last two are
// added for each value of K where the reads are not vectors, and for each further turn at the banks.
struct PatchClocks {
  double start, per_k, unaligned, per_conflict;
};

template <class Patches, class T> constexpr PatchClocks patch_clocks() {
  if (Patches::THREADS_PER_PATCH == 1)
    return sizeof(T) == 8   ? PatchClocks{165, 15.3, 1.6, 0}
           : sizeof(T) == 4 ? PatchClocks{47, 8.8, 3, 0}
                            : PatchClocks{80, 11.7, 0.9, 0};
  return sizeof(T) == 8        ? PatchClocks{23, 3.1, 0, 1.55}
         : Patches::SIDE == 16 ? PatchClocks{21.4, 0.85, 0.61, 0.88}
                               : PatchClocks{71, 1.54, 1.9, 1.86};
}

// The further turns at the banks that a warp takes to read a word of a fragment, one value at a time.
template <class T> int bank_conflicts(int pitch, bool k_major) {
  constexpr int PER_WORD = sizeof(T) == 2 ? 2 : 1, BANKS = sizeof(T) == 8 ? WARP_SIZE / 2 : WARP_SIZE;
  std::array<int64_t, BANKS> words;
  std::array<int, BANKS> turns = {};
  for (int lane = 0; lane < BANKS; lane++) {
    const int64_t line = lane / 4, k = lane % 4 * PER_WORD;
    words[lane] = (k_major ? line * pitch + k : k * pitch + line) / PER_WORD;
    turns[words[lane] % BANKS] += std::count(words.begin(), words.begin() + lane, words[lane]) == 0;
  }
  return *std::max_element(turns.begin(), turns.end()) - 1;
}

template <class Patches, class T>
double block_clocks(const gemmlab_problem &problem, const gemmlab_card &card, const Layout &layout) {
  constexpr bool BY_WARPS = Patches::THREADS_PER_PATCH > 1, IS_F64 = sizeof(T) == 8;
  constexpr PatchClocks CLOCKS = patch_clocks<Patches, T>();
  constexpr double SUMS = double{Patches::SIDE * Patches::SIDE * WARP_SIZE} / Patches::THREADS_PER_PATCH;
  const PatchGrid grid = grid_of<Patches, T>(problem, {}, layout);
  const gemmlab_unit unit = !BY_WARPS ? gemmlab_fma_unit(problem.type)
                            : IS_F64  ? GEMMLAB_UNIT_TENSOR_F64
                                      : GEMMLAB_UNIT_TENSOR_F16;
  double per_k = CLOCKS.per_k;
  if (!grid.aligned || Patches::INPUT_VECTOR == 1)
    per_k += CLOCKS.unaligned + CLOCKS.per_conflict *
                                    (bank_conflicts<T>(layout.a.pitch, grid.a_k_major) +
                                     bank_conflicts<T>(layout.b.pitch, grid.b_k_major)) /
                                    2;
  const auto depth = static_cast<double>(round_up(problem.k, !BY_WARPS ? 1 : IS_F64 ? 8 : 16));
  const int64_t warps =
      ceil_div(int64_t{layout.items} * grid.per_item.value * Patches::THREADS_PER_PATCH, WARP_SIZE);
  return static_cast<double>(warps) *
         (CLOCKS.start + depth * std::max(per_k, SUMS / gemmlab_sm_rate(&card, unit)));
}

template <class Patches, class T> double flat_us(const gemmlab_problem &problem, const gemmlab_card &card) {
  constexpr double BLOCK_WAIT_US = 0.87, BYTE_WAIT_US = 19e-6, LONE_THREADS_SLOWDOWN = 1.5;
  const Layout layout = layout_of<Patches, T>(problem, {}, card);
  if (layout.items == 0)
    return INFINITY;
  const auto per_sm = static_cast<double>(ceil_div(layout.blocks, card.sm_count));
  const auto resident = static_cast<double>(
      std::clamp<size_t>(card.shared_per_sm / (layout.bytes + GEMMLAB_SHARED_RESERVED_PER_BLOCK), 1,
                         Patches::BLOCKS_PER_SM * MOST_THREADS / layout.threads));
  const double block_us = gemmlab_clocks_to_us(&card, block_clocks<Patches, T>(problem, card, layout)) *
                          (resident == 1 && Patches::THREADS_PER_PATCH == 1 ? LONE_THREADS_SLOWDOWN : 1);
  // A run takes the space between its rows and items along.
  const double staged = static_cast<double>((layout.items - 1) * (problem.stride_a + problem.stride_b) +
                                            layout.a.extent + layout.b.extent);
  const double staging_us = gemmlab_l2_us(&card, layout.blocks * staged * sizeof(T));
  const double wait_us = BLOCK_WAIT_US + BYTE_WAIT_US * static_cast<double>(layout.bytes);
  return gemmlab_overlapped_us(&problem, std::max(gemmlab_batch_traffic_us(&problem, &card), staging_us),
                               per_sm * block_us, std::ceil(per_sm / resident) * (wait_us + block_us));
}

} // namespace batch
