#include "hopper/schedule.h"

#include "common/arithmetic.h"

#include <math.h>

gemmlab_schedule gemmlab_tile_schedule(int64_t m, int64_t n, int64_t steps, gemmlab_hopper_tile tile,
                                       int64_t resident) {
  const int64_t rows = ceil_div(m, (int64_t)tile.bm * tile.cluster_m);
  const int64_t columns = ceil_div(n, (int64_t)tile.bn * tile.cluster_n), tiles = rows * columns;
  if (tiles > INT32_MAX / 4 || resident == 0)
    return (gemmlab_schedule){.estimate_us = INFINITY};
  return (gemmlab_schedule){.tile = tile,
                            .rows = (int)rows,
                            .columns = (int)columns,
                            .clusters = (int)(tiles < resident ? tiles : resident),
                            .steps = (int)steps,
                            .steps_per_split = (int)steps,
                            .splits = 1,
                            .last_row = INT32_MAX,
                            .last_column = INT32_MAX,
                            .blocks_per_sm = 1};
}

bool gemmlab_split_schedule(gemmlab_schedule *schedule, int64_t splits) {
  if (splits < 2)
    return false;
  schedule->steps_per_split = (int)ceil_div(schedule->steps, splits);
  schedule->splits = (int)ceil_div(schedule->steps, schedule->steps_per_split);
  return schedule->splits > 1;
}

bool gemmlab_stream_schedule(gemmlab_schedule *schedule, int resident, int sharers) {
  const int all = schedule->rows * schedule->columns, tiles = all % resident;
  int64_t share = ceil_div((int64_t)tiles * schedule->steps, sharers), span = schedule->steps;
  if (tiles == 0 || share >= span)
    return false;
  if (sharers % tiles == 0) /* every tile is cut at the same steps, so its neighbours still share its loads */
    span = round_up(span, share);
  schedule->stream = (gemmlab_stream_k){tiles, (int)span, (int)share};
  schedule->clusters = all > tiles ? resident : (int)ceil_div(tiles * span, share);
  return true;
}
