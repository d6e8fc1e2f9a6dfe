// tf32, f16 and bf16 on Hopper. mma_sync's threads copy the tiles and load every fragment into registers.
// Here TMA brings tiles straight from the caller's operands and wgmma reads them from shared memory, so the
// threads only issue instructions. An operand that TMA or wgmma cannot take as it lies is first copied to the
// workspace.
#include "common/type_bits.h"
#include "hopper/transposed_tf32.cuh"
#include "hopper/variants.cuh"

#include <utility>

namespace {
using namespace hopper;

using Tiles = Variants<Tile{128, 256, 4, 1, 1}, Tile{128, 128, 6, 1, 1}, Tile{64, 128, 8, 1, 1},
                       Tile{64, 128, 8, 2, 1}, Tile{64, 64, 8, 1, 1}>;

template <class T, Tile BLOCK> struct DirectScheme : BoxLoader<T, BLOCK> {
  static constexpr Tile TILE = BLOCK;
  static constexpr bool LANES_READ_STAGES = false;
  static constexpr int SCRATCH_BYTES = EPILOGUE_BYTES<TILE>;

  struct Consumer {
    const BoxArguments<T> &arguments;
    Ring<DirectScheme> &ring;
    int a_offset = warp() * WARP_SIZE / WARPGROUP * WARPGROUP_ROWS * ROW_BYTES;
    float acc[TILE.bn / 2] = {};

    template <bool K_MAJOR> __device__ static uint64_t piece(uint32_t lines, int i) {
      return ptx::advance_descriptor(
          ptx::matrix_descriptor(lines, GROUP_BYTES, SQUARE_BYTES<T>),
          i * (K_MAJOR ? INSTRUCTION_BYTES : INSTRUCTION_BYTES / sizeof(T) * ROW_BYTES));
    }

    template <bool A_K_MAJOR, bool B_K_MAJOR> __device__ void multiply(uint32_t stage, bool first) {
      using Wgmma = ptx::Wgmma<TILE.bn>;
      ptx::wgmma_fence();
#pragma unroll
      for (int i = 0; i < ROW_BYTES / INSTRUCTION_BYTES; i++) {
        const uint64_t a = piece<A_K_MAJOR>(stage + a_offset, i),
                       b = piece<B_K_MAJOR>(stage + TILE.bm * ROW_BYTES, i);
        if constexpr (std::is_same_v<T, float>)
          Wgmma::tf32(acc, a, b, !first || i > 0);
        else if constexpr (std::is_same_v<T, __half>)
          Wgmma::template f16<A_K_MAJOR, B_K_MAJOR>(acc, a, b, !first || i > 0);
        else
          Wgmma::template bf16<A_K_MAJOR, B_K_MAJOR>(acc, a, b, !first || i > 0);
      }
      ptx::wgmma_commit();
    }

    // One step stays in flight, so the tensor core never waits for this warpgroup.
    template <int> __device__ void compute(bool first) {
      const uint32_t stage = ring.acquire();
      if (sizeof(T) == 4 || (arguments.a.k_major && arguments.b.k_major))
        multiply<true, true>(stage, first);
      else if (arguments.a.k_major)
        multiply<true, false>(stage, first);
      else if (arguments.b.k_major)
        multiply<false, true>(stage, first);
      else
        multiply<false, false>(stage, first);
      ptx::wgmma_wait<1>();
      if (!first)
        ring.release();
    }

    __device__ void finish(Work work) {
      ptx::wgmma_wait<0>();
      ptx::pin_registers(acc);
      ring.release();
      Output<T> output = arguments.output;
      arguments.alternate_rows.select(output, work.corner);
      store_tile(acc, output, work.corner, ring.scratch());
    }
  };
};

bool computes_transpose(const gemmlab_problem &problem) {
  return problem.type == GEMMLAB_TF32 && !problem.trans_b;
}

// Only 16-bit values can be transposed on their way from shared memory to the tensor core.
bool transposes_a(const gemmlab_problem &problem) { return problem.type == GEMMLAB_TF32 && problem.trans_a; }

size_t room_for(const gemmlab_problem &problem, int64_t lines) {
  return copy_bytes(lines, problem.k, gemmlab_type_size(problem.type));
}

bool copies_a(const gemmlab_problem &problem) {
  return transposes_a(problem) || !gemmlab_fits_tensor_map(problem.lda, gemmlab_type_size(problem.type));
}

bool copies_b(const gemmlab_problem &problem) {
  return !gemmlab_fits_tensor_map(problem.ldb, gemmlab_type_size(problem.type));
}

gemmlab_schedule schedule_of(gemmlab_problem problem, const gemmlab_card &card, int variant) {
  const bool is_tf32 = problem.type == GEMMLAB_TF32;
  const auto operand = [&](bool copied, int64_t ld, bool along_lines) {
    const bool straddles = ld * gemmlab_type_size(problem.type) % GEMMLAB_SECTOR_BYTES != 0;
    return copied ? gemmlab_hopper_operand{} : gemmlab_hopper_operand{straddles, along_lines};
  };
  gemmlab_hopper_step step = {.depth = is_tf32 ? SQUARE_SIDE<float> : SQUARE_SIDE<__half>,
                              .line_bytes = ROW_BYTES,
                              .products = 1,
                              .unit = is_tf32 ? GEMMLAB_UNIT_TENSOR_TF32 : GEMMLAB_UNIT_TENSOR_F16,
                              .a = operand(copies_a(problem), problem.lda, problem.trans_a),
                              .b = operand(copies_b(problem), problem.ldb, !problem.trans_b)};
  if (computes_transpose(problem)) {
    std::swap(problem.m, problem.n);
    std::swap(step.a, step.b);
  }
  return Tiles::schedule(problem, card, step, variant);
}

double estimate(const gemmlab_problem *problem, const gemmlab_card *card, int variant) {
  const size_t copied = (copies_a(*problem) ? room_for(*problem, problem->m) : 0) +
                        (copies_b(*problem) ? room_for(*problem, problem->n) : 0);
  return schedule_of(*problem, *card, variant).estimate_us +
         gemmlab_pack_us(card, static_cast<double>(copied));
}

// There is room for both copies, since only `run` learns whether the pointers are aligned.
gemmlab_status plan(gemmlab_job *job) {
  const gemmlab_problem &problem = job->problem;
  job->workspace_bytes = packed_offset(problem, schedule_of(problem, job->card, job->variant)) +
                         room_for(problem, problem.m) + room_for(problem, problem.n);
  return GEMMLAB_OK;
}

template <class T>
gemmlab_status run_as(const gemmlab_job &job, const gemmlab_operands &operands, cudaStream_t stream) {
  const gemmlab_problem &problem = job.problem;
  const gemmlab_schedule schedule = schedule_of(problem, job.card, job.variant);
  char *room_a = packed_room(job, schedule), *room_b = room_a + room_for(problem, problem.m);
  BoxArguments<T> arguments = {.output = output_of<T>(job, operands, schedule.splits)};
  Share share_a = share_of_a(Tiles::tile(job.variant)), share_b = share_of_b(Tiles::tile(job.variant));
  if (computes_transpose(problem))
    std::swap(share_a, share_b);
  RowCopy<T> copy_a, copy_b;
  const Operand<T> a = operand_a<T>(problem, operands), b = operand_b<T>(problem, operands);
  GEMMLAB_TRY(map_operand(problem.type, a, transposes_a(problem), share_a, schedule.row_stride, room_a,
                          arguments.a, copy_a));
  GEMMLAB_TRY(map_operand(problem.type, b, false, share_b, 1, room_b, arguments.b, copy_b));
  arguments.alternate_rows = AlternateRows::of(schedule, a.data, copy_a.blocks() > 0);
  GEMMLAB_TRY(launch_pack(copy_a, copy_b, job.card, stream));
  const bool copied = copy_a.blocks() + copy_b.blocks() > 0;
  return Tiles::with_tile(job.variant, [&]<Tile TILE>() {
    if constexpr (std::is_same_v<T, float>)
      if (computes_transpose(problem))
        return launch_pipeline<TransposedTf32Scheme<TILE>>(
            job, operands, schedule, {arguments.b, arguments.a, arguments.output}, copied, stream);
    return launch_pipeline<DirectScheme<T, TILE>>(job, operands, schedule, arguments, copied, stream);
  });
}

gemmlab_status run(const gemmlab_job *job, const gemmlab_operands *operands, cudaStream_t stream) {
  return with_element(job->problem.type, [&]<class T>(T) {
    if constexpr (std::is_same_v<AccumulatorOf<T>, float>)
      return run_as<T>(*job, *operands, stream);
    return GEMMLAB_UNSUPPORTED;
  });
}

} // namespace

extern "C" const gemmlab_strategy gemmlab_strategy_wgmma = {
    .version = GEMMLAB_STRATEGY_VERSION,
    .name = "wgmma",
    .idea = "TMA feeds wgmma straight from the operands, in a persistent pipeline",
    .arithmetic = "tensor",
    .types = TYPE_TF32 | TYPE_F16 | TYPE_BF16,
    .rung = 500,
    .variants = Tiles::COUNT,
    .refuse = gemmlab_hopper_refusal,
    .estimate = estimate,
    .plan = plan,
    .run = run,
};
