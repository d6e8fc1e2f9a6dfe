// i32 on the int8 tensor cores. A value is four unsigned bytes, its limbs, and modulo 2^32 a product needs
// only the ten products of limbs i and j with i + j <= 3, each shifted left by 8 (i + j) bits. The tensor
// core's sums wrap as ours must, so the answer is exact at any K.
#include "common/kept.h"
#include "hopper/epilogue.cuh"
#include "hopper/planes.cuh"
#include "ptx/ldmatrix.cuh"

namespace {
using namespace hopper;

constexpr int LIMBS = 4, PIECES_PER_LIMB = PIECES / LIMBS;
constexpr gemmlab_hopper_step STEP = {
    .depth = PACK_DEPTH, .line_bytes = PLANES_LINE_BYTES, .products = 10, .unit = GEMMLAB_UNIT_TENSOR_I8};

using Tiles = Variants<Tile{128, 128, 3, 1, 1}, Tile{128, 64, 4, 1, 1}, Tile{64, 32, 6, 1, 1}>;

// Plane 0 holds limbs 0 and 1 of a line, 64 bytes each; plane 1 holds limbs 2 and 3.
struct LimbPacker {
  PerLine<PLANES_LINE_BYTES> planes;

  __host__ __device__ int lines() const { return planes.lines; }

  __device__ static uint32_t limbs_of(const Vector<uint32_t, RUN> &values, int limb) {
    const int from_both = limb | (limb + 4) << 4;
    return __byte_perm(__byte_perm(values[0], values[1], from_both),
                       __byte_perm(values[2], values[3], from_both), 0x5410);
  }

  __device__ void write(const Slices<uint32_t> &slices, int block) const {
    const int place = Slice<uint32_t>::place();
#pragma unroll
    for (int i = 0; i < SLICES * LIMBS; i++) {
      const Slice<uint32_t> &slice = slices[i / LIMBS];
      const int limb = i % LIMBS;
      char *unit =
          planes.data + unit_offset(planes.index(block, slice.line), limb / 2, limb % 2 * 4 + place / 2);
      reinterpret_cast<uint2 *>(unit)[place % 2] = {limbs_of(slice.runs[0], limb),
                                                    limbs_of(slice.runs[1], limb)};
    }
  }
};

struct LimbArguments {
  Planes planes;
  Output<uint32_t> output;
};

template <Tile BLOCK> struct LimbScheme {
  using Arguments = LimbArguments;
  static constexpr Tile TILE = BLOCK;
  static constexpr bool LANES_READ_STAGES = true;
  static constexpr int STAGE_BYTES = PLANES_STAGE_BYTES<TILE>, SCRATCH_BYTES = EPILOGUE_BYTES<TILE>;
  static constexpr int ACCUMULATORS = TILE.bn / 2, BATCH = 1;

  __device__ static void prefetch(const Arguments &) {}

  __device__ static void load(const Arguments &arguments, Corner corner, int step, uint32_t stage,
                              uint32_t barrier) {
    arguments.planes.load<TILE>(stage, step, corner, barrier);
  }

  struct Consumer {
    const Arguments &arguments;
    Ring<LimbScheme> &ring;
    int first_row = warp() * WARP_ROWS;
    uint32_t acc[ACCUMULATORS] = {}, shifted[ACCUMULATORS] = {};
    uint32_t pieces_of_a[PIECES][4] = {}; // used up to four times each, so read from shared memory only once

    // Issues the products whose limbs add up to WEIGHT.
    template <int WEIGHT>
    __device__ void multiply(uint32_t (&into)[ACCUMULATORS], uint32_t stage, bool accumulate) const {
#pragma unroll
      for (int i = 0; i < (WEIGHT + 1) * PIECES_PER_LIMB; i++) {
        const int of_b = (WEIGHT - i / PIECES_PER_LIMB) * PIECES_PER_LIMB + i % PIECES_PER_LIMB;
        ptx::Wgmma<TILE.bn>::u8(into, pieces_of_a[i], piece_descriptor(stage, TILE.bm, of_b),
                                accumulate || i > 0);
      }
    }

    // Weight 0 needs no shift, so it goes straight to the sums, along with weight 1.
    template <int WEIGHT> __device__ void add_weight(uint32_t stage) {
      ptx::pin_registers(acc);
      ptx::wgmma_fence();
      multiply<WEIGHT>(shifted, stage, false);
      if constexpr (WEIGHT == 1)
        multiply<0>(acc, stage, true);
      ptx::wgmma_commit();
      ptx::wgmma_wait<0>();
      ptx::pin_registers(acc);
      ptx::pin_registers(shifted);
      if constexpr (WEIGHT == 1)
        ring.release();
#pragma unroll
      for (int i = 0; i < ACCUMULATORS; i++)
        acc[i] += shifted[i] << 8 * WEIGHT;
    }

    template <int> __device__ void compute(bool) {
      const uint32_t stage = ring.acquire();
#pragma unroll
      for (int piece = 0; piece < PIECES; piece++) {
        const int unit = piece % PIECES_PER_PLANE * 2 + lane() / WARP_ROWS;
        ptx::ldmatrix(pieces_of_a[piece],
                      in_shared<char>(stage) +
                          unit_offset(first_row + lane() % WARP_ROWS, piece / PIECES_PER_PLANE, unit));
      }
      add_weight<3>(stage);
      add_weight<2>(stage);
      add_weight<1>(stage);
    }

    __device__ void finish(const Work &work) {
      store_tile(acc, arguments.output, work.corner, ring.scratch());
      clear(acc);
      clear(shifted);
    }
  };
};

double estimate(const gemmlab_problem *problem, const gemmlab_card *card, int variant) {
  const gemmlab_schedule schedule = Tiles::schedule(*problem, *card, STEP, variant);
  return packed_estimate_us(*problem, *card, schedule, Planes::bytes(Tiles::tile(variant), schedule));
}

gemmlab_status plan(gemmlab_job *job) {
  const gemmlab_schedule schedule = Tiles::schedule(job->problem, job->card, STEP, job->variant);
  job->workspace_bytes =
      packed_offset(job->problem, schedule) + Planes::bytes(Tiles::tile(job->variant), schedule);
  return keep(job, schedule);
}

gemmlab_status run(const gemmlab_job *job, const gemmlab_operands *operands, cudaStream_t stream) {
  const gemmlab_problem &problem = job->problem;
  const auto &schedule = kept<gemmlab_schedule>(*job);
  const LimbArguments arguments = {
      Planes::at(packed_room(*job, schedule), Tiles::tile(job->variant), schedule),
      output_of<uint32_t>(*job, *operands, schedule.splits)};
  using Job = PackJob<uint32_t, LimbPacker>;
  GEMMLAB_TRY(launch_pack(Job{operand_a<uint32_t>(problem, *operands), {arguments.planes.a}},
                          Job{operand_b<uint32_t>(problem, *operands), {arguments.planes.b}}, job->card,
                          stream));
  return Tiles::with_tile(job->variant, [&]<Tile TILE>() {
    return launch_pipeline<LimbScheme<TILE>>(*job, *operands, schedule, arguments, true, stream);
  });
}

} // namespace

extern "C" const gemmlab_strategy gemmlab_strategy_int8_limbs = {
    .version = GEMMLAB_STRATEGY_VERSION,
    .name = "int8_limbs",
    .idea = "i32 as four bytes: ten int8 products by TMA and wgmma, exact modulo 2^32",
    .arithmetic = "int8-limbs",
    .types = GEMMLAB_TYPE_BIT(GEMMLAB_I32),
    .rung = 520,
    .variants = Tiles::COUNT,
    .refuse = gemmlab_hopper_refusal,
    .estimate = estimate,
    .plan = plan,
    .run = run,
    .release = gemmlab_free_kept,
};
