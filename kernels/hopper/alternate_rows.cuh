// TMA takes twice as long over a row that starts in the middle of a 32-byte sector, as every other row of A
// does when lda is an odd multiple of 16 bytes. With a schedule's row_stride of 2, a tile takes only even
// rows or only odd ones. Where those start mid-sector, it begins half a sector before K does, and TMA fills
// in zeros.
#pragma once

#include "cost/rates.h"
#include "hopper/scheduler.cuh"
#include "output/output.cuh"

namespace hopper {

struct AlternateRows {
  bool used;
  int leads[2]; // how far before K the tiles of even and of odd rows begin

  // `a` is what TMA will read.
  template <class T> static AlternateRows of(const gemmlab_schedule &schedule, const T *a, bool copied) {
    AlternateRows rows = {schedule.row_stride == 2, {}};
    if (rows.used && !copied)
      rows.leads[is_aligned(a, GEMMLAB_SECTOR_BYTES) ? 1 : 0] = GEMMLAB_SECTOR_BYTES / 2 / sizeof(T);
    return rows;
  }

  __device__ int lead(Corner corner) const { return leads[corner.row & 1]; }

  // Narrows C to the tile's kind of rows, which are a matrix of their own.
  template <class T> __device__ void select(Output<T> &output, Corner &corner) const {
    if (!used)
      return;
    const int odd = corner.row & 1;
    output.c += odd * output.ld;
    output.ld *= 2;
    output.m = (output.m + 1 - odd) >> 1;
    corner.row >>= 1;
  }
};

} // namespace hopper
