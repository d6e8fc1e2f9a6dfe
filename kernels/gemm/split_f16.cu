// f32 on Hopper's f16 tensor cores. split_tf32 spends its threads on copying and splitting, again in every
// block that needs a value, and mma.sync reaches only part of the tensor cores' rate. Here one pass splits
// each value once (split_format.cuh), TMA does the copying (pipeline.cuh), and wgmma multiplies f16, which is
// twice as fast as tf32:
//
//   a * b = (a_high + a_low) * (b_high + b_low), less a_low * b_low, which is below f32's precision
//
// f16's narrow range is the price. split_guard.cuh finds the sums that it could have spoiled, and those are
// computed again with multiply-adds before anything is stored.
#include "cost/fallback_cost.h"
#include "fma/fma_tile.cuh"
#include "split/split_guard.cuh"

#include <numeric>

namespace {
using namespace hopper;

constexpr gemmlab_hopper_step STEP = {.depth = PACK_DEPTH,
                                      .line_bytes = PLANES_LINE_BYTES,
                                      .products = 3,
                                      .unit = GEMMLAB_UNIT_TENSOR_F16,
                                      .packed = true,
                                      .guard_clocks = 700};

using Tiles = Variants<Tile{128, 128, 3, 1, 1}, Tile{128, 96, 3, 1, 1}, Tile{128, 64, 4, 1, 1},
                       Tile{64, 64, 6, 1, 1}, Tile{64, 32, 8, 1, 1}>;

struct SplitArguments {
  Planes planes;
  Scales scales;
  Operand<float> a, b;
  Output<float> output;
};

template <Tile BLOCK> struct SplitScheme {
  using Arguments = SplitArguments;
  static constexpr Tile TILE = BLOCK;
  static constexpr bool LANES_READ_STAGES = true;
  static constexpr int LINES = TILE.bm + TILE.bn, ACCUMULATORS = TILE.bn / 2, BATCH = 4;
  // Wherever a tile starts, so many columns at a time lie within one square of the pass.
  static constexpr int RUN_COLUMNS = std::gcd(TILE.bn, PACK_SIDE);
  static constexpr int STAGE_BYTES = PLANES_STAGE_BYTES<TILE> + LINES * sizeof(BlockScale);
  static constexpr int SCRATCH_BYTES = EPILOGUE_BYTES<TILE> + sizeof(Guard<TILE>);

  __device__ static void prefetch(const Arguments &) {}

  __device__ static void load(const Arguments &arguments, Corner corner, int step, uint32_t stage,
                              uint32_t barrier) {
    arguments.planes.load<TILE>(stage, step, corner, barrier);
    arguments.scales.load<TILE>(stage + PLANES_STAGE_BYTES<TILE>, step, corner, barrier);
  }

  struct Consumer {
    const Arguments &arguments;
    Ring<SplitScheme> &ring;
    int first_row = warp() * WARP_ROWS;
    uint32_t rejected_tiles = 0;
    LineRange range = {}; // of line threadIdx.x
    float acc[ACCUMULATORS] = {};

    // The tensor core rounds toward zero. So each block's sum starts from nothing and takes the small
    // products first ...
    __device__ void multiply(float (&block_acc)[ACCUMULATORS], uint32_t stage) const {
      constexpr int HIGH = 0, LOW = PIECES_PER_PLANE;
      const auto issue = [&](int piece_of_a, int piece_of_b, bool accumulate) {
        ptx::Wgmma<TILE.bn>::template f16<true, true>(
            block_acc, piece_descriptor(stage, first_row / WARPGROUP_ROWS * WARPGROUP_ROWS, piece_of_a),
            piece_descriptor(stage, TILE.bm, piece_of_b), accumulate);
      };
      ptx::wgmma_fence();
#pragma unroll
      for (int i = 0; i < PIECES_PER_PLANE; i++) {
        issue(HIGH + i, LOW + i, i > 0);
        issue(LOW + i, HIGH + i, true);
      }
#pragma unroll
      for (int i = 0; i < PIECES_PER_PLANE; i++)
        issue(HIGH + i, HIGH + i, true);
      ptx::wgmma_commit();
    }

    // ... and joins the total by an ordinary multiply-add, which also undoes the scales.
    template <int STILL_IN_FLIGHT>
    __device__ void add_block(float (&block_acc)[ACCUMULATORS], uint32_t stage) {
      const auto *scales = in_shared<BlockScale>(stage + PLANES_STAGE_BYTES<TILE>);
      const float row_scales[] = {scales[first_row + acc_row(0)].scale(),
                                  scales[first_row + acc_row(2)].scale()};
      range.add(scales[threadIdx.x % LINES]);
      const BlockScale *columns = scales + TILE.bm;
      BlockScale runs[TILE.bn / RUN_COLUMNS];
      uint32_t of_all = BlockScale::COMMON;
#pragma unroll
      for (int i = 0; i < TILE.bn / RUN_COLUMNS; i++) {
        runs[i] = columns[i * RUN_COLUMNS];
        of_all &= runs[i].bits;
      }
      const bool common = warp_uniform(of_all);
      ptx::wgmma_wait<STILL_IN_FLIGHT>();
      ptx::pin_registers(block_acc);
      if (common) {
#pragma unroll
        for (int i = 0; i < ACCUMULATORS; i++)
          acc[i] = fmaf(block_acc[i], row_scales[i / 2 % 2] * runs[2 * i / RUN_COLUMNS].scale(), acc[i]);
      } else {
#pragma unroll
        for (int i = 0; i < ACCUMULATORS; i++) {
          const auto pair = *reinterpret_cast<const Vector<BlockScale, 2> *>(columns + acc_column(i / 4 * 4));
          acc[i] = fmaf(block_acc[i] * pair[i % 2].scale(), row_scales[i / 2 % 2], acc[i]);
        }
      }
      ptx::pin_registers(acc);
      ring.release();
    }

    // Each block is added while the next is in flight. That cannot carry over from one batch to the next,
    // because ptxas then serialises every wgmma.
    template <int COUNT> __device__ void compute(bool) {
      float block_acc[2][ACCUMULATORS]; // a block's first wgmma ignores what they hold
      uint32_t stage = ring.acquire();
      multiply(block_acc[0], stage);
#pragma unroll
      for (int i = 1; i < COUNT; i++) {
        const uint32_t next = ring.acquire();
        multiply(block_acc[i % 2], next);
        add_block<1>(block_acc[(i - 1) % 2], stage);
        stage = next;
      }
      add_block<0>(block_acc[(COUNT - 1) % 2], stage);
    }

    __device__ static int first_k(const Work &work) { return work.first_step * PACK_DEPTH; }
    __device__ int end_k(const Work &work) const {
      return min(work.end_step * PACK_DEPTH, static_cast<int>(arguments.a.depth));
    }

    __device__ void finish(const Work &work) {
      const Corner corner = work.corner;
      auto *guard = reinterpret_cast<Guard<TILE> *>(ring.scratch() + EPILOGUE_BYTES<TILE>);
      if (const Doubts doubts = guard->judge(acc, range, end_k(work) - first_k(work)); doubts.too_many) {
        rejected_tiles |= 1U << work.turn;
      } else {
        mend(acc, doubts.own, [&](int row, int column) {
          return warp_dot(arguments.a, arguments.b, corner.row + first_row + row, corner.column + column,
                          first_k(work), end_k(work));
        });
        store_tile(acc, arguments.output, corner, ring.scratch());
      }
      clear(acc);
      range = {};
    }

    // Rejected tiles wait until the producer has no more use for the stages.
    __device__ void end_block(const Scheduler<TILE> &scheduler) {
      static_assert(FMA_TILE_SHARED_BYTES<TILE.bm, TILE.bn, CONSUMERS<TILE>> <=
                    Ring<SplitScheme>::STAGES_BYTES);
      for (; rejected_tiles; rejected_tiles &= rejected_tiles - 1) {
        const Work work = scheduler.work(__ffs(rejected_tiles) - 1);
        fma_tile<TILE.bm, TILE.bn, CONSUMERS<TILE>>(arguments.a, arguments.b, arguments.output,
                                                    work.corner.row, work.corner.column, first_k(work),
                                                    end_k(work), ring.stages());
      }
    }
  };
};

size_t packed_bytes(Tile tile, const gemmlab_schedule &schedule) {
  return Planes::bytes(tile, schedule) + Scales::bytes(tile, schedule);
}

double estimate(const gemmlab_problem *problem, const gemmlab_card *card, int variant) {
  const gemmlab_schedule schedule = Tiles::schedule(*problem, *card, STEP, variant);
  return packed_estimate_us(*problem, *card, schedule, packed_bytes(Tiles::tile(variant), schedule));
}

double estimate_fallback(const gemmlab_problem *problem, const gemmlab_card *card, int variant) {
  const gemmlab_schedule schedule = Tiles::schedule(*problem, *card, STEP, variant);
  const Tile tile = Tiles::tile(variant);
  const int64_t tiles = int64_t{schedule.rows} * schedule.columns * schedule.splits;
  const int64_t depth = std::min(int64_t{schedule.steps_per_split} * PACK_DEPTH, problem->k);
  constexpr double OBLONG_SLOWDOWN = 1.15; // of a thread's sums, which then need more reads for each product
  const FmaShape shape = fma_tile_shape(tile.bm, tile.bn, tile.bm / WARPGROUP_ROWS * WARPGROUP);
  return gemmlab_fallback_us(problem, card, tiles, tile.bm * tile.bn, depth) *
         (shape.tm == shape.tn ? 1 : OBLONG_SLOWDOWN);
}

gemmlab_status plan(gemmlab_job *job) {
  const gemmlab_schedule schedule = Tiles::schedule(job->problem, job->card, STEP, job->variant);
  job->workspace_bytes =
      packed_offset(job->problem, schedule) + packed_bytes(Tiles::tile(job->variant), schedule);
  return GEMMLAB_OK;
}

gemmlab_status run(const gemmlab_job *job, const gemmlab_operands *operands, cudaStream_t stream) {
  const gemmlab_problem &problem = job->problem;
  gemmlab_schedule schedule = Tiles::schedule(problem, job->card, STEP, job->variant);
  // A block has 32 bits for its rejected tiles.
  schedule.clusters *= static_cast<int>(ceil_div(schedule.rows * schedule.columns, 32 * schedule.clusters));
  const Tile tile = Tiles::tile(job->variant);
  char *room = packed_room(*job, schedule);
  const SplitArguments arguments = {.planes = Planes::at(room, tile, schedule),
                                    .scales =
                                        Scales::at(room + Planes::bytes(tile, schedule), tile, schedule),
                                    .a = operand_a<float>(problem, *operands),
                                    .b = operand_b<float>(problem, *operands),
                                    .output = output_of<float>(*job, *operands, schedule.splits)};
  using Job = PackJob<float, SplitPacker>;
  GEMMLAB_TRY(launch_pack(Job{arguments.a, {arguments.planes.a, arguments.scales.a, false}},
                          Job{arguments.b, {arguments.planes.b, arguments.scales.b, true}}, job->card,
                          stream));
  return Tiles::with_tile(job->variant, [&]<Tile TILE>() {
    return launch_pipeline<SplitScheme<TILE>>(*job, *operands, schedule, arguments, true, stream);
  });
}

} // namespace

extern "C" const gemmlab_strategy gemmlab_strategy_split_f16 = {
    .version = GEMMLAB_STRATEGY_VERSION,
    .name = "split_f16",
    .idea = "f32 as two f16: three products by TMA and wgmma, guarded on the device",
    .arithmetic = "split-f16",
    .types = GEMMLAB_TYPE_BIT(GEMMLAB_F32),
    .flags = GEMMLAB_FUSES_EPILOGUE,
    .rung = 510,
    .variants = Tiles::COUNT,
    .refuse = gemmlab_hopper_refusal,
    .estimate = estimate,
    .plan = plan,
    .run = run,
    .estimate_fallback = estimate_fallback,
};
