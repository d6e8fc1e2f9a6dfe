// The host's half of batch_flat: how many items a block takes, and how they lie in shared memory.
#pragma once

#include "batch/cost.h"
#include "batch/patches.cuh"
#include "common/problem.h"

#include <algorithm>

namespace batch {

// Patches::BLOCKS_PER_SM counts blocks of this size.
constexpr int MOST_THREADS = 256;

struct Layout {
  int items = 0; // 0 if not even one fits
  RunLayout a, b, sums;
  bool dense_c = false;
  int shift_c = 0; // how far C starts into a vector of sums
  unsigned blocks = 0, threads = 0;
  size_t bytes = 0;
};

// A run before its count of items is known, in elements.
struct RunSize {
  int64_t rows, columns, ld, stride;
  int64_t element_bytes;
  int64_t row_gap = 0, item_gap = 0; // at most one of them

  // Where threads have a patch each and rows are short, neighbouring threads are in different items.
  template <class Patches> RunSize with_gaps(bool is_aligned, int64_t between_rows) const {
    constexpr int64_t LONG_ROW_BYTES = 64;
    const int64_t vector = 16 / element_bytes;
    RunSize spread = *this;
    if (!is_aligned || ld != columns || (stride != rows * ld && stride != 0))
      return spread;
    if (Patches::THREADS_PER_PATCH == 1 && columns * element_bytes < LONG_ROW_BYTES)
      spread.item_gap = rows * columns % (2 * vector) == 0 ? vector : 0;
    else if (between_rows > 0 && columns % (2 * between_rows) == 0)
      spread.row_gap = between_rows;
    return spread;
  }

  int64_t extent() const { return (rows - 1) * ld + columns; }
  int64_t staged_stride() const { return stride > 0 ? stride + rows * row_gap + item_gap : 0; }
  int64_t item_bytes() const { return staged_stride() * element_bytes; }
  int64_t bytes(int64_t items) const {
    const int64_t one = (extent() + rows * row_gap + MOST_OVERRUN) * element_bytes + 16;
    return round_up(one + (items - 1) * item_bytes(), 16);
  }

  // Takes the next bytes of shared memory. A step that is never taken may be too long for an int.
  RunLayout place(int items, size_t &used) const {
    const int64_t gap = row_gap + item_gap, vectors = (row_gap > 0 ? 1 : rows) * columns * element_bytes / 16;
    const RunLayout layout = {.offset = static_cast<int>(used),
                              .extent = static_cast<int>(extent()),
                              .pitch = rows > 1 ? static_cast<int>(ld + row_gap) : 0,
                              .stride = items > 1 ? static_cast<int>(staged_stride()) : 0,
                              .gap = static_cast<int>(gap),
                              .gaps_per_vector =
                                  gap > 0 ? static_cast<unsigned>(ceil_div(int64_t{1} << 32, vectors)) : 0};
    used += bytes(items);
    return layout;
  }
};

template <class Patches, class T> RunSize size_of(const Operand<T> &operand, int64_t stride) {
  const RunSize size = {operand.k_major ? operand.lines : operand.depth,
                        operand.k_major ? operand.depth : operand.lines, operand.ld, stride, sizeof(T)};
  return size.with_gaps<Patches>(is_aligned(operand.data, 16), Patches::INPUT_GAP);
}

// As many items as fit WANTED_BYTES, but few enough to give each SM several blocks.
template <class Patches, class T>
Layout layout_of(const gemmlab_problem &problem, const gemmlab_operands &operands, const gemmlab_card &card) {
  constexpr int ACC_BYTES = sizeof(AccumulatorOf<T>), WANTED_BYTES = 27 << 10, LARGE_BYTES = 32 << 10,
                BLOCKS_FOR_AN_SM = 8;
  const int64_t m = problem.m, n = problem.n, batch = gemmlab_item_count(&problem);
  Layout layout;
  layout.dense_c = problem.ldc == n && (problem.stride_c == m * n || batch == 1);
  layout.shift_c = reinterpret_cast<uintptr_t>(operands.c) / gemmlab_c_size(&problem) % (16 / ACC_BYTES);
  const RunSize a = size_of<Patches>(operand_a<T>(problem, operands), problem.stride_a);
  const RunSize b = size_of<Patches>(operand_b<T>(problem, operands), problem.stride_b);
  const RunSize sums =
      RunSize{m, n, n, m * n, ACC_BYTES}.with_gaps<Patches>(layout.shift_c == 0, Patches::SUM_GAP);
  const int64_t first = a.bytes(1) + b.bytes(1) + sums.bytes(1),
                further = a.item_bytes() + b.item_bytes() + sums.item_bytes();
  if (first > static_cast<int64_t>(card.shared_per_block))
    return layout;

  const int64_t most_items = 1 + std::max<int64_t>(WANTED_BYTES - first, 0) / further;
  layout.items =
      static_cast<int>(std::min(most_items, ceil_div(batch, int64_t{BLOCKS_FOR_AN_SM} * card.sm_count)));
  layout.blocks = ceil_div(batch, layout.items);
  layout.threads = first > LARGE_BYTES ? MOST_THREADS : MOST_THREADS / 2;
  layout.a = a.place(layout.items, layout.bytes);
  layout.b = b.place(layout.items, layout.bytes);
  layout.sums = sums.place(layout.items, layout.bytes);
  return layout;
}

template <class Patches, class T>
PatchGrid grid_of(const gemmlab_problem &problem, const gemmlab_operands &operands, const Layout &layout) {
  const auto aligned = [](const void *data, int64_t steps) {
    return is_aligned(data, alignof(Vector<T, Patches::INPUT_VECTOR>)) && steps % Patches::INPUT_VECTOR == 0;
  };
  const auto down = static_cast<int>(ceil_div(problem.m, Patches::SIDE));
  const auto across = static_cast<int>(ceil_div(problem.n, Patches::SIDE));
  const int workers = static_cast<int>(layout.threads) / Patches::THREADS_PER_PATCH;
  return {.m = static_cast<int>(problem.m),
          .n = static_cast<int>(problem.n),
          .k = static_cast<int>(problem.k),
          .a_k_major = !problem.trans_a,
          .b_k_major = problem.trans_b,
          .aligned = aligned(operands.a, gemmlab_row_steps_a(&problem)) &&
                     aligned(operands.b, gemmlab_row_steps_b(&problem)) &&
                     (layout.shift_c | problem.n) % Patches::SUM_VECTOR == 0,
          .items_at_once = std::max(workers / (down * across), 1),
          .down = down,
          .across = Divisor(across),
          .per_item = Divisor(down * across)};
}

} // namespace batch
