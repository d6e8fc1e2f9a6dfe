// A strategy's variants on the Hopper pipeline: variant v is tile v % count, with split-K if v >= count.
#pragma once

#include "hopper/cost.h"
#include "hopper/pipeline.cuh"

#include <cmath>

namespace hopper {

template <Tile... TILES> struct Variants {
  static constexpr int TILE_COUNT = sizeof...(TILES), COUNT = 2 * TILE_COUNT;

  static Tile tile(int variant) {
    constexpr Tile tiles[] = {TILES...};
    return tiles[variant % TILE_COUNT];
  }

  static gemmlab_schedule schedule(const gemmlab_problem &problem, const gemmlab_card &card,
                                   gemmlab_hopper_step step, int variant) {
    return gemmlab_hopper_schedule(&problem, &card, tile(variant), step, variant >= TILE_COUNT);
  }

  // Calls action.operator()<TILE>() with the variant's tile.
  template <class Action> static gemmlab_status with_tile(int variant, Action action) {
    gemmlab_status status = GEMMLAB_OK;
    int index = 0;
    ((status = index++ == variant % TILE_COUNT ? action.template operator()<TILES>() : status), ...);
    return status;
  }
};

// Packed operands follow the split-K partial sums in the workspace.
inline size_t packed_offset(const gemmlab_problem &problem, const gemmlab_schedule &schedule) {
  return round_up(static_cast<int64_t>(gemmlab_partial_bytes(&problem, schedule.splits)), GROUP_BYTES);
}

inline char *packed_room(const gemmlab_job &job, const gemmlab_schedule &schedule) {
  return static_cast<char *>(job.workspace) + packed_offset(job.problem, schedule);
}

} // namespace hopper
