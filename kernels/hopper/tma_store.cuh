// While a warpgroup stores a tile, it multiplies nothing. So a warp only rounds its rows and leaves them in
// shared memory, in chunks of 128 bytes a row, and TMA writes them during the next tile. Where a tile has
// more chunks than there are buffers, the last ones can wait in registers, beside the next tile's
// accumulators, until TMA has read the first.
#pragma once

#include "hopper/block.cuh"
#include "hopper/tensor_map.h"
#include "output/output.cuh"
#include "ptx/mbarrier.cuh"
#include "ptx/named_barrier.cuh"
#include "ptx/stmatrix.cuh"
#include "ptx/tma.cuh"
#include "ptx/warp_roles.cuh"

namespace hopper {

constexpr int CHUNK_BYTES = WARP_ROWS * ROW_BYTES, MOST_BUFFERS = 2,
              STORE_BYTES = MOST_BUFFERS * CHUNK_BYTES; // of a warp

inline bool tma_can_store(const gemmlab_problem &problem, const void *c) {
  const size_t size = gemmlab_c_size(&problem);
  return problem.beta == 0 && is_aligned(c, sizeof(uint4)) && problem.n * size % sizeof(uint4) == 0 &&
         gemmlab_fits_tensor_map(problem.ldc, size);
}

// The second map is for a last box that the tile does not fill.
inline gemmlab_status describe_c(const gemmlab_problem &problem, const void *c, int width, bool transposed,
                                 CUtensorMap (&maps)[2]) {
  const int rows[] = {WARP_ROWS, transposed ? width % WARP_ROWS : WARP_ROWS};
  const int row_bytes[] = {
      ROW_BYTES, transposed ? ROW_BYTES : static_cast<int>(width * gemmlab_c_size(&problem) % ROW_BYTES)};
  for (int i = 0; i < 2 && rows[i] * row_bytes[i] > 0; i++)
    GEMMLAB_TRY(gemmlab_tensor_map(&maps[i], gemmlab_c_type(&problem), c, problem.m, problem.n, problem.ldc,
                                   {rows[i], row_bytes[i]}));
  return GEMMLAB_OK;
}

// Until TMA has read all that the warp has given it to store.
__device__ inline void wait_for_buffers() {
  if (ptx::elect_one())
    ptx::wait_until_stores_have_read();
  __syncwarp();
}

struct StoreManner {
  bool transposed;   // the tile's rows are columns of C
  bool evicts_first; // for a C that L2 cannot keep anyway, and that would push the operands out
};

// One warp's. A tile is at most WIDEST columns wide.
template <class T, int WIDEST, int MOST_HELD, int BUFFERS = MOST_BUFFERS> class TmaStore {
  static constexpr int COLUMNS = ROW_BYTES / sizeof(T), CHUNKS = WIDEST / COLUMNS, UNIT_BYTES = sizeof(uint4);
  static constexpr int HELD = std::clamp(CHUNKS - BUFFERS, 0, MOST_HELD), SENT = CHUNKS - HELD;
  static constexpr int WORDS = CHUNK_BYTES / WARP_SIZE / sizeof(uint32_t), PER_WORD = 4 / sizeof(T);
  static constexpr int WARP_BYTES = BUFFERS * CHUNK_BYTES;
  using Chunk = uint32_t[WORDS];

public:
  __device__ TmaStore(const CUtensorMap *maps, int width, const char *buffers, StoreManner manner = {})
      : maps(maps), width(width), buffers(ptx::shared_address(buffers)), manner(manner) {}

  __device__ bool is_holding() const { return HELD > 0 && holding; }

  // With the corner of the warp's own rows, and nothing held.
  template <int COUNT>
  __device__ void store(const AccumulatorOf<T> (&acc)[COUNT], const Epilogue<T> &epilogue, Corner at) {
    corner = at;
#pragma unroll
    for (int i = 0; i < SENT && (i == 0 || i * COLUMNS < width); i++) {
      Chunk chunk;
      round(chunk, acc, i, epilogue);
      send(chunk, i);
    }
    holding = width > SENT * COLUMNS;
#pragma unroll
    for (int i = 0; i < HELD; i++)
      round(held[i], acc, SENT + i, epilogue);
  }

  __device__ void store_held() {
#pragma unroll
    for (int i = 0; i < HELD; i++)
      send(held[i], SENT + i);
    holding = false;
  }

  // Tells the compiler that nothing is held, so that it can use those registers.
  __device__ void forget() {
#pragma unroll
    for (int i = 0; i < HELD * WORDS; i++)
      asm("" : "=r"(held[i / WORDS][i % WORDS]));
  }

  // Before the block ends, and its shared memory with it.
  __device__ void drain() {
    if (is_holding())
      store_held();
    wait_for_buffers();
  }

private:
  template <int COUNT>
  __device__ static void round(Chunk &chunk, const AccumulatorOf<T> (&acc)[COUNT], int index,
                               const Epilogue<T> &epilogue) {
#pragma unroll
    for (int i = 0; i < WORDS; i++) {
      Vector<T, PER_WORD> values;
#pragma unroll
      for (int j = 0; j < PER_WORD; j++)
        values[j] = epilogue(acc[(index * WORDS + i) * PER_WORD + j]);
      chunk[i] = reinterpret_cast<const uint32_t &>(values);
    }
  }

  __device__ static void write(const Chunk &chunk, uint32_t buffer) {
    if constexpr (sizeof(T) == 2) {
      const uint32_t own =
          lane() % WARP_ROWS * ROW_BYTES + (lane() / WARP_ROWS ^ lane() % GROUP_ROWS) * UNIT_BYTES;
#pragma unroll
      for (int i = 0; i < WORDS; i += 4)
        ptx::stmatrix(buffer + (own ^ i / 2 * UNIT_BYTES), chunk[i], chunk[i + 1], chunk[i + 2],
                      chunk[i + 3]);
    } else {
      const uint32_t own = lane() / 4 * ROW_BYTES + (lane() % 4 * sizeof(uint2) ^ lane() / 4 * UNIT_BYTES);
#pragma unroll
      for (int i = 0; i < WORDS; i += 2)
        *in_shared<uint2>(buffer + i / 2 % 2 * GROUP_BYTES + (own ^ i / 4 * 2 * UNIT_BYTES)) = {chunk[i],
                                                                                                chunk[i + 1]};
    }
  }

  // The chunk's columns become rows of C, 16 for each warp, and the four warps' rows make up their 128 bytes.
  __device__ void send_transposed(const Chunk &chunk, int index, uint32_t buffer) const {
    const int member = warp() % WARPGROUP_WARPS, barrier = own_warpgroup_barrier();
    const int row = lane() / WARP_ROWS * GROUP_ROWS + lane() % GROUP_ROWS,
              unit = 2 * member + lane() / GROUP_ROWS % 2;
    const uint32_t own =
        buffer - member * WARP_BYTES + row * ROW_BYTES + (unit ^ row % GROUP_ROWS) * UNIT_BYTES;
    ptx::barrier_sync<WARPGROUP>(barrier); // all four buffers are free
#pragma unroll
    for (int i = 0; i < WORDS; i += 4)
      ptx::stmatrix_transposed(own + i / 4 * WARP_BYTES, chunk[i], chunk[i + 1], chunk[i + 2], chunk[i + 3]);
    ptx::fence_shared_for_async();
    ptx::barrier_sync<WARPGROUP>(barrier);
    const int first = index * COLUMNS + member * WARP_ROWS;
    if (first < width && ptx::elect_one())
      ptx::tensor_store(buffer, maps + (first + WARP_ROWS > width), corner.column + first,
                        corner.row - member * WARP_ROWS);
  }

  __device__ void send(const Chunk &chunk, int index) const {
    if (index * COLUMNS >= width)
      return;
    if ((index == 0 || index >= BUFFERS) && ptx::elect_one()) // a tile's first chunk waits for all buffers
      index == 0 ? ptx::wait_until_stores_have_read<0>() : ptx::wait_until_stores_have_read<BUFFERS - 1>();
    __syncwarp();
    const uint32_t buffer = buffers + index % BUFFERS * CHUNK_BYTES;
    if (sizeof(T) == 2 && manner.transposed)
      return send_transposed(chunk, index, buffer);
    write(chunk, buffer);
    ptx::fence_shared_for_async();
    __syncwarp();
    const CUtensorMap *map = maps + ((index + 1) * COLUMNS > width);
    const int column = corner.column + index * COLUMNS;
    if (ptx::elect_one())
      manner.evicts_first ? ptx::tensor_store_evicting_first(buffer, map, corner.row, column)
                          : ptx::tensor_store(buffer, map, corner.row, column);
  }

  const CUtensorMap *maps;
  int width;
  uint32_t buffers;
  StoreManner manner;
  Corner corner = {};
  bool holding = false;
  Chunk held[HELD > 0 ? HELD : 1];
};

} // namespace hopper
