// Blocks start in order, and so go through a dense batch from front to back. That lets L2 fetch A and B
// before they are needed: the first blocks' shares while the previous kernel drains, and later ones while
// earlier blocks multiply and store. It does nothing before sm_90.
#pragma once

#include "common/problem.h"
#include "ptx/streaming.cuh"

namespace batch {

class Lookahead {
public:
  // `lead_bytes` is how far `go_on` runs ahead; 0 for not at all. L2 must keep that much until it is read.
  Lookahead(const gemmlab_problem &problem, const gemmlab_operands &operands, double items_per_block,
            double lead_bytes)
      : a(run_of(problem, operands.a, problem.m, problem.stride_a, items_per_block)),
        b(run_of(problem, operands.b, problem.n, problem.stride_b, items_per_block)) {
    if (a.share + b.share == 0)
      return;
    const double block_bytes = static_cast<double>(a.share + b.share) / ONE;
    early = static_cast<unsigned>(EARLY_BYTES / block_bytes);
    distance = lead_bytes > 0 ? static_cast<unsigned>(lead_bytes / block_bytes + 1 / items_per_block) : 0;
  }

  // One thread calls each. This one may come before the previous kernel has ended, since L2 stays coherent.
  __device__ void start() const {
    if (blockIdx.x < early)
      fetch(blockIdx.x);
  }

  __device__ void go_on() const {
    if (distance > 0 && blockIdx.x + distance >= early)
      fetch(blockIdx.x + distance);
  }

private:
  static constexpr double EARLY_BYTES = 10e6;
  static constexpr int64_t MOST_ITEM_BYTES = 1 << 20;
  static constexpr unsigned ONE = 256; // a share counts in such fractions of a byte

  // The aligned part of an operand, and a block's share of it.
  struct Run {
    const char *first;
    uint64_t bytes, share;

    __device__ void fetch(unsigned block) const {
      const uint64_t from = block * share / ONE / 16 * 16, next = (block + 1) * share / ONE / 16 * 16,
                     to = next < bytes ? next : bytes;
      if (from < to)
        ptx::prefetch_to_l2(first + from, static_cast<uint32_t>(to - from));
    }
  };

  static Run run_of(const gemmlab_problem &problem, const void *data, int64_t lines, int64_t stride,
                    double items_per_block) {
    const auto size = static_cast<int64_t>(gemmlab_type_size(problem.type));
    const auto skipped = static_cast<int64_t>(-reinterpret_cast<uintptr_t>(data) % 16);
    if (problem.batch <= 1 || stride != lines * problem.k || stride * size > MOST_ITEM_BYTES ||
        problem.batch * stride * size < skipped)
      return {};
    return {static_cast<const char *>(data) + skipped,
            static_cast<uint64_t>(problem.batch * stride * size - skipped) / 16 * 16,
            static_cast<uint64_t>(items_per_block * static_cast<double>(stride * size) * ONE)};
  }

  __device__ void fetch(unsigned block) const {
    a.fetch(block);
    b.fetch(block);
  }

  Run a, b;
  unsigned early = 0, distance = 0; // in blocks
};

} // namespace batch
