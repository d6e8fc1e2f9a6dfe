// f32 on Hopper's f16 tensor cores. split_tf32 spends its threads on copying and splitting, again in every
// block that needs a value, and mma.sync reaches only part of the tensor cores' rate. Here one pass splits
// each value once (split_format.cuh), TMA does the copying (pipeline.cuh), and wgmma multiplies f16, which is
// twice as fast as tf32:
//
//   a * b = (a_high + a_low) * (b_high + b_low), less a_low * b_low, which is below f32's precision
//
// f16's narrow range is the price. split_guard.cuh finds the sums that it could have spoiled, and those are
// computed again from A and B before anything is stored; split/f16_scheme.cuh puts the parts together.
#include "common/kept.h"
#include "split/f16_scheme.cuh"
#include "split/long_k.cuh"

namespace {
using namespace hopper;

constexpr gemmlab_hopper_step STEP = {.depth = PACK_DEPTH,
                                      .line_bytes = PLANES_LINE_BYTES,
                                      .products = 3,
                                      .unit = GEMMLAB_UNIT_TENSOR_F16,
                                      .guard_clocks = 300};

using Tiles =
    Variants<Tile{128, 128, 3, 1, 1}, Tile{128, 96, 3, 1, 1}, Tile{128, 64, 4, 1, 1}, Tile{64, 64, 6, 1, 1}>;

// The masks only save time, so huge operands do without them rather than outgrow the workspace's limit.
size_t mask_bytes(Tile tile, const gemmlab_schedule &schedule) {
  constexpr size_t MOST = 16 << 20;
  const size_t bytes = Masks::bytes(tile, schedule);
  return bytes <= MOST ? bytes : 0;
}

size_t packed_bytes(Tile tile, const gemmlab_schedule &schedule) {
  return Planes::bytes(tile, schedule) + Scales::bytes(tile, schedule) + mask_bytes(tile, schedule);
}

int64_t tile_count(const gemmlab_schedule &schedule) {
  return int64_t{schedule.rows} * schedule.columns * schedule.splits;
}

double estimate(const gemmlab_problem *problem, const gemmlab_card *card, int variant) {
  const gemmlab_schedule schedule = Tiles::schedule(*problem, *card, STEP, variant);
  // A lone warpgroup falls back slowly, and gains little once its tiles outnumber the SMs.
  if (Tiles::tile(variant).bm == WARPGROUP_ROWS && tile_count(schedule) > card->sm_count)
    return INFINITY;
  return packed_estimate_us(*problem, *card, schedule, packed_bytes(Tiles::tile(variant), schedule));
}

// The worst tile is multiplied as f16 to its end, and then in f64.
double estimate_fallback(const gemmlab_problem *problem, const gemmlab_card *card, int variant) {
  const gemmlab_schedule schedule = Tiles::schedule(*problem, *card, STEP, variant);
  const Tile tile = Tiles::tile(variant);
  return widened_us(*card, {tile.bm, tile.bn, 1}, tile_count(schedule),
                    std::min(int64_t{schedule.steps_per_split} * PACK_DEPTH, problem->k));
}

gemmlab_status plan(gemmlab_job *job) {
  gemmlab_schedule schedule = Tiles::schedule(job->problem, job->card, STEP, job->variant);
  schedule.clusters *=
      static_cast<int>(ceil_div(schedule.rows * schedule.columns, SPLIT_MOST_TILES * schedule.clusters));
  job->workspace_bytes =
      packed_offset(job->problem, schedule) + packed_bytes(Tiles::tile(job->variant), schedule);
  return keep(job, schedule);
}

// The workspace is laid out for the whole of K, of which this may be a part.
gemmlab_status run_part(const gemmlab_job *job, const gemmlab_operands *operands, cudaStream_t stream) {
  const auto &schedule = kept<gemmlab_schedule>(*job);
  const Tile tile = Tiles::tile(job->variant);
  char *planes = packed_room(*job, schedule), *scales = planes + Planes::bytes(tile, schedule),
       *masks = scales + Scales::bytes(tile, schedule);
  const SplitArguments arguments = {fused_product(*job, *operands, schedule.splits),
                                    Planes::at(planes, tile, schedule), Scales::at(scales, tile, schedule),
                                    mask_bytes(tile, schedule) > 0 ? Masks::at(masks, tile, schedule)
                                                                   : Masks{}};
  using Job = PackJob<float, SplitPacker>;
  GEMMLAB_TRY(
      launch_pack(Job{arguments.a, {arguments.planes.a, arguments.scales.a, arguments.masks.a, false}},
                  Job{arguments.b, {arguments.planes.b, arguments.scales.b, arguments.masks.b, true}},
                  job->card, stream));
  gemmlab_schedule part = schedule;
  part.steps = part.steps_per_split = static_cast<int>(ceil_div(job->problem.k, PACK_DEPTH));
  gemmlab_split_schedule(&part, schedule.splits);
  return Tiles::with_tile(job->variant, [&]<Tile TILE>() {
    return launch_pipeline<SplitScheme<TILE>>(*job, *operands, part, arguments, true, stream);
  });
}

gemmlab_status run(const gemmlab_job *job, const gemmlab_operands *operands, cudaStream_t stream) {
  return in_runs_of_k(
      *job, *operands, kept<gemmlab_schedule>(*job).splits * LONGEST_SUM,
      [&](const gemmlab_job &part, const gemmlab_operands &from) { return run_part(&part, &from, stream); });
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
    .release = gemmlab_free_kept,
    .estimate_fallback = estimate_fallback,
};
