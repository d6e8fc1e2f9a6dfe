// A tile's accumulators between the warps' registers and C. They pass through shared memory, where the slices
// of a block and the blocks of a cluster are added in a fixed order, and where a warp can pick up whole rows.
#pragma once

#include "common/element.cuh"
#include "mma/fragment.cuh"
#include "ptx/cluster.cuh"
#include "ptx/mbarrier.cuh"
#include "ptx/shared_address.cuh"

#include <cstring>

namespace mma {

template <int N, class Acc> __device__ Vector<Acc, N> vector_at(const Acc *first) {
  return *reinterpret_cast<const Vector<Acc, N> *>(first);
}

template <class Acc, int N> __device__ void add(Vector<Acc, N> &acc, const Vector<Acc, N> part) {
#pragma unroll
  for (int i = 0; i < N; i++)
    acc[i] += part[i];
}

// Calls action(pair, row, column) for each two neighbours in a row of the tile that this lane holds.
template <class Tile, class Accumulators, class Action>
__device__ void for_each_pair(Accumulators &acc, Action action) {
  const int row = Tile::warp_row() + threadIdx.x % 32 / 4, column = Tile::warp_column() + threadIdx.x % 4 * 2;
  unrolled<Tile::WM / 16, Tile::WN / 8>([&](int m, int n) {
    action(&acc[m][n][0], row + 16 * m, column + 8 * n);
    action(&acc[m][n][2], row + 16 * m + 8, column + 8 * n);
  });
}

template <class Tile> class BlockAccumulators {
  using Acc = typename Tile::Acc;
  static constexpr int PITCH = Tile::BN + 8; // the rows that a warp writes together fall into different banks
  static constexpr int SLICE = Tile::BM * PITCH;

public:
  static constexpr bool HAS_ALL_ROWS = true;
  static constexpr int BYTES = Tile::SLICES * SLICE * sizeof(Acc);

  // No thread may still be using `memory`.
  __device__ BlockAccumulators(const typename Tile::Accumulators &acc, void *memory)
      : shared(static_cast<Acc *>(memory)) {
    for_each_pair<Tile>(acc, [&](const Acc *pair, int row, int column) {
      *reinterpret_cast<Vector<Acc, 2> *>(at(Tile::slice(), row, column)) = {pair[0], pair[1]};
    });
    __syncthreads();
  }

  template <int N> __device__ Vector<Acc, N> total(int row, int column) const {
    Vector<Acc, N> acc = vector_at<N>(at(0, row, column));
#pragma unroll
    for (int slice = 1; slice < Tile::SLICES; slice++)
      add(acc, vector_at<N>(at(slice, row, column)));
    return acc;
  }

private:
  __device__ Acc *at(int slice, int row, int column) const {
    return shared + slice * SLICE + row * PITCH + column;
  }

  Acc *shared;
};

// Each of a cluster's 2, 4 or 8 blocks has summed a part of K, and is sent all parts of some of the rows. The
// inbox is memory of its own, since rows may arrive while their owner is still in its main loop.
template <class Tile> class ClusterAccumulators {
  using Acc = typename Tile::Acc;
  static constexpr int BM = Tile::BM, BN = Tile::BN, INBOX_BYTES = BM * BN * sizeof(Acc);

public:
  static constexpr bool HAS_ALL_ROWS = false;
  static constexpr int BYTES = INBOX_BYTES + sizeof(uint64_t);

  __device__ explicit ClusterAccumulators(void *memory) : inbox(static_cast<Acc *>(memory)) {}

  __device__ static int rows() { return BM >> (31 - __clz(gridDim.z)); }

  __device__ void open() const {
    if (threadIdx.x == 0) {
      ptx::mbarrier_init(barrier(), 1);
      ptx::fence_mbarrier_init();
    }
    __syncwarp();
    ptx::cluster_arrive_relaxed();
  }

  __device__ void exchange(const BlockAccumulators<Tile> &own) const {
    constexpr int N = 16 / sizeof(Acc), PER_ROW = BN / N;
    const int column = threadIdx.x % PER_ROW * N, row_bits = 31 - __clz(rows());
    ptx::cluster_wait(); // every inbox is open
    if (threadIdx.x == 0)
      ptx::mbarrier_arrive_expecting(barrier(), INBOX_BYTES);
#pragma unroll 2
    for (int row = threadIdx.x / PER_ROW; row < BM; row += Tile::THREADS / PER_ROW) {
      const Vector<Acc, N> acc = own.template total<N>(row, column);
      uint4 words;
      memcpy(&words, &acc, sizeof words);
      const uint32_t owner = row >> row_bits,
                     place = ptx::shared_address(at(blockIdx.z, row & (rows() - 1), column));
      ptx::store_remote(ptx::address_in_block(place, owner), words, ptx::address_in_block(barrier(), owner));
    }
    ptx::mbarrier_wait_cluster(barrier(), 0);
  }

  // `row` counts from the first of this block's rows.
  template <int N> __device__ Vector<Acc, N> total(int row, int column) const {
    Vector<Acc, N> acc = {};
#pragma unroll 1
    for (unsigned block = 0; block < gridDim.z; block += 2) {
      add(acc, vector_at<N>(at(block, row, column)));
      add(acc, vector_at<N>(at(block + 1, row, column)));
    }
    return acc;
  }

private:
  __device__ uint32_t barrier() const { return ptx::shared_address(inbox) + INBOX_BYTES; }
  __device__ Acc *at(int block, int row, int column) const {
    return inbox + (block * rows() + row) * BN + column;
  }

  Acc *inbox;
};

} // namespace mma
