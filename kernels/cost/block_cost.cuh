// The cost model of the kernels whose blocks are small and short.
#pragma once

#include "cost/coefficients.h"
#include "cost/rates.h"

#include <algorithm>
#include <cmath>

// What one block costs its SM. Blocks on one SM are busy in turn, but wait at the same time.
struct BlockCost {
  double busy_clocks, waiting_clocks;
  int threads, registers;
  size_t shared_bytes = 0;
};

inline double blocks_at_once(const gemmlab_card &card, const BlockCost &cost) {
  constexpr size_t REGISTERS_PER_SM = 64 << 10;
  const size_t threads = std::min<size_t>(card.threads_per_sm, REGISTERS_PER_SM / cost.registers);
  const size_t by_shared = card.shared_per_sm / (cost.shared_bytes + GEMMLAB_SHARED_RESERVED_PER_BLOCK);
  return static_cast<double>(std::max<size_t>(std::min(threads / cost.threads, by_shared), 1));
}

inline double multiply_add_clocks(const gemmlab_problem &problem, const gemmlab_card &card, double count) {
  return count / gemmlab_sm_rate(&card, gemmlab_fma_unit(problem.type));
}

// To move A, B and C, when the larger operand is read `passes` times: only once, if L2 keeps it.
inline double traffic_us(const gemmlab_problem &problem, const gemmlab_card &card, int64_t passes) {
  const auto bytes = [&](int64_t rows, int64_t columns) {
    return static_cast<double>(rows) * static_cast<double>(columns) *
           static_cast<double>(gemmlab_type_size(problem.type));
  };
  const double wide = bytes(std::max(problem.m, problem.n), problem.k);
  const double reads = 2 * wide > static_cast<double>(card.l2_bytes) ? static_cast<double>(passes) : 1;
  return gemmlab_traffic_us(&problem, &card,
                            wide * reads + bytes(std::min(problem.m, problem.n), problem.k) +
                                bytes(problem.m, problem.n) * (problem.beta != 0 ? 2 : 1));
}

// Where writing C is most of the work. Writes are slower than reads, and more so where two blocks share a
// sector. With beta, the read has already brought that sector into L2.
inline double writing_us(const gemmlab_problem &problem, const gemmlab_card &card) {
  const bool across = problem.ldc * gemmlab_type_size(problem.type) % GEMMLAB_SECTOR_BYTES != 0;
  const double slowdown =
      across ? FITTED(&card, "block.unaligned_write_slowdown") : FITTED(&card, "block.write_slowdown");
  return gemmlab_operands_us(&problem, &card) * (problem.beta != 0 ? 1 : slowdown);
}

inline double grid_us(const gemmlab_card &card, double blocks, const BlockCost &cost, double memory_us) {
  const double per_sm = std::ceil(blocks / card.sm_count),
               waves = std::ceil(per_sm / blocks_at_once(card, cost));
  return gemmlab_kernel_us(&card, 0, per_sm * cost.busy_clocks + waves * cost.waiting_clocks, memory_us,
                           FITTED(&card, "block.overlap_power"));
}
