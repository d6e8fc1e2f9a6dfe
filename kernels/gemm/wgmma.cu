// tf32, f16, bf16 and 8 bits on Hopper. mma_sync's threads copy the tiles and load every fragment into
// registers. Here TMA brings tiles straight from the caller's operands and wgmma reads them from shared
// memory, so the threads only issue instructions. An operand that TMA or wgmma cannot take as it lies is
// first copied to the workspace.
//
// What is left to lose is idle SMs in the last wave, and idle tensor cores during a store. So the tile is cut
// to the problem (wgmma_cost.c), the last wave can be shared (stream_k.cuh), and TMA stores C
// (tma_store.cuh).
#include "hopper/direct_job.cuh"
#include "hopper/register_epilogue.cuh"
#include "hopper/tma_store.cuh"
#include "hopper/transposed_tf32.cuh"

namespace {
using namespace hopper;

// Three warpgroups would have to give up a stage for a second buffer each, and have no registers to
// hold chunks in.
template <Tile TILE> constexpr int STORE_BUFFERS = TILE.bm < 192 ? MOST_BUFFERS : 1;
template <Tile TILE> constexpr int HELD_CHUNKS = FLEXIBLE<TILE> && TILE.bm < 192 ? 2 : 0;

template <class T, Tile BLOCK> struct DirectScheme : BoxLoaderOf<T, BLOCK> {
  static constexpr Tile TILE = BLOCK;
  static constexpr bool LANES_READ_STAGES = false;

  using Half = std::conditional_t<sizeof(T) == 2, T, __half>; // tf32 has no use for the two that take it

  struct Consumer {
    const TypedArguments<T> &arguments;
    Ring<DirectScheme> &ring;
    int first_row = warp() * WARP_ROWS;
    char *staging = ring.scratch() + warp() * arguments.staging_bytes;
    TmaStore<Half, TILE.bn, sizeof(T) == 2 ? HELD_CHUNKS<TILE> : 0, STORE_BUFFERS<TILE>> by_tma = {
        arguments.maps_of_c,
        FLEXIBLE<TILE> ? arguments.width : TILE.bn,
        staging,
        {.transposed = FLEXIBLE<TILE> && arguments.transposed}};
    RegisterEpilogue<Half, TILE.bn> epilogue = {};
    float acc[TILE.bn / 2] = {};
    bool is_idle = false; // all its rows are repeated. Their products would cost power, and so clock rate

    // Three warpgroups have no registers to keep the bias in.
    static constexpr bool FETCHES_EARLY = TILE.bm < 192;

    __device__ void begin(const Work &work) {
      is_idle = FLEXIBLE<TILE> &&
                warp_uniform(work.repeated_rows) >= (first_row / WARPGROUP_ROWS + 1) * WARPGROUP_ROWS;
      if constexpr (sizeof(T) == 2 && FETCHES_EARLY)
        if (arguments.fusing.fused)
          epilogue.fetch(arguments.fusing, work.corner.column, arguments.output.n);
    }

    template <bool A_K_MAJOR, bool B_K_MAJOR> __device__ __forceinline__ void multiply(int step, int end) {
      constexpr int UNIT = sizeof(T) == 2 && B_K_MAJOR ? GEMMLAB_FINE_WIDTH_UNIT : GEMMLAB_WIDTH_UNIT;
      multiply_layout<T, LEAST_WIDTH<TILE, UNIT>, UNIT, A_K_MAJOR, B_K_MAJOR>(acc, arguments, ring, step,
                                                                              end);
    }

    __device__ __forceinline__ void compute(int steps) {
      multiply_tile<TILE>(arguments, steps, by_tma, [&](int step, int end) __attribute__((always_inline)) {
        if (is_idle)
          skip_steps(ring, step, end);
        else if (sizeof(T) == 4 || (arguments.boxes[0].k_major && arguments.boxes[1].k_major))
          multiply<true, true>(step, end);
        else if constexpr (sizeof(T) == 2)
          arguments.boxes[0].k_major   ? multiply<true, false>(step, end)
          : arguments.boxes[1].k_major ? multiply<false, true>(step, end)
                                       : multiply<false, false>(step, end);
      });
    }

    // All that the usual tile does not need. Returns whether a plain store is still to come.
    __device__ __forceinline__ bool finish_unusual(const Work &work, Corner corner) {
      const Output<T> &output = arguments.output;
      if (is_idle || !complete<TILE>(acc, arguments, work))
        return false;
      if constexpr (sizeof(T) == 2)
        if (arguments.fusing.fused) {
          if constexpr (!FETCHES_EARLY)
            epilogue.fetch(arguments.fusing, corner.column, output.n);
          epilogue.apply(arguments.fusing, acc, FLEXIBLE<TILE> ? arguments.width : TILE.bn);
        }
      if (!arguments.stores_plainly) {
        store_warp_tile(acc, output, corner, staging, arguments.width);
        return false;
      }
      if (output.epilogue.alpha != 1) {
#pragma unroll
        for (float &sum : acc)
          sum *= output.epilogue.alpha;
      }
      return true;
    }

    // In a kernel's first run, each jump over code waits half a microsecond for instructions from memory. So
    // the usual tile makes one.
    __device__ void finish(const Work &work) {
      const Output<T> &output = arguments.output;
      const Corner corner = {work.corner.row + first_row, work.corner.column};
      wait_for_products(acc, ring);
      by_tma.forget();
      const bool is_usual = warp_uniform(int{arguments.only_stores && !is_idle && work.slots.count == 1});
      if (!is_usual && !finish_unusual(work, corner))
        return;
      if constexpr (sizeof(T) == 2)
        if (arguments.stores_by_tma)
          return by_tma.store(acc, {}, corner);
      store_plain<uint4>(acc, {}, output.c, output.ld, output.m, output.n, corner, arguments.width, staging);
    }

    __device__ void end_block(const Scheduler<TILE> &) { by_tma.drain(); }
  };
};

template <class Scheme, class T>
gemmlab_status launch_scheme(const gemmlab_job &job, const gemmlab_operands &operands,
                             TypedArguments<T> &arguments, cudaStream_t stream) {
  bool copied = false;
  GEMMLAB_TRY(prepare_boxes<T>(job, operands, Scheme::TILE.bm / WARP_ROWS * arguments.staging_bytes,
                               arguments, copied, stream));
  return launch_direct<Scheme>(job, operands, arguments, copied, stream);
}

const char *refuse(const gemmlab_problem *problem, const gemmlab_card *card) {
  if (gemmlab_is_8_bit(problem->type))
    return gemmlab_hopper_refusal(problem, card);
  if (gemmlab_c_type(problem) != problem->type)
    return "it gives 16-bit inputs no f32 output";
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
  job->counter_bytes = counter_bytes(schedule);
  return plan_direct(job, schedule,
                     gemmlab_partial_bytes(&job->problem, schedule.splits) + stream_bytes(schedule));
}

template <class T, Tile TILE>
gemmlab_status run_as(const gemmlab_job &job, const gemmlab_operands &operands, cudaStream_t stream) {
  const gemmlab_schedule &schedule = kept<gemmlab_schedule>(job);
  TypedArguments<T> arguments = {{.staging_bytes = STAGING_BYTES},
                                 output_of<T>(job, operands, schedule.splits),
                                 fusing_epilogue_of<T>(job, operands)};
  if (arguments.fusing.fused) // which has applied alpha before the store
    arguments.output.epilogue.alpha = 1;
  arguments.stores_plainly = arguments.output.is_plain() && stores_vectors(arguments.output);
  arguments.only_stores = arguments.stores_plainly && !arguments.fusing.fused && job.problem.alpha == 1;
  if constexpr (sizeof(T) == 4) {
    if (gemmlab_computes_transpose(&job.problem))
      return launch_scheme<TransposedTf32Scheme<TILE>>(job, operands, arguments, stream);
  } else if (schedule.stores_by_tma && tma_can_store(job.problem, operands.c)) {
    arguments.stores_by_tma = true;
    arguments.staging_bytes = STORE_BUFFERS<TILE> * CHUNK_BYTES;
    GEMMLAB_TRY(
        describe_c(job.problem, operands.c, schedule.tile.bn, schedule.transposed, arguments.maps_of_c));
  }
  return launch_scheme<DirectScheme<T, TILE>>(job, operands, arguments, stream);
}

template <class T>
gemmlab_status run_type(const gemmlab_job &job, const gemmlab_operands &operands, cudaStream_t stream) {
  const gemmlab_schedule &schedule = kept<gemmlab_schedule>(job);
  const Tile tile = schedule.tile;
  if (gemmlab_has_fixed_kernel(&job.problem, &schedule)) {
    if (tile.bm == 128)
      return run_as<T, Tile{128, 256, 4, 1, 1}>(job, operands, stream);
    if (tile.cluster_m == 1)
      return tile.bn == 64 ? run_as<T, Tile{64, 64, 10, 1, 1}>(job, operands, stream)
                           : run_as<T, Tile{64, 128, 8, 1, 1}>(job, operands, stream);
    return tile.bn == 64 ? run_as<T, Tile{64, 64, 10, 2, 1}>(job, operands, stream)
                         : run_as<T, Tile{64, 128, 8, 2, 1}>(job, operands, stream);
  }
  if constexpr (sizeof(T) == 2)
    if (tile.bm == 192)
      return run_as<T, Tile{192, gemmlab_most_width(192)}>(job, operands, stream);
  return tile.bm == 128 ? run_as<T, Tile{128, gemmlab_most_width(128)}>(job, operands, stream)
                        : run_as<T, Tile{64, gemmlab_most_width(64)}>(job, operands, stream);
}

gemmlab_status run_schedule(const gemmlab_job *job, const gemmlab_operands *operands, cudaStream_t stream) {
  if (gemmlab_is_8_bit(job->problem.type))
    return run_8_bits(*job, *operands, stream);
  return with_element(job->problem.type, [&]<class T>(T) {
    if constexpr (std::is_same_v<AccumulatorOf<T>, float>)
      return run_type<T>(*job, *operands, stream);
    return GEMMLAB_UNSUPPORTED;
  });
}

gemmlab_status run(const gemmlab_job *job, const gemmlab_operands *operands, cudaStream_t stream) {
  gemmlab_schedule schedule = kept<gemmlab_schedule>(*job);
  gemmlab_job adapted = *job;
  adapted.state = &schedule;
  const auto simplify = [&] {
    schedule =
        gemmlab_oriented_schedule(&job->problem, &job->card, 0, gemmlab_computes_transpose(&job->problem));
  };
  // Only TMA can store transposed tiles of 16 bits.
  if (schedule.transposed && schedule.stores_by_tma && !tma_can_store(job->problem, operands->c))
    simplify();
  const gemmlab_status status = run_schedule(&adapted, operands, stream);
  if (status != GEMMLAB_UNSUPPORTED || schedule.tile.cluster_m * schedule.tile.cluster_n <= 2)
    return status;
  simplify(); // the stream has too few SMs for the cluster
  return run_schedule(&adapted, operands, stream);
}

} // namespace

extern "C" const gemmlab_strategy gemmlab_strategy_wgmma = {
    .version = GEMMLAB_STRATEGY_VERSION,
    .name = "wgmma",
    .idea = "TMA feeds wgmma straight from the operands, in a persistent pipeline",
    .arithmetic = "tensor",
    .types = TYPE_TF32 | TYPE_F16 | TYPE_BF16 | TYPE_E4M3 | TYPE_I8,
    .flags = GEMMLAB_TAKES_EPILOGUE | GEMMLAB_TAKES_OUT_TYPE | GEMMLAB_TAKES_SCALING,
    .rung = 500,
    .variants = GEMMLAB_WGMMA_VARIANTS,
    .refuse = refuse,
    .estimate = estimate,
    .plan = plan,
    .run = run,
    .release = gemmlab_free_kept,
};
