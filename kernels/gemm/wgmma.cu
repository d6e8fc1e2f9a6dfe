// tf32, f16 and bf16 on Hopper. mma_sync's threads copy the tiles and load every fragment into registers.
// Here TMA brings tiles straight from the caller's operands and wgmma reads them from shared memory, so the
// threads only issue instructions. An operand that TMA or wgmma cannot take as it lies is first copied to the
// workspace.
//
// What is left to lose is idle SMs in the last wave, and idle tensor cores during a store. So the tile is cut
// to the problem (direct_cost.c), the last wave can be shared (stream_k.cuh), and TMA stores C
// (tma_store.cuh).
#include "hopper/direct_job.cuh"
#include "hopper/register_epilogue.cuh"
#include "hopper/tma_store.cuh"
#include "hopper/transposed_tf32.cuh"

namespace {
using namespace hopper;

template <class T, Tile TILE>
using StoreOf = TmaStore<std::conditional_t<sizeof(T) == 2, T, __half>, gemmlab_most_stored_by_tma(TILE.bm)>;

template <class T, Tile BLOCK> struct DirectScheme : BoxLoader<T> {
  static constexpr Tile TILE = BLOCK;
  static constexpr bool LANES_READ_STAGES = false;

  struct Consumer {
    const BoxArguments<T> &arguments;
    Ring<DirectScheme> &ring;
    int first_row = warp() * WARP_ROWS;
    char *staging = ring.scratch() + warp() * arguments.staging_bytes;
    StoreOf<T, TILE> by_tma = {arguments.maps_of_c, arguments.width, ptx::shared_address(staging)};
    float acc[TILE.bn / 2] = {};

    template <bool A_K_MAJOR, bool B_K_MAJOR> __device__ __forceinline__ void multiply(int step, int end) {
      constexpr int UNIT = gemmlab_width_unit(A_K_MAJOR, B_K_MAJOR),
                    LEAST = round_up(gemmlab_least_width(TILE.bm), UNIT);
      multiply_layout<LEAST, UNIT, A_K_MAJOR, B_K_MAJOR>(acc, arguments, ring, step, end);
    }

    // With a break for what is still held of the last tile.
    __device__ __forceinline__ void compute(int steps) {
      constexpr int STEPS_TO_SEND = 3; // what TMA takes over the first chunks
      int step = 0;
#pragma unroll 1
      do {
        const int end = by_tma.is_holding() ? min(STEPS_TO_SEND, steps) : steps;
        if (sizeof(T) == 4 || (arguments.boxes[0].k_major && arguments.boxes[1].k_major))
          multiply<true, true>(step, end);
        else if constexpr (sizeof(T) == 2)
          arguments.boxes[0].k_major   ? multiply<true, false>(step, end)
          : arguments.boxes[1].k_major ? multiply<false, true>(step, end)
                                       : multiply<false, false>(step, end);
        if (by_tma.is_holding())
          by_tma.store_held();
        step = end;
      } while (step < steps);
    }

    __device__ void finish(const Work &work) {
      const Corner corner = {work.corner.row + first_row, work.corner.column};
      wait_for_products(acc, ring);
      by_tma.forget();
      if (!complete<TILE>(acc, arguments, work))
        return;
      if constexpr (sizeof(T) == 2) {
        if (arguments.fusing.fused)
          RegisterEpilogue<T, TILE.bn>(arguments.fusing, corner.column, arguments.output.n).apply(acc);
        if (arguments.stores_by_tma)
          return arguments.output.epilogue.alpha == 1
                     ? by_tma.store(acc, {}, corner) // spares the multiplications
                     : by_tma.store(acc, arguments.output.epilogue, corner);
      }
      store_warp_tile(acc, arguments.output, corner, staging, arguments.width);
    }

    __device__ void end_block(const Scheduler<TILE> &) {
      if (by_tma.is_holding())
        by_tma.store_held();
      by_tma.drain();
    }
  };
};

template <class Scheme, class T>
gemmlab_status launch_scheme(const gemmlab_job &job, const gemmlab_operands &operands,
                             BoxArguments<T> &arguments, cudaStream_t stream) {
  const auto &schedule = kept<gemmlab_schedule>(job);
  bool copied = false;
  GEMMLAB_TRY(
      prepare_boxes(job, operands, gemmlab_computes_transpose(&job.problem), arguments, copied, stream));
  arguments.ring = Ring<Scheme>::fitted(arguments.ring, job.card, schedule.blocks_per_sm);
  return launch_pipeline<Scheme>(job, operands, schedule, arguments, copied, stream);
}

// Stream-K has a slot for each cluster and each streamed tile: first all the counters, then the partial sums.
size_t stream_warps(const gemmlab_schedule &schedule) {
  const Tile tile = schedule.tile;
  const size_t slots = schedule.stream.tiles > 0 ? schedule.clusters + schedule.stream.tiles : 0;
  return slots * tile.cluster_m * tile.cluster_n * tile.bm / WARP_ROWS;
}

size_t counter_bytes(const gemmlab_schedule &schedule) {
  return round_up(static_cast<int64_t>(stream_warps(schedule) * sizeof(int)), GROUP_BYTES);
}

const char *refuse(const gemmlab_problem *problem, const gemmlab_card *card) {
  if (gemmlab_has_epilogue(problem) && (problem->type == GEMMLAB_TF32 || problem->beta != 0))
    return "it fuses an epilogue only in 16 bits, and with beta == 0";
  if (problem->activation == GEMMLAB_SIGMOID)
    return "it fuses no sigmoid";
  return gemmlab_hopper_refusal(problem, card);
}

double estimate(const gemmlab_problem *problem, const gemmlab_card *card, int variant) {
  return gemmlab_wgmma_schedule(problem, card, variant).estimate_us;
}

gemmlab_status plan(gemmlab_job *job) {
  const gemmlab_schedule schedule = gemmlab_wgmma_schedule(&job->problem, &job->card, job->variant);
  const size_t streamed = stream_warps(schedule) * WARP_ROWS * schedule.tile.bn * sizeof(float);
  return plan_direct(job, schedule,
                     gemmlab_partial_bytes(&job->problem, schedule.splits) + counter_bytes(schedule) +
                         streamed);
}

template <class T, int BM>
gemmlab_status run_as(const gemmlab_job &job, const gemmlab_operands &operands, cudaStream_t stream) {
  constexpr Tile TILE = {BM, gemmlab_most_width(BM)};
  const gemmlab_schedule &schedule = kept<gemmlab_schedule>(job);
  char *room = static_cast<char *>(job.workspace);
  BoxArguments<T> arguments = {
      .staging_bytes = STAGING_BYTES,
      .stream = {reinterpret_cast<int *>(room), reinterpret_cast<float4 *>(room + counter_bytes(schedule))},
      .output = output_of<T>(job, operands, schedule.splits),
      .fusing = fusing_epilogue_of<T>(job, operands)};
  if (arguments.fusing.fused) // which has applied alpha before the store
    arguments.output.epilogue.alpha = 1;
  if constexpr (sizeof(T) == 4) {
    if (gemmlab_computes_transpose(&job.problem))
      return launch_scheme<TransposedTf32Scheme<TILE>>(job, operands, arguments, stream);
  } else if (schedule.stores_by_tma && StoreOf<T, TILE>::takes(arguments.output, schedule.tile.bn)) {
    arguments.stores_by_tma = true;
    arguments.staging_bytes = StoreOf<T, TILE>::BYTES;
    GEMMLAB_TRY((StoreOf<T, TILE>::describe(job.problem.type, arguments.output, schedule.tile.bn,
                                            arguments.maps_of_c)));
  }
  return launch_scheme<DirectScheme<T, TILE>>(job, operands, arguments, stream);
}

gemmlab_status run_schedule(const gemmlab_job *job, const gemmlab_operands *operands, cudaStream_t stream) {
  return with_element(job->problem.type, [&]<class T>(T) {
    const int bm = kept<gemmlab_schedule>(*job).tile.bm;
    if constexpr (sizeof(T) == 2)
      if (bm == 192)
        return run_as<T, 192>(*job, *operands, stream);
    if constexpr (std::is_same_v<AccumulatorOf<T>, float>)
      return bm == 128 ? run_as<T, 128>(*job, *operands, stream) : run_as<T, 64>(*job, *operands, stream);
    return GEMMLAB_UNSUPPORTED;
  });
}

gemmlab_status run(const gemmlab_job *job, const gemmlab_operands *operands, cudaStream_t stream) {
  const gemmlab_status status = run_schedule(job, operands, stream);
  gemmlab_schedule in_pairs = kept<gemmlab_schedule>(*job);
  if (status != GEMMLAB_UNSUPPORTED || in_pairs.tile.cluster_m * in_pairs.tile.cluster_n <= 2)
    return status;
  // The stream has too few SMs for clusters of four.
  in_pairs.tile.cluster_n = 1;
  in_pairs.columns *= 2;
  in_pairs.clusters *= 2;
  gemmlab_job smaller = *job;
  smaller.state = &in_pairs;
  return run_schedule(&smaller, operands, stream);
}

} // namespace

extern "C" const gemmlab_strategy gemmlab_strategy_wgmma = {
    .version = GEMMLAB_STRATEGY_VERSION,
    .name = "wgmma",
    .idea = "TMA feeds wgmma straight from the operands, in a persistent pipeline",
    .arithmetic = "tensor",
    .types = TYPE_TF32 | TYPE_F16 | TYPE_BF16,
    .flags = GEMMLAB_TAKES_EPILOGUE,
    .rung = 500,
    .variants = GEMMLAB_WGMMA_VARIANTS,
    .refuse = refuse,
    .estimate = estimate,
    .plan = plan,
    .run = run,
    .release = gemmlab_free_kept,
};
