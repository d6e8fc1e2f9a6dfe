// C of a product of 8-bit inputs. Its type is chosen at run time, so that one main loop serves them all.
#pragma once

#include "common/eight_bits.cuh"
#include "hopper/boxes.cuh"

namespace hopper {

__device__ inline float as_float(float sum) { return sum; }
__device__ inline float as_float(uint32_t sum) { return static_cast<float>(static_cast<int32_t>(sum)); }

struct ScaledOutput {
  gemmlab_type type;
  bool is_uniform; // all sums have the same factor, and no bias
  int m, n;
  Output<uint32_t> exact;   // all of an i32 C; of another, where it lies
  Epilogue<float> epilogue; // beta and the activation
  float alpha;
  const void *bias;
  Scales of_a, of_b; // unless they are block scales, which the main loop applies

  // Calls action(Output<T>) for a floating C. That Output only rounds.
  template <class Action> __device__ __forceinline__ void visit(Action action) const {
    type == GEMMLAB_BF16  ? action(as<__nv_bfloat16>())
    : type == GEMMLAB_F16 ? action(as<__half>())
                          : action(as<float>());
  }

  // Four neighbours in a row of a floating C, which have their scales, alpha and bias.
  __device__ void store(int row, int column, const Vector<float, 4> &scaled) const {
    Epilogue<float>::Inputs inputs[4] = {};
    if (epilogue.beta != 0)
      visit([&](const auto &output) {
#pragma unroll
        for (int i = 0; i < 4; i++)
          if (row < output.m && column + i < output.n)
            inputs[i].old = static_cast<float>(output.c[row * output.ld + column + i]);
      });
    const Vector<float, 4> values = epilogue(scaled, inputs);
    visit([&](const auto &output) { output.store(row, column, values); });
  }

  template <class T> __device__ Output<T> as() const {
    return {reinterpret_cast<T *>(exact.c), exact.m, exact.n, exact.ld, exact.rows_aligned};
  }
};

inline ScaledOutput scaled_output_of(const gemmlab_job &job, const gemmlab_operands &operands) {
  const gemmlab_problem &problem = job.problem;
  const bool by_block = problem.scaling == GEMMLAB_SCALING_BLOCK;
  ScaledOutput output = {.type = gemmlab_c_type(&problem),
                         .is_uniform = problem.scaling != GEMMLAB_SCALING_ROW && !problem.bias,
                         .m = static_cast<int>(problem.m),
                         .n = static_cast<int>(problem.n),
                         .exact = output_of<uint32_t>(job, operands),
                         .epilogue = fusing_epilogue_of<float>(job, operands),
                         .alpha = static_cast<float>(problem.alpha),
                         .bias = operands.bias,
                         .of_a = by_block ? Scales{} : scales_of_a(problem, operands),
                         .of_b = by_block ? Scales{} : scales_of_b(problem, operands)};
  output.exact.rows_aligned = is_aligned(operands.c, 16) && problem.ldc * gemmlab_c_size(&problem) % 16 == 0;
  output.epilogue.alpha = 1;
  return output;
}

// What a tile of C is multiplied by and has added to it. THREADS threads read it before the main loop, which
// hides the wait, and share it afterwards through a Table in shared memory.
template <int ROWS, int COLUMNS, int THREADS> class TileFactors {
  static constexpr int OWN_COLUMNS = ceil_div(COLUMNS, THREADS);
  static_assert(ROWS <= THREADS);

public:
  struct Column {
    float scale, bias;
  };

  struct Table {
    alignas(16) Column columns[OWN_COLUMNS * THREADS];
    float rows[THREADS];
  };

  __device__ void fetch(const ScaledOutput &output, Corner in_c) {
    row_scale = output.of_a.at(0, min(in_c.row + thread(), output.m - 1), 0);
#pragma unroll
    for (int i = 0; i < OWN_COLUMNS; i++) {
      const int column = min(in_c.column + i * THREADS + thread(), output.n - 1);
      column_scales[i] = output.of_b.at(0, column, 0);
      bias_bits[i] = !output.bias                 ? 0
                     : output.type == GEMMLAB_F32 ? static_cast<const uint32_t *>(output.bias)[column]
                                                  : static_cast<const uint16_t *>(output.bias)[column];
    }
  }

  __device__ void publish(const ScaledOutput &output, Table &table) const {
    table.rows[thread()] = row_scale;
#pragma unroll
    for (int i = 0; i < OWN_COLUMNS; i++) {
      const uint32_t bits = bias_bits[i];
      const float bias = output.type == GEMMLAB_F16
                             ? __half2float(__ushort_as_half(bits))
                             : __uint_as_float(output.type == GEMMLAB_F32 ? bits : bits << 16);
      table.columns[i * THREADS + thread()] = {output.alpha * column_scales[i], bias};
    }
  }

  // Where the output is uniform, this stands in for the Table.
  __device__ float uniform(const ScaledOutput &output) const {
    return output.alpha * row_scale * column_scales[0];
  }

  template <class Sum> __device__ static float scaled(Sum sum, float row_scale, Column column) {
    return fmaf(as_float(sum) * row_scale, column.scale, column.bias);
  }

private:
  __device__ static int thread() { return threadIdx.x % THREADS; }

  float row_scale, column_scales[OWN_COLUMNS];
  uint32_t bias_bits[OWN_COLUMNS];
};

} // namespace hopper
