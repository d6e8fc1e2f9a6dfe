// While a warpgroup stores a tile, it multiplies nothing. So a warp only rounds its rows to 16 bits and
// leaves them in shared memory, and TMA writes them during the next tile. There is room for two chunks of 64
// columns. The rest of a wider tile waits in registers, beside the next tile's accumulators, until TMA has
// read those two.
#pragma once

#include "hopper/block.cuh"
#include "hopper/tensor_map.h"
#include "output/output.cuh"
#include "ptx/mbarrier.cuh"
#include "ptx/stmatrix.cuh"
#include "ptx/tma.cuh"
#include "ptx/warp_roles.cuh"

namespace hopper {

// One warp's. A tile is at most WIDEST columns wide.
template <class T, int WIDEST> class TmaStore {
  static constexpr int COLUMNS = ROW_BYTES / sizeof(T), WORDS = COLUMNS / 4,
                       CHUNK_BYTES = WARP_ROWS * ROW_BYTES;
  static constexpr int BUFFERS = 2, HELD_CHUNKS = WIDEST / COLUMNS - BUFFERS, UNIT_BYTES = sizeof(uint4);
  static_assert(sizeof(T) == 2 && HELD_CHUNKS <= BUFFERS);
  using Chunk = uint32_t[WORDS];

public:
  static constexpr int BYTES = BUFFERS * CHUNK_BYTES;

  static bool takes(const Output<T> &output, int width) {
    return width <= WIDEST && output.is_plain() && output.rows_aligned &&
           output.n * sizeof(T) % UNIT_BYTES == 0 && gemmlab_fits_tensor_map(output.ld, sizeof(T));
  }

  // The second map is for a last chunk that the tile does not fill.
  static gemmlab_status describe(gemmlab_type type, const Output<T> &output, int width,
                                 CUtensorMap (&maps)[2]) {
    const int widths[] = {COLUMNS, width % COLUMNS};
    for (int i = 0; i < 2 && widths[i] > 0; i++)
      GEMMLAB_TRY(gemmlab_tensor_map(&maps[i], type, output.c, output.m, output.n, output.ld, WARP_ROWS,
                                     widths[i] * sizeof(T)));
    return GEMMLAB_OK;
  }

  __device__ TmaStore(const CUtensorMap *maps, int width, uint32_t buffers)
      : maps(maps), width(width), buffers(buffers) {}

  __device__ bool is_holding() const { return HELD_CHUNKS > 0 && holding; }

  // With the corner of the warp's own rows, and nothing held.
  template <int COUNT>
  __device__ void store(const float (&acc)[COUNT], const Epilogue<T> &epilogue, Corner at) {
    corner = at;
#pragma unroll
    for (int i = 0; i < BUFFERS; i++) {
      Chunk chunk;
      round(chunk, acc, i, epilogue);
      send(chunk, i);
    }
    holding = width > BUFFERS * COLUMNS;
#pragma unroll
    for (int i = 0; i < HELD_CHUNKS; i++)
      round(held[i], acc, BUFFERS + i, epilogue);
  }

  __device__ void store_held() {
#pragma unroll
    for (int i = 0; i < HELD_CHUNKS; i++)
      send(held[i], BUFFERS + i);
    holding = false;
  }

  // Tells the compiler that nothing is held, so that it can use those registers.
  __device__ void forget() {
#pragma unroll
    for (int i = 0; i < HELD_CHUNKS * WORDS; i++)
      asm("" : "=r"(held[i / WORDS][i % WORDS]));
  }

  // Before the block ends, and its shared memory with it.
  __device__ void drain() const {
    if (ptx::elect_one())
      ptx::wait_until_stores_have_read();
  }

private:
  template <int COUNT>
  __device__ static void round(Chunk &chunk, const float (&acc)[COUNT], int index,
                               const Epilogue<T> &epilogue) {
#pragma unroll
    for (int i = 0; i < WORDS; i++) {
      const Vector<T, 2> pair = {
          {epilogue(acc[2 * (index * WORDS + i)]), epilogue(acc[2 * (index * WORDS + i) + 1])}};
      chunk[i] = reinterpret_cast<const uint32_t &>(pair);
    }
  }

  __device__ void send(const Chunk &chunk, int index) const {
    if (index * COLUMNS >= width)
      return;
    if (index != 1 && ptx::elect_one()) // a tile's first chunk waits for both buffers
      index == 0 ? ptx::wait_until_stores_have_read<0>() : ptx::wait_until_stores_have_read<1>();
    __syncwarp();
    const uint32_t buffer = buffers + index % BUFFERS * CHUNK_BYTES;
    const uint32_t own_unit =
        lane() % WARP_ROWS * ROW_BYTES + (lane() / WARP_ROWS ^ lane() % GROUP_ROWS) * UNIT_BYTES;
#pragma unroll
    for (int i = 0; i < WORDS; i += 4)
      ptx::stmatrix(buffer + (own_unit ^ i / 2 * UNIT_BYTES), chunk[i], chunk[i + 1], chunk[i + 2],
                    chunk[i + 3]);
    ptx::fence_shared_for_async();
    __syncwarp();
    if (ptx::elect_one())
      ptx::tensor_store(buffer, maps + ((index + 1) * COLUMNS > width), corner.row,
                        corner.column + index * COLUMNS);
  }

  const CUtensorMap *maps;
  int width;
  uint32_t buffers;
  Corner corner = {};
  bool holding = false;
  Chunk held[HELD_CHUNKS > 0 ? HELD_CHUNKS : 1];
};

} // namespace hopper
