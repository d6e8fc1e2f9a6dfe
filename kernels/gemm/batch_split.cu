// f32 batches and groups on Hopper's tensor cores. batch_tiled's multiply-adds are slower than memory from a
// side of about 40 on, and split_f16's pass would move every item twice more. Here values are split into tf32
// halves inside the SM, as in split_fused. But an item's K is short, so a block stays on its SM, and its
// warpgroups form a pipeline that runs on from one tile into the next:
//
//   one copies A and B, in any alignment -> one splits B -> two split A, multiply and store
//
// Every value is seen before it is multiplied. A step with one that is too large to split is done in f64.
#include "batch/split_consumer.cuh"
#include "hopper/cost.h"

#include <cmath>

namespace {
using namespace batch;
using hopper::WARPGROUP;

constexpr int THREADS = 4 * WARPGROUP, CONSUMER_REGISTERS = 192, PRODUCER_REGISTERS = 64;

__global__ __launch_bounds__(THREADS, 1) void batch_split(const __grid_constant__ SplitInputs inputs,
                                                          const __grid_constant__ SplitOutputs outputs) {
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
  SplitMemory &memory = *hopper::in_shared<SplitMemory>(hopper::first_group());
  if (threadIdx.x == 0) {
    RawRing(memory.of_raw).init(2 * WARPGROUP, CONSUMER_WARPS * WARP_SIZE); // each loader and its copies
    SplitRing(memory.of_split).init(WARPGROUP, CONSUMER_WARPS * WARP_SIZE);
  }
  __syncthreads();
  ptx::launch_dependents();
  if (const int producer = hopper::warp() - CONSUMER_WARPS; producer < 0) {
    ptx::raise_registers<CONSUMER_REGISTERS>();
    SplitConsumer(inputs, outputs, memory).run();
  } else {
    ptx::lower_registers<PRODUCER_REGISTERS>();
    if (producer >= SQUARES)
      return split_strips(inputs, memory, producer - SQUARES);
    ptx::wait_for_previous_kernel(); // the others touch global memory only after a stage has come
    const int width = producer < FIRST_SQUARE_OF_B ? inputs.width_a : inputs.width_b;
    width == 4   ? load_squares<4>(inputs, memory, producer)
    : width == 2 ? load_squares<2>(inputs, memory, producer)
                 : load_squares<1>(inputs, memory, producer);
  }
#endif
}

enum Variant { LARGE, PAIRED, VARIANTS };

int side_of(int variant) { return variant == PAIRED ? SQUARE_LINES : 2 * SQUARE_LINES; }

int width_of(const Operand<float> &operand) {
  return operand.divides_into(16) ? 4 : operand.divides_into(8) ? 2 : 1;
}

const char *refuse(const gemmlab_problem *problem, const gemmlab_card *card) {
  constexpr int64_t LONGEST_SUM = 16384; // see split/long_k.cuh
  if (std::max(problem->lda, problem->ldb) > SQUARE_MOST_LD)
    return "it takes leading dimensions of A and B up to 2^24";
  return problem->k > LONGEST_SUM ? "it takes K up to 16384" : gemmlab_hopper_refusal(problem, card);
}

// As in gemmlab_batch_tile, for one tile of a pair; and the clocks that narrow copies add to a stage.
struct Costs {
  double store_depth, store_clocks, ragged_store_clocks, stage_clocks, copy_clocks;
};

double estimate(const gemmlab_problem *problem, const gemmlab_card *card, int variant) {
  constexpr Costs COSTS[VARIANTS] = {{22, 0.066, 0.079, 1050, 294}, {45, 0.078, 0.037, 563, 164}};
  constexpr double PRODUCTS = 3;
  const Costs &costs = COSTS[variant];
  const int copies =
      gemmlab_extra_copies(problem, gemmlab_row_steps_a(problem) | gemmlab_row_steps_b(problem));
  const gemmlab_batch_tile tile = {.bm = side_of(variant),
                                   .bn = side_of(variant),
                                   .bk = SQUARE_DEPTH,
                                   .unit = GEMMLAB_UNIT_TENSOR_TF32,
                                   .unit_share = 1 / PRODUCTS,
                                   .store_depth = costs.store_depth,
                                   .store_clocks = costs.store_clocks,
                                   .ragged_store_clocks = costs.ragged_store_clocks,
                                   .stage_clocks = costs.stage_clocks + copies * costs.copy_clocks,
                                   .part_rows = SQUARE_LINES,
                                   .part_columns = SQUARE_LINES,
                                   .together = variant == PAIRED ? 2 : 1};
  return gemmlab_batch_tiles_us(&tile, problem, card);
}

// Every step is done in f64 too.
double estimate_fallback(const gemmlab_problem *problem, const gemmlab_card *card, int) {
  constexpr double UNIT_SHARE = 0.85;
  const double squares =
      std::ceil(gemmlab_likely_batch_tiles(problem, SQUARE_LINES, SQUARE_LINES) / card->sm_count);
  const double products =
      squares * SQUARE_LINES * SQUARE_LINES * static_cast<double>(round_up(problem->k, SQUARE_DEPTH));
  return gemmlab_clocks_to_us(card, products / (UNIT_SHARE * gemmlab_sm_rate(card, GEMMLAB_UNIT_TENSOR_F64)));
}

gemmlab_status run(const gemmlab_job *job, const gemmlab_operands *operands, cudaStream_t stream) {
  const gemmlab_problem &problem = job->problem;
  const Inputs<float> least = least_aligned<float>(problem, *operands);
  const bool paired = job->variant == PAIRED;
  const Tiling tiling = tiling_of(problem, *operands, side_of(job->variant), side_of(job->variant));
  const auto blocks = static_cast<unsigned>(
      std::min<int64_t>(ceil_div(tiling.most_tiles, paired ? 2 : 1), job->card.sm_count));
  const SplitInputs inputs = {inputs_of<float>(problem, *operands),
                              tiling,
                              Rounds(tiling, blocks),
                              paired,
                              static_cast<int>(ceil_div(problem.k, SQUARE_DEPTH)),
                              width_of(least.a),
                              width_of(least.b)};
  SplitOutputs outputs = {output_of<float>(*job, *operands), problem.stride_c, job->fallback_products};
  outputs.first.rows_aligned &= problem.stride_c % 4 == 0;
  outputs.first.epilogue = fusing_epilogue_of<float>(*job, *operands);
  const Launch shape = {.grid = blocks,
                        .block = THREADS,
                        .shared_bytes = hopper::GROUP_BYTES + sizeof(SplitMemory),
                        .dependent = true};
  return launch(batch_split, shape, job->card, stream, inputs, outputs);
}

} // namespace

extern "C" const gemmlab_strategy gemmlab_strategy_batch_split = {
    .version = GEMMLAB_STRATEGY_VERSION,
    .name = "batch_split",
    .idea = "f32 items or groups as three tf32 products on wgmma",
    .arithmetic = "split-tf32",
    .types = TYPE_F32,
    .flags = GEMMLAB_TAKES_BATCH | GEMMLAB_TAKES_GROUPS | GEMMLAB_TAKES_EPILOGUE | GEMMLAB_TAKES_SCALARS |
             GEMMLAB_NOT_FOR_PLAIN,
    .rung = 630,
    .variants = VARIANTS,
    .refuse = refuse,
    .estimate = estimate,
    .run = run,
    .estimate_fallback = estimate_fallback,
};
