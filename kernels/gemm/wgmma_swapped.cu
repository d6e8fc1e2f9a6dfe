// f16 and bf16 with few rows on Hopper, as when a language model writes tokens. The time goes to reading B,
// the weights, from memory. `wgmma`'s tiles are at least 64 rows of A, and too few to keep that memory busy.
//
// Here the operands trade places: B's lines are the instruction's 64 rows, and A's rows its width, which can
// be as little as 16. The blocks of a cluster share a tile's K and add their sums through each other's shared
// memory, with no second kernel. The blocks can leave half of each SM free, or half of the SMs, so that the
// next call's block can start there and have L2 fetch its first weights while this call ends.
#include "common/store_vector.cuh"
#include "hopper/direct_job.cuh"
#include "hopper/epilogue.cuh"
#include "hopper/multiply.cuh"
#include "output/fused_store.cuh"
#include "ptx/named_barrier.cuh"

namespace {
using namespace hopper;

constexpr int MOST_SPLITS = 8;

template <class T, Tile BLOCK> struct SwappedScheme : BoxLoader<T> {
  static constexpr Tile TILE = BLOCK;
  static constexpr bool LANES_READ_STAGES = false;
  static constexpr int ACCUMULATORS = TILE.bn / 2;
  // The sums lie over the stages as rows of C. The padding spreads a warp's writes over all banks.
  static constexpr int PITCH = TILE.bm + 4, FOURS_PER_ROW = TILE.bm / 4,
                       ROWS_AT_ONCE = CONSUMERS<TILE> / FOURS_PER_ROW;
  using Four = Vector<float, 4>;

  using OneTile = void; // for each block, since its sums overwrite the stages

  struct Consumer {
    const BoxArguments<T> &arguments;
    Ring<SwappedScheme> &ring;
    float *sums = reinterpret_cast<float *>(ring.stages());

    __device__ __forceinline__ void compute(int steps) {
      float acc[ACCUMULATORS]; // the first wgmma ignores what they hold
      if (arguments.boxes[0].k_major)
        multiply_layout<16, 32, true, true>(acc, arguments, ring, 0, steps);
      else
        multiply_layout<16, 32, false, true>(acc, arguments, ring, 0, steps);
      wait_for_products(acc, ring);
      ptx::barrier_sync<CONSUMERS<TILE>>(1); // no wgmma still reads the stages
      float *own = sums + acc_column(0) * PITCH + warp() * WARP_ROWS + acc_row(0);
#pragma unroll
      for (int i = 0; i < ACCUMULATORS; i++) {
        if (i % 4 == 0 && 2 * i >= arguments.boxes[1].box_rows)
          break;
        own[acc_column(i, 0) * PITCH + acc_row(i, 0)] = acc[i];
      }
    }

    __device__ void finish(const Work &work) {
      const Output<T> &output = arguments.output;
      // The cluster's blocks take the rows of C in turn.
      const int column = threadIdx.x % FOURS_PER_ROW * 4,
                first = threadIdx.x / FOURS_PER_ROW * gridDim.z + blockIdx.z;
      const int end = column < arguments.height
                          ? min(static_cast<int>(output.m) - work.corner.column, arguments.width)
                          : 0;
      if (gridDim.z == 1) {
        ptx::barrier_sync<CONSUMERS<TILE>>(1);
      } else {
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
      store(sums + column, first, end, {work.corner.column, work.corner.row + column});
      if (gridDim.z > 1)
        ptx::cluster_wait(); // the others may still read this block's sums
    }

    // Replaces the thread's fours by their sums over up to SPLITS blocks, in the order of K.
    template <int SPLITS> __device__ static void add_splits(float *sums, int row, int end) {
      constexpr int BATCH = MOST_SPLITS / SPLITS;
      const int splits = gridDim.z, stride = ROWS_AT_ONCE * splits;
#pragma unroll 1
      for (; row < end; row += BATCH * stride) {
        float4 partials[BATCH][SPLITS] = {};
#pragma unroll
        for (int i = 0; i < BATCH; i++)
#pragma unroll
          for (int split = 0; split < SPLITS; split++)
            if (row + i * stride < end && split < splits)
              partials[i][split] = ptx::load_remote(
                  ptx::address_in_block(ptx::shared_address(sums + (row + i * stride) * PITCH), split));
#pragma unroll
        for (int i = 0; i < BATCH; i++) {
          float4 total = {};
#pragma unroll
          for (const float4 &partial : partials[i])
            total.x += partial.x, total.y += partial.y, total.z += partial.z, total.w += partial.w;
          if (row + i * stride < end)
            *reinterpret_cast<float4 *>(sums + (row + i * stride) * PITCH) = total;
        }
      }
    }

    __device__ void store(const float *sums, int row, int end, Corner in_c) const {
      const Output<T> &output = arguments.output;
      const int stride = ROWS_AT_ONCE * gridDim.z;
      const auto four_of = [&](int row) { return *reinterpret_cast<const Four *>(sums + row * PITCH); };
      if (arguments.fusing.fused) {
#pragma unroll 1
        for (; row < end; row += stride)
          store_with_epilogue(output, arguments.fusing, in_c.row + row, in_c.column, four_of(row));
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
  return problem->trans_a ? "it takes A only as it is, not transposed"
                          : gemmlab_hopper_refusal(problem, card);
}

double estimate(const gemmlab_problem *problem, const gemmlab_card *card, int variant) {
  return gemmlab_swapped_schedule(problem, card, variant).estimate_us;
}

gemmlab_status plan(gemmlab_job *job) {
  return plan_direct(job, gemmlab_swapped_schedule(&job->problem, &job->card, job->variant), 0);
}

template <class T, Tile TILE>
gemmlab_status run_as(const gemmlab_job &job, const gemmlab_operands &operands, cudaStream_t stream) {
  const gemmlab_schedule &schedule = kept<gemmlab_schedule>(job);
  BoxArguments<T> arguments = {.output = output_of<T>(job, operands),
                               .fusing = fusing_epilogue_of<T>(job, operands)};
  bool copied = false;
  GEMMLAB_TRY(prepare_boxes(job, operands, true, arguments, copied, stream));
  using Scheme = SwappedScheme<T, TILE>;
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
  return with_element(job->problem.type, [&]<class T>(T) {
    if constexpr (sizeof(T) == 2)
      return kept<gemmlab_schedule>(*job).tile.bm > WARPGROUP_ROWS
                 ? run_as<T, Tile{128, 128}>(*job, *operands, stream)
                 : run_as<T, Tile{64, 128}>(*job, *operands, stream);
    return GEMMLAB_UNSUPPORTED;
  });
}

} // namespace

extern "C" const gemmlab_strategy gemmlab_strategy_wgmma_swapped = {
    .version = GEMMLAB_STRATEGY_VERSION,
    .name = "wgmma_swapped",
    .idea = "few rows: B is wgmma's tall operand, and a cluster shares K",
    .arithmetic = "tensor",
    .types = TYPE_F16 | TYPE_BF16,
    .flags = GEMMLAB_TAKES_EPILOGUE,
    .rung = 505,
    .variants = GEMMLAB_SWAPPED_VARIANTS,
    .refuse = refuse,
    .estimate = estimate,
    .plan = plan,
    .run = run,
    .release = gemmlab_free_kept,
};
