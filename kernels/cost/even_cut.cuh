// For kernels that keep all of K in shared memory: one side of their tile is fixed, and the other is cut to
// fit.
#pragma once

#include "common/arithmetic.h"
#include "cost/rates.h"

#include <algorithm>

// The tile's length along a side of `extent`, in multiples of `unit`, with `strips` tiles along the other
// side. It gives each SM `blocks_per_sm` blocks, or several waves of so many if they would not fit; 0 if not
// even a unit does. bytes(length) is a block's shared memory.
template <class Bytes>
int even_cut(const gemmlab_card &card, int blocks_per_sm, int64_t extent, int unit, int64_t strips,
             Bytes bytes) {
  const size_t room =
      std::min(card.shared_per_sm / blocks_per_sm - GEMMLAB_SHARED_RESERVED_PER_BLOCK, card.shared_per_block);
  if (room < bytes(unit))
    return 0;
  const int64_t longest = (room - bytes(0)) / (bytes(unit) - bytes(0)) * unit;
  const int64_t wave = int64_t{blocks_per_sm} * card.sm_count,
                waves = ceil_div(ceil_div(extent, longest) * strips, wave);
  return static_cast<int>(round_up(ceil_div(extent, waves * wave / strips), unit));
}
