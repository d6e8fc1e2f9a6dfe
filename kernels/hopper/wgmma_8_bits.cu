// `wgmma` for e4m3 and i8. A step is 128 bytes of K as in 16 bits, so the loads, the schedules and the stores
// are the same. What differs is e4m3's main loop (multiply_e4m3.cuh), and the scales.
#include "hopper/block_scales.cuh"
#include "hopper/multiply_e4m3.cuh"
#include "hopper/register_epilogue.cuh"
#include "hopper/stream_k.cuh"
#include "hopper/tma_store.cuh"

namespace {
using namespace hopper;

// A lane's block scales for one step.
class BlockFactors {
  static constexpr int UNIT = GEMMLAB_BLOCK_SCALED_WIDTH_UNIT;

public:
  static constexpr bool READS_STAGE = false;

  // The lane's first row in the tile, and the tile's first column in its block of B.
  __device__ BlockFactors(const StageScales &scales, unsigned row, unsigned column, unsigned step)
      : of_a{scales.of_a[row], scales.of_a[row + GROUP_ROWS]} {
    const unsigned own = step % StageScales::STEPS;
    of_b[0] = scales.of_b[0][own];
    of_b[1] = scales.of_b[column / UNIT][own];
    of_b[2] = scales.of_b[1][own];
  }

  // Multiplying any sooner would wait for the loads between two wgmmas.
  __device__ float operator[](int i) const { return of_a[i / 2 % 2] * of_b[min(2 * i / UNIT, 2)]; }

private:
  float of_a[2], of_b[3]; // for the tile's first and second 64 columns, and for the rest
};

template <class T, Tile BLOCK> struct Scheme : ScaledLoader<T, false> {
  static constexpr Tile TILE = BLOCK;
  static constexpr bool IS_E4M3 = std::is_same_v<T, E4m3>, LANES_READ_STAGES = false;
  static constexpr bool TAKES_TURNS = IS_E4M3 && TILE.bm > WARPGROUP_ROWS; // see multiply_in_turn
  static constexpr int COUNT = TILE.bn / 2, WARPS = TILE.bm / WARP_ROWS, LEAST = gemmlab_least_width(TILE.bm);
  using Factors = TileFactors<WARPGROUP_ROWS, TILE.bn, WARPGROUP>;
  using Table = typename Factors::Table;

  // Each warp's staging, and then each warpgroup's table.
  static int scratch_bytes(int staging_bytes) {
    return WARPS * staging_bytes + TILE.bm / WARPGROUP_ROWS * sizeof(Table);
  }

  struct Consumer {
    const ScaledArguments &arguments;
    Ring<Scheme> &ring;
    char *staging = ring.scratch() + warp() * arguments.staging_bytes;
    TmaStore<uint32_t, TILE.bn, IS_E4M3 ? 0 : 4> exact_store = {arguments.maps_of_c, arguments.width,
                                                                staging};
    TensorSumOf<T> acc[COUNT] = {};
    Factors factors;
    int first_step, column_in_block, own_row = warp() * WARP_ROWS + acc_row(0);

    __device__ bool is_exact() const { return !IS_E4M3 && arguments.output.type == GEMMLAB_I32; }

    __device__ void begin(const Work &work) {
      if (TAKES_TURNS && work.turn == 0)
        Turns<2>().begin();
      first_step = work.first_step;
      column_in_block = work.corner.column % GEMMLAB_SCALE_BLOCK;
      if (work.turn == 0 || !arguments.output.is_uniform)
        factors.fetch(arguments.output,
                      {work.corner.row + warp() / WARPGROUP_WARPS * WARPGROUP_ROWS, work.corner.column});
    }

    __device__ __forceinline__ void compute(int steps) {
      clear(acc); // in i8, only so that the last tile's are not kept
      multiply_tile<TILE>(
          arguments, steps, exact_store, [&](int step, int end) __attribute__((always_inline)) {
            constexpr int UNIT = GEMMLAB_WIDTH_UNIT, SCALED_UNIT = GEMMLAB_BLOCK_SCALED_WIDTH_UNIT;
            if constexpr (!IS_E4M3)
              multiply_layout<T, LEAST, UNIT, true, true>(acc, arguments, ring, step, end);
            else if (arguments.scale_bytes[0] == 0)
              multiply_e4m3<LEAST, UNIT, 128>(acc, arguments, ring, step, end,
                                              [](uint32_t, int) { return Unscaled{}; });
            else
              multiply_e4m3<round_up(LEAST, SCALED_UNIT), SCALED_UNIT, 128>(
                  acc, arguments, ring, step, end, [&](uint32_t stage, int at) {
                    return BlockFactors(*in_shared<StageScales>(stage + arguments.scale_offset), own_row,
                                        column_in_block, first_step + at);
                  });
          });
    }

    __device__ __forceinline__ void finish(const Work &work) {
      const ScaledOutput &output = arguments.output;
      const Corner corner = {work.corner.row + warp() * WARP_ROWS, work.corner.column};
      const Table *table = output.is_uniform ? nullptr : publish_factors();
      if constexpr (!IS_E4M3)
        wait_for_products(acc, ring);
      exact_store.forget();
      if (!complete<TILE>(acc, arguments, work))
        return;
      if constexpr (!IS_E4M3)
        if (is_exact())
          return arguments.stores_by_tma ? exact_store.store(acc, output.exact.epilogue, corner)
                                         : store_in_fours(acc, output.exact, corner);
      if (table)
        scale(*table);
      else if (const float factor = factors.uniform(output); !IS_E4M3 || factor != 1)
        scale(factor);
      float values[COUNT];
#pragma unroll
      for (int i = 0; i < COUNT; i++)
        values[i] = __builtin_bit_cast(float, acc[i]);
      if (!arguments.stores_by_tma)
        return store_in_fours(values, output, corner);
      activate_columns(values, output.epilogue.activation, arguments.width);
      output.visit([&]<class Out>(const Output<Out> &) __attribute__((always_inline)) {
        TmaStore<Out, TILE.bn, 0>(arguments.maps_of_c, arguments.width, staging).store(values, {}, corner);
      });
    }

    __device__ void end_block(const Scheduler<TILE> &) {
      if constexpr (TAKES_TURNS)
        Turns<2>().end();
      exact_store.drain();
    }

    __device__ const Table *publish_factors() const {
      const int group = warp() / WARPGROUP_WARPS, barrier = own_warpgroup_barrier();
      Table *table = reinterpret_cast<Table *>(ring.scratch() + WARPS * arguments.staging_bytes) + group;
      ptx::barrier_sync<WARPGROUP>(barrier); // the last tile's is no longer read
      factors.publish(arguments.output, *table);
      ptx::barrier_sync<WARPGROUP>(barrier);
      return table;
    }

    // Calls action(i) for every fourth accumulator, but skips those far beyond the tile's width.
    template <class Action> __device__ __forceinline__ void for_each_four(Action action) const {
#pragma unroll
      for (int i = 0; i < COUNT; i += 4) {
        if (i > 0 && i % 32 == 0 && 2 * i >= arguments.width)
          break;
        action(i);
      }
    }

    __device__ void scale(float factor) {
      for_each_four([&](int i) {
#pragma unroll
        for (int j = i; j < i + 4; j++)
          set(j, as_float(acc[j]) * factor);
      });
    }

    __device__ void scale(const Table &table) {
      using Pair = Vector<typename Factors::Column, 2>;
      const float *own = table.rows + own_row % WARPGROUP_ROWS, rows[] = {own[0], own[GROUP_ROWS]};
      for_each_four([&](int i) {
        const Pair columns = reinterpret_cast<const Pair &>(table.columns[acc_column(i)]);
#pragma unroll
        for (int j = 0; j < 4; j++)
          set(i + j, Factors::scaled(acc[i + j], rows[j / 2], columns[j % 2]));
      });
    }

    // Scaled values take their sums' registers.
    __device__ void set(int i, float value) { acc[i] = __builtin_bit_cast(TensorSumOf<T>, value); }

    // For any C, in a loop that is not unrolled.
    template <class Value, class Target>
    __device__ __forceinline__ void store_in_fours(const Value (&values)[COUNT], const Target &target,
                                                   Corner corner) const {
      constexpr int COLUMNS = Staging<Value>::COLUMNS, PER_ROW = COLUMNS / 4;
      const Staging<Value> buffer = {reinterpret_cast<Value *>(staging)};
#pragma unroll 1
      for (int first = 0; first < arguments.width; first += COLUMNS) {
        buffer.write_any(values, first / COLUMNS);
        __syncwarp();
        const int column = lane() % PER_ROW * 4;
#pragma unroll 1
        for (int row = lane() / PER_ROW; row < WARP_ROWS && first + column < arguments.width;
             row += WARP_SIZE / PER_ROW)
          target.store(corner.row + row, corner.column + first + column,
                       reinterpret_cast<const Vector<Value, 4> &>(buffer.items[row * buffer.PITCH + column]));
        __syncwarp();
      }
    }
  };
};

// Has TMA store C if it can, and if the activation in the registers is accurate enough.
gemmlab_status prepare_store(const gemmlab_job &job, const void *c, ScaledArguments &arguments) {
  const gemmlab_schedule &schedule = kept<gemmlab_schedule>(job);
  const gemmlab_problem &problem = job.problem;
  const size_t size = gemmlab_c_size(&problem);
  const bool activates_well = problem.activation == GEMMLAB_LINEAR || problem.activation == GEMMLAB_RELU ||
                              (size == 2 && problem.activation != GEMMLAB_SIGMOID);
  arguments.staging_bytes = STAGING_BYTES;
  arguments.stores_by_tma = schedule.stores_by_tma && activates_well && tma_can_store(problem, c);
  if (!arguments.stores_by_tma)
    return GEMMLAB_OK;
  arguments.staging_bytes = STORE_BYTES;
  return describe_c(problem, c, schedule.tile.bn, false, arguments.maps_of_c);
}

template <class T, int BM>
gemmlab_status run_as(const gemmlab_job &job, const gemmlab_operands &operands, cudaStream_t stream) {
  using Own = Scheme<T, Tile{BM, gemmlab_most_width(BM)}>;
  ScaledArguments arguments = {{}, scaled_output_of(job, operands)};
  bool copied = false;
  GEMMLAB_TRY(prepare_store(job, operands.c, arguments));
  GEMMLAB_TRY(prepare_boxes<uint8_t>(job, operands, Own::scratch_bytes(arguments.staging_bytes), arguments,
                                     copied, stream));
  GEMMLAB_TRY(prepare_block_scales(job, operands, BM, arguments, stream));
  return launch_direct<Own>(job, operands, arguments, copied, stream);
}

} // namespace

gemmlab_status hopper::run_8_bits(const gemmlab_job &job, const gemmlab_operands &operands,
                                  cudaStream_t stream) {
  return with_8_bit_element(job.problem.type, [&]<class T>(T) {
    return kept<gemmlab_schedule>(job).tile.bm == 128 ? run_as<T, 128>(job, operands, stream)
                                                      : run_as<T, 64>(job, operands, stream);
  });
}
