// 8 and 16 bits with few rows on Hopper, as when a language model writes tokens. The time goes to reading B,
// the weights, from memory. `wgmma`'s tiles are at least 64 rows of A, and too few to keep that memory busy.
//
// Here the operands trade places: B's lines are the instruction's 64 rows, and A's rows its width, which can
// be as little as 16. The blocks of a cluster share a tile's K and add their sums through each other's shared
// memory, with no second kernel. The blocks can leave half of each SM free, or half of the SMs, so that the
// next call's block can start there and have L2 fetch its first weights while this call ends.
#include "common/store_vector.cuh"
#include "hopper/block_scales.cuh"
#include "hopper/epilogue.cuh"
#include "hopper/multiply_e4m3.cuh"
#include "output/fused_store.cuh"
#include "ptx/named_barrier.cuh"

namespace {
using namespace hopper;

constexpr int MOST_SPLITS = 8;

// A lane's block scales for one step. Its rows are B's lines, and its columns A's rows.
class BlockFactors {
public:
  static constexpr bool READS_STAGE = true; // a wide tile has no registers for all of A's

  // `line` is the lane's first, counted from the start of the tile's first block of B.
  __device__ BlockFactors(const StageScales &scales, unsigned line, unsigned step)
      : of_a(reinterpret_cast<const Pair *>(&scales.of_a[acc_column(0)])) {
#pragma unroll
    for (int i = 0; i < 2; i++)
      of_b[i] = scales.of_b[(line + i * GROUP_ROWS) / GEMMLAB_SCALE_BLOCK][step % StageScales::STEPS];
  }

  __device__ float operator[](int i) const {
    const Pair pair = of_a[acc_column(i, 0) / 2];
    return pair[i % 2] * of_b[i / 2 % 2];
  }

private:
  using Pair = Vector<float, 2>;
  const Pair *of_a;
  float of_b[2];
};

template <class T> using LoaderOf = std::conditional_t<sizeof(T) == 1, ScaledLoader<T, true>, BoxLoader<T>>;

template <class T, Tile BLOCK> struct SwappedScheme : LoaderOf<T> {
  static constexpr Tile TILE = BLOCK;
  static constexpr bool IS_E4M3 = std::is_same_v<T, E4m3>, LANES_READ_STAGES = false;
  static constexpr int BLOCKS_PER_SM = IS_E4M3 && gemmlab_e4m3_tile_fills_sm(TILE.bm, TILE.bn) ? 1 : 2;
  static constexpr int ACCUMULATORS = TILE.bn / 2;
  // The sums lie over the stages as rows of C. The padding spreads a warp's writes over all banks.
  static constexpr int PITCH = TILE.bm + 4, FOURS_PER_ROW = TILE.bm / 4,
                       ROWS_AT_ONCE = CONSUMERS<TILE> / FOURS_PER_ROW;
  using Sum = TensorSumOf<T>;
  using Four = Vector<Sum, 4>;
  using Factors = TileFactors<TILE.bn, TILE.bm, CONSUMERS<TILE>>; // for 8 bits
  using Table = typename Factors::Table;

  using OneTile = void; // for each block, since its sums overwrite the stages

  struct Consumer {
    const typename LoaderOf<T>::Arguments &arguments;
    Ring<SwappedScheme> &ring;
    Sum *sums = reinterpret_cast<Sum *>(ring.stages());
    Table *table = reinterpret_cast<Table *>(ring.scratch());
    std::conditional_t<sizeof(T) == 1, Factors, FusedStore<T, 4>> fetched;
    int first_step, line_in_block;

    __device__ static int own_column() { return threadIdx.x % FOURS_PER_ROW * 4; } // that the thread stores

    __device__ void begin(const Work &work) {
      if constexpr (sizeof(T) == 1) {
        first_step = work.first_step;
        line_in_block = work.corner.row % GEMMLAB_SCALE_BLOCK + warp() * WARP_ROWS + acc_row(0);
        fetched.fetch(arguments.output, {work.corner.column, work.corner.row});
      } else {
        fetched.fetch(arguments.output, arguments.fusing, work.corner.row + own_column());
      }
    }

    __device__ __forceinline__ void multiply(Sum (&acc)[ACCUMULATORS], int steps) {
      if constexpr (IS_E4M3) {
        constexpr int MOST_OVERLAPPED = TILE.bm == 64 ? 64 : 0; // that the registers allow
        clear(acc);
        if (arguments.scale_bytes[0] == 0)
          multiply_e4m3<16, 32, MOST_OVERLAPPED>(acc, arguments, ring, 0, steps,
                                                 [](uint32_t, int) { return Unscaled{}; });
        else
          multiply_e4m3<16, 32, MOST_OVERLAPPED>(
              acc, arguments, ring, 0, steps, [&](uint32_t stage, int step) {
                return BlockFactors(*in_shared<StageScales>(stage + arguments.scale_offset), line_in_block,
                                    first_step + step);
              });
      } else {
        if (sizeof(T) == 1 || arguments.boxes[0].k_major)
          multiply_layout<T, 16, 32, true, true>(acc, arguments, ring, 0, steps);
        else if constexpr (sizeof(T) == 2)
          multiply_layout<T, 16, 32, false, true>(acc, arguments, ring, 0, steps);
        wait_for_products(acc, ring);
      }
    }

    __device__ __forceinline__ void compute(int steps) {
      Sum acc[ACCUMULATORS]; // the first wgmma ignores what they hold
      multiply(acc, steps);
      ptx::barrier_sync<CONSUMERS<TILE>>(1); // no wgmma still reads the stages
      if constexpr (sizeof(T) == 1)
        fetched.publish(arguments.output, *table);
      Sum *own = sums + acc_column(0) * PITCH + warp() * WARP_ROWS + acc_row(0);
#pragma unroll
      for (int i = 0; i < ACCUMULATORS; i++) {
        if (i % 4 == 0 && 2 * i >= arguments.boxes[1].box_rows)
          break;
        own[acc_column(i, 0) * PITCH + acc_row(i, 0)] = acc[i];
      }
    }

    __device__ void finish(const Work &work) {
      // The cluster's blocks take the rows of C in turn.
      const int column = own_column(), first = threadIdx.x / FOURS_PER_ROW * gridDim.z + blockIdx.z;
      const int end = column < arguments.height
                          ? min(static_cast<int>(arguments.output.m) - work.corner.column, arguments.width)
                          : 0;
      // The cluster's barrier would publish the table too, but compute-sanitizer does not follow its fence.
      if (gridDim.z == 1 || sizeof(T) == 1)
        ptx::barrier_sync<CONSUMERS<TILE>>(1);
      if (gridDim.z > 1) {
        ptx::cluster_arrive_sharing();
        ptx::cluster_wait();
        if (gridDim.z == 2)
          add_splits<2>(sums + column, first, end);
        else if (gridDim.z <= 4)
          add_splits<4>(sums + column, first, end);
        else
          add_splits<MOST_SPLITS>(sums + column, first, end);
        ptx::cluster_arrive_relaxed();
      }
      store(arguments.output, column, first, end, {work.corner.column, work.corner.row + column});
      if (gridDim.z > 1)
        ptx::cluster_wait(); // the others may still read this block's sums
    }

    // Replaces the thread's fours by their sums over up to SPLITS blocks, in the order of K.
    template <int SPLITS> __device__ static void add_splits(Sum *sums, int row, int end) {
      constexpr int BATCH = MOST_SPLITS / SPLITS;
      const int splits = gridDim.z, stride = ROWS_AT_ONCE * splits;
#pragma unroll 1
      for (; row < end; row += BATCH * stride) {
        Four partials[BATCH][SPLITS] = {};
#pragma unroll
        for (int i = 0; i < BATCH; i++)
#pragma unroll
          for (int split = 0; split < SPLITS; split++)
            if (row + i * stride < end && split < splits)
              partials[i][split] = __builtin_bit_cast(
                  Four, ptx::load_remote(ptx::address_in_block(
                            ptx::shared_address(sums + (row + i * stride) * PITCH), split)));
#pragma unroll
        for (int i = 0; i < BATCH; i++) {
          Four total = {};
#pragma unroll
          for (const Four &partial : partials[i])
            total[0] += partial[0], total[1] += partial[1], total[2] += partial[2], total[3] += partial[3];
          if (row + i * stride < end)
            *reinterpret_cast<Four *>(sums + (row + i * stride) * PITCH) = total;
        }
      }
    }

    __device__ Four four_at(int row, int column) const {
      return *reinterpret_cast<const Four *>(sums + row * PITCH + column);
    }

    __device__ void store(const ScaledOutput &output, int column, int row, int end, Corner in_c) const {
      const auto columns =
          reinterpret_cast<const Vector<typename Factors::Column, 4> &>(table->columns[column]);
#pragma unroll 1
      for (; row < end; row += ROWS_AT_ONCE * gridDim.z) {
        const Four four = four_at(row, column);
        if constexpr (!IS_E4M3)
          if (output.type == GEMMLAB_I32) {
            output.exact.store(in_c.row + row, in_c.column, four);
            continue;
          }
        Vector<float, 4> values;
#pragma unroll
        for (int i = 0; i < 4; i++)
          values[i] = Factors::scaled(four[i], table->rows[row], columns[i]);
        output.store(in_c.row + row, in_c.column, values);
      }
    }

    __device__ void store(const Output<T> &output, int column, int row, int end, Corner in_c) const {
      const int stride = ROWS_AT_ONCE * gridDim.z;
      const auto four_of = [&](int row) { return four_at(row, column); };
      if (arguments.fusing.fused) {
#pragma unroll 1
        for (; row < end; row += stride)
          fetched.store(output, arguments.fusing, in_c.row + row, in_c.column, four_of(row));
      } else if (output.is_plain() && output.rows_aligned && in_c.column + 4 <= output.n) {
        T *first = output.c + in_c.row * output.ld + in_c.column;
#pragma unroll 2
        for (; row < end; row += stride) {
          const Four four = four_of(row);
          store_vector(first + row * output.ld,
                       Vector<T, 4>{{output.epilogue(four[0]), output.epilogue(four[1]),
                                     output.epilogue(four[2]), output.epilogue(four[3])}});
        }
      }
#pragma unroll 1
      for (; row < end; row += stride)
        output.store(in_c.row + row, in_c.column, four_of(row));
    }
  };
};

const char *refuse(const gemmlab_problem *problem, const gemmlab_card *card) {
  if (problem->trans_a)
    return "it takes A only as it is, not transposed";
  if (!gemmlab_is_8_bit(problem->type) && gemmlab_c_type(problem) != problem->type)
    return "it gives 16-bit inputs no f32 output";
  return gemmlab_hopper_refusal(problem, card);
}

double estimate(const gemmlab_problem *problem, const gemmlab_card *card, int variant) {
  return gemmlab_swapped_schedule(problem, card, variant).estimate_us;
}

gemmlab_status plan(gemmlab_job *job) {
  return plan_direct(job, gemmlab_swapped_schedule(&job->problem, &job->card, job->variant), 0);
}

template <class T>
gemmlab_status prepare(const gemmlab_job &job, const gemmlab_operands &operands, int,
                       TypedArguments<T> &arguments, cudaStream_t stream) {
  bool copied = false;
  arguments.output = output_of<T>(job, operands);
  arguments.fusing = fusing_epilogue_of<T>(job, operands);
  return prepare_boxes<T>(job, operands, 0, arguments, copied, stream);
}

gemmlab_status prepare(const gemmlab_job &job, const gemmlab_operands &operands, int table_bytes,
                       ScaledArguments &arguments, cudaStream_t stream) {
  bool copied = false;
  arguments.output = scaled_output_of(job, operands);
  GEMMLAB_TRY(prepare_boxes<uint8_t>(job, operands, table_bytes, arguments, copied, stream));
  return prepare_block_scales(job, operands, arguments.width, arguments, stream);
}

template <class T, Tile TILE>
gemmlab_status run_as(const gemmlab_job &job, const gemmlab_operands &operands, cudaStream_t stream) {
  using Scheme = SwappedScheme<T, TILE>;
  const gemmlab_schedule &schedule = kept<gemmlab_schedule>(job);
  typename Scheme::Arguments arguments = {};
  GEMMLAB_TRY(prepare(job, operands, sizeof(typename Scheme::Table), arguments, stream));
  arguments.ring = Ring<Scheme>::fitted(arguments.ring, job.card, schedule.blocks_per_sm);
  const int64_t sum_bytes = round_up(arguments.boxes[1].box_rows, GROUP_ROWS) * Scheme::PITCH * sizeof(float);
  arguments.ring.stages = std::max<int>(arguments.ring.stages, ceil_div(sum_bytes, arguments.ring.stride));
  const gemmlab_status status = launch_blocks<Scheme>(job.card, schedule, arguments, false, true, stream);
  if (status != GEMMLAB_UNSUPPORTED)
    return status;
  gemmlab_schedule in_pairs = schedule; // the stream has too few SMs for the cluster
  gemmlab_split_schedule(&in_pairs, 2);
  return launch_blocks<Scheme>(job.card, in_pairs, arguments, false, true, stream);
}

gemmlab_status run(const gemmlab_job *job, const gemmlab_operands *operands, cudaStream_t stream) {
  const Tile tile = kept<gemmlab_schedule>(*job).tile;
  const auto run_type = [&]<class T>(T) {
    if constexpr (std::is_same_v<T, E4m3>)
      if (tile.bm > WARPGROUP_ROWS && !gemmlab_e4m3_tile_fills_sm(tile.bm, tile.bn))
        return run_as<T, Tile{128, 64}>(*job, *operands, stream);
    if constexpr (sizeof(T) <= 2)
      return tile.bm > WARPGROUP_ROWS ? run_as<T, Tile{128, 128}>(*job, *operands, stream)
                                      : run_as<T, Tile{64, 128}>(*job, *operands, stream);
    return GEMMLAB_UNSUPPORTED;
  };
  const gemmlab_type type = job->problem.type;
  return gemmlab_is_8_bit(type) ? with_8_bit_element(type, run_type) : with_element(type, run_type);
}

} // namespace

extern "C" const gemmlab_strategy gemmlab_strategy_wgmma_swapped = {
    .version = GEMMLAB_STRATEGY_VERSION,
    .name = "wgmma_swapped",
    .idea = "few rows: B is wgmma's tall operand, and a cluster shares K",
    .arithmetic = "tensor",
    .types = TYPE_F16 | TYPE_BF16 | TYPE_E4M3 | TYPE_I8,
    .flags = GEMMLAB_TAKES_EPILOGUE | GEMMLAB_TAKES_OUT_TYPE | GEMMLAB_TAKES_SCALING,
    .rung = 505,
    .variants = GEMMLAB_SWAPPED_VARIANTS,
    .refuse = refuse,
    .estimate = estimate,
    .plan = plan,
    .run = run,
    .release = gemmlab_free_kept,
};
