// The operands of one block of split_short, with all of K in shared memory, and how they get there.
#pragma once

#include "common/element.cuh"
#include "common/operand.cuh"
#include "hopper/pipeline.cuh"
#include "ptx/settle.cuh"
#include "split/tf32_halves.cuh"

namespace hopper {

// K is cut into stages. A stage has a row of four quads for each line of A, then for the high halves of each
// line of B, then for the low ones. Under wgmma's 64-byte swizzle, quad q of row r lies at q ^ r / 2 % 4.
constexpr int QUAD = 4, QUADS = 4, STAGE_DEPTH = QUADS * QUAD, STAGE_ROW_BYTES = STAGE_DEPTH * sizeof(float);
constexpr int STAGE_GROUP_BYTES = GROUP_ROWS * STAGE_ROW_BYTES;
using Quad = Vector<uint32_t, QUAD>;

__device__ inline uint32_t quad_offset(unsigned row, unsigned quad) {
  return row * STAGE_ROW_BYTES + (quad ^ row / 2 % QUADS) * sizeof(Quad);
}

struct ShortTile {
  int rows, columns; // multiples of a warp's size

  __host__ __device__ int stage_bytes() const { return (rows + 2 * columns) * STAGE_ROW_BYTES; }
  __device__ int plane_bytes() const { return columns * STAGE_ROW_BYTES; }
};

struct ShortOperand {
  Operand<float> operand;
  bool by_quads; // K runs along its rows, and they divide into aligned quads
};

// 32 lines of a few stages, on their way through a warp's registers. What lies outside the operand becomes
// zero.
class WarpLoad {
public:
  static constexpr int MOST_STAGES = 4;

  __device__ WarpLoad(const ShortOperand &from, int first_line, int first_k, int stages)
      : k_major(from.operand.k_major), stages(stages) {
    const Operand<float> &operand = from.operand;
    const int line = first_line + (k_major ? lane() / QUADS : lane()),
              k = first_k + (k_major ? lane() % QUADS * QUAD : 0);
    const int lines = static_cast<int>(operand.lines) - line, depth = static_cast<int>(operand.depth) - k;
    const auto *source = reinterpret_cast<const uint32_t *>(operand.data) +
                         (k_major ? line : k) * operand.ld + (k_major ? k : line);
    if (!k_major)
      load_along_lines(source, operand.ld, lines > 0 ? depth : 0);
    else if (from.by_quads)
      load_along_k<QUAD>(source, operand.ld, lines, depth);
    else
      load_along_k<1>(source, operand.ld, lines, depth);
  }

  // With a `plane_bytes` that is not 0, as halves that lie so far apart. Says whether this lane's values can
  // be split.
  __device__ bool store(uint32_t target, int stage_bytes, int plane_bytes) const {
    uint32_t places[QUADS];
#pragma unroll
    for (int i = 0; i < QUADS; i++)
      places[i] = k_major ? quad_offset(lane() / QUADS, lane() % QUADS) + i * STAGE_GROUP_BYTES
                          : quad_offset(lane(), i);
    bool all_fit = true;
    each_stage([&](int stage) {
#pragma unroll
      for (int i = 0; i < STAGE_DEPTH; i++)
        all_fit &= fabsf(__uint_as_float(quads[stage][i / QUAD][i % QUAD])) < TF32_SAFE_LIMIT;
      if (plane_bytes == 0) {
#pragma unroll
        for (int i = 0; i < QUADS; i++)
          *in_shared<Quad>(target + places[i]) = quads[stage][i];
      } else {
#pragma unroll
        for (int i = 0; i < QUADS; i++) {
          Quad high, low;
#pragma unroll
          for (int j = 0; j < QUAD; j++)
            split_into_tf32(quads[stage][i][j], high[j], low[j]);
          *in_shared<Quad>(target + places[i]) = high;
          *in_shared<Quad>(target + places[i] + plane_bytes) = low;
        }
      }
      target += stage_bytes;
    });
    return all_fit;
  }

private:
  template <class Action> __device__ void each_stage(Action action) const {
#pragma unroll
    for (int stage = 0; stage < MOST_STAGES; stage++) {
      action(stage);
      if (stage + 1 == stages)
        break;
    }
  }

  // A lane has one line.
  __device__ void load_along_lines(const uint32_t *source, int64_t ld, int depth) {
    each_stage([&](int stage) {
#pragma unroll
      for (int i = 0; i < STAGE_DEPTH; i++, source += ld) {
        ptx::settle_global(source);
        quads[stage][i / QUAD][i % QUAD] = stage * STAGE_DEPTH + i < depth ? *source : 0;
      }
    });
  }

  // A lane has the same quad of every eighth line.
  template <int WIDTH>
  __device__ void load_along_k(const uint32_t *source, int64_t ld, int lines, int depth) {
    using Piece = Vector<uint32_t, WIDTH>;
    const uint32_t *rows[QUADS];
    int depths[QUADS];
#pragma unroll
    for (int i = 0; i < QUADS; i++, source += GROUP_ROWS * ld) {
      rows[i] = source;
      depths[i] = i * GROUP_ROWS < lines ? depth : 0;
      ptx::settle_global(rows[i]);
      ptx::settle(depths[i]);
    }
    each_stage([&](int stage) {
#pragma unroll
      for (int i = 0; i < QUADS; i++)
#pragma unroll
        for (int j = 0; j < QUAD; j += WIDTH) {
          const int k = stage * STAGE_DEPTH + j;
          Piece piece = {};
          if (k < depths[i])
            piece = *reinterpret_cast<const Piece *>(rows[i] + k);
          reinterpret_cast<Piece &>(quads[stage][i][j]) = piece;
        }
    });
  }

  Quad quads[MOST_STAGES][QUADS];
  bool k_major;
  int stages;
};

} // namespace hopper
