// A block's product of 8-bit tiles on mma.sync, with their scales.
#pragma once

#include "batch/inputs.cuh"
#include "common/eight_bits.cuh"
#include "gemm/mma_8bit_tile.cuh"
#include "ptx/mma_8bit.cuh"

namespace mma_8bit {

using mma::Fragment, mma::Side, mma::unrolled;

// Every e4m3 value is an f16 value. Without an instruction for it, the bits are moved into place with their
// exponent's bias as it is, which leaves each value 2^8 too small.
template <int GROUPS>
__device__ Fragment<uint32_t, GROUPS, 4> widened(const Fragment<uint32_t, GROUPS, 2> &bytes) {
  Fragment<uint32_t, GROUPS, 4> halves;
#if __CUDA_ARCH__ >= 890
  unrolled<GROUPS, 2>([&](int i, int j) {
    ptx::e4m3_to_f16(halves.word[i][2 * j], halves.word[i][2 * j + 1], bytes.word[i][j]);
  });
#else
  unrolled<GROUPS, 4>([&](int i, int j) {
    const uint32_t pair = bytes.word[i][j / 2] << j % 2 * 8, magnitudes = pair >> 1 & 0x3f803f80;
    const uint32_t nans = (magnitudes + 0x00800080) & 0x40004000; // all ones carry into the exponent's top
    halves.word[i][j] = (pair & 0x80008000) | magnitudes | nans;
  });
#endif
  return halves;
}

#if __CUDA_ARCH__ >= 890
constexpr float WIDENED_PRODUCT_UNIT = 1;
#else
constexpr float WIDENED_PRODUCT_UNIT = 0x1p16;
#endif

template <int M, int N, class A, class B>
__device__ void multiply(float (&acc)[M][N][4], const A &a, const B &b) {
  const auto wide_a = widened(a);
  const auto wide_b = widened(b);
#pragma unroll
  for (int j = 0; j < 4; j += 2)
    unrolled<M, N>([&](int m, int n) {
      mma::multiply_block<ptx::mma_f16_from_turing>(acc[m][n], wide_a, m, wide_b, n, j);
    });
}

template <int M, int N, class A, class B>
__device__ void multiply(uint32_t (&acc)[M][N][4], const A &a, const B &b) {
  unrolled<M, N>([&](int m, int n) { mma::multiply_block<ptx::mma_s8>(acc[m][n], a, m, b, n, 0); });
}

struct Product {
  batch::Inputs<uint8_t> inputs;
  Scales scales_a, scales_b;
  gemmlab_scaling scaling;
  bool wide; // NT, with rows of whole, aligned pieces and a K that an int holds with room to spare
};

// A block computes bm x bn of C, and a warp wm x wn. With two slices, half of the warps take every other tile
// of K.
struct Shape {
  int bm, bn, wm, wn, slices, stages, blocks_per_sm;
};

template <class T, Shape SHAPE> class Loop {
  using Acc = TensorSumOf<T>;
  static constexpr int M = SHAPE.wm / 16, N = SHAPE.wn / 8;
  static constexpr int WARPS_M = SHAPE.bm / SHAPE.wm, WARPS_N = SHAPE.bn / SHAPE.wn;
  static constexpr int SLICES = SHAPE.slices, SLOTS = SHAPE.stages * SLICES;

public:
  static constexpr bool IS_E4M3 = std::is_same_v<T, E4m3>;
  static constexpr int BM = SHAPE.bm, BN = SHAPE.bn, BLOCKS_PER_SM = SHAPE.blocks_per_sm;
  static constexpr int THREADS = 32 * WARPS_M * WARPS_N * SLICES, PITCH = BN + 8;
  static_assert(SLICES <= 2 && BM <= THREADS && BN <= THREADS);

  struct alignas(16) Shared {
    union {
      struct {
        char a[BM * DEPTH], b[BN * DEPTH];
      } tiles[SLOTS];
      uint32_t result[BM * PITCH]; // floats, unless C is i32
    };
    float block_scales[SLOTS][BM + 2]; // those of A's rows, and then B's
    float row_scales[BM], column_scales[BN];
  };

  __device__ Loop(const Product &product, const batch::Piece &piece, Shared &shared)
      : product(product), piece(piece), shared(shared) {}

  // Leaves the scaled sums in shared.result, and ends with a barrier.
  __device__ void run() {
    copy_line_scales();
    if (product.wide)
      add_products<true>();
    else
      add_products<false>();
    __syncthreads();
    write_result();
  }

private:
  // A turn fills one stage and multiplies from the next in the ring. The first few turns only fill.
  template <bool WIDE> __device__ void add_products() {
    using Count = std::conditional_t<WIDE, int, int64_t>;
    constexpr int AHEAD = (SLOTS - SLICES) * DEPTH;
    Copier<BM, THREADS, WIDE> copier_a(product.inputs.a_of(piece), piece.first_row);
    Copier<BN, THREADS, WIDE> copier_b(product.inputs.b_of(piece), piece.first_column);
    const float *scale_a = scale_of_row(), *scale_b = scale_of_column();
    const auto depth = static_cast<Count>(product.inputs.a.depth);
    int slot = 0;
#pragma unroll 1
    for (Count to_copy = depth; to_copy > -AHEAD; to_copy -= SLICES * DEPTH) {
      ptx::cp_async_wait<SHAPE.stages - 2>();
      __syncthreads();
#pragma unroll
      for (int slice = 0; slice < SLICES; slice++)
        if (to_copy > slice * DEPTH) {
          const auto own_depth = static_cast<int>(min(to_copy - slice * DEPTH, Count{DEPTH}));
          copier_a.copy_next(shared.tiles[slot + slice].a, own_depth);
          copier_b.copy_next(shared.tiles[slot + slice].b, own_depth);
          if (has_block_scales())
            copy_next_scales(shared.block_scales[slot + slice], scale_a, scale_b);
        }
      ptx::cp_async_commit();
      slot = slot + SLICES == SLOTS ? 0 : slot + SLICES;
      if (const Count to_add = to_copy + AHEAD; to_add <= depth && to_add > own_slice() * DEPTH)
        add_tile<WIDE>(slot + own_slice());
    }
  }

  __device__ static int warp_row() { return threadIdx.x / 32 / WARPS_N % WARPS_M * SHAPE.wm; }
  __device__ static int warp_column() { return threadIdx.x / 32 % WARPS_N * SHAPE.wn; }
  __device__ static int own_slice() { return SLICES > 1 ? threadIdx.x / (THREADS / SLICES) : 0; }
  __device__ static int own_row(int m, int half) {
    return warp_row() + 16 * m + threadIdx.x % 32 / 4 * 2 + half;
  }

  __device__ bool has_block_scales() const { return IS_E4M3 && product.scaling == GEMMLAB_SCALING_BLOCK; }

  // Lines past the end take the last one's.
  __device__ const float *scale_of_row() const {
    const int64_t row = min(piece.first_row + threadIdx.x, piece.end_row - 1);
    return product.scales_a.data + gemmlab_scale_index(product.scales_a.layout, piece.item, row, 0);
  }
  __device__ const float *scale_of_column() const {
    const int64_t column = min(piece.first_column + threadIdx.x, product.inputs.b.lines - 1);
    return product.scales_b.data + gemmlab_scale_index(product.scales_b.layout, piece.b_matrix, column, 0);
  }

  __device__ void copy_next_scales(float *scales, const float *&of_a, const float *&of_b) const {
    if (threadIdx.x < BM)
      ptx::cp_async<4>(&scales[threadIdx.x], of_a, 4);
    if (threadIdx.x == 0)
      ptx::cp_async<4>(&scales[BM], of_b, 4);
    of_a += product.scales_a.layout.k_step;
    of_b += product.scales_b.layout.k_step;
  }

  __device__ void copy_line_scales() const {
    if (threadIdx.x < BM) {
      if (product.scales_a.data && !has_block_scales())
        ptx::cp_async<4>(&shared.row_scales[threadIdx.x], scale_of_row(), 4);
      else
        shared.row_scales[threadIdx.x] = 1;
    }
    if (threadIdx.x < BN) {
      if (product.scales_b.data && !has_block_scales())
        ptx::cp_async<4>(&shared.column_scales[threadIdx.x], scale_of_column(), 4);
      else
        shared.column_scales[threadIdx.x] = 1;
    }
  }

  template <bool WIDE> __device__ void add_steps(Acc (&acc)[M][N][4], int slot) const {
    const auto &tiles = shared.tiles[slot];
#pragma unroll(WIDE ? DEPTH / STEP : 1)
    for (int k = 0; k < DEPTH; k += STEP)
      multiply(acc, reader_a.read(tiles.a, WIDE || product.inputs.a.k_major, k),
               reader_b.read(tiles.b, WIDE || product.inputs.b.k_major, k));
  }

  template <bool WIDE> __device__ void add_tile(int slot) {
    if constexpr (IS_E4M3) {
      float part[M][N][4] = {};
      add_steps<WIDE>(part, slot);
      const float *scales = shared.block_scales[slot];
      unrolled<M, 2>([&](int m, int half) {
        const float scale =
            WIDENED_PRODUCT_UNIT * (has_block_scales() ? scales[own_row(m, half)] * scales[BM] : 1);
        unrolled<N, 2>([&](int n, int i) { total[m][n][2 * half + i] += scale * part[m][n][2 * half + i]; });
      });
    } else {
      add_steps<WIDE>(total, slot);
    }
  }

  // Calls action(sums, place in shared.result, row, column) for each four neighbours that this lane holds.
  template <class Action> __device__ void for_each_four(Action action) const {
    unrolled<2 * M, N / 2>([&](int i, int j) {
      const int row = own_row(i / 2, i % 2), column = warp_column() + 16 * j + threadIdx.x % 4 * 4;
      const Acc *even = &total[i / 2][2 * j][i % 2 * 2], *odd = &total[i / 2][2 * j + 1][i % 2 * 2];
      action(Vector<Acc, 4>{even[0], odd[0], even[1], odd[1]},
             reinterpret_cast<Vector<Acc, 4> *>(&shared.result[row * PITCH + column]), row, column);
    });
  }

  __device__ void write_result() const {
    if constexpr (SLICES > 1) {
      if (own_slice() == 1)
        for_each_four([](const Vector<Acc, 4> &sums, Vector<Acc, 4> *place, int, int) { *place = sums; });
      __syncthreads();
    }
    if (own_slice() == 0)
      for_each_four([&](Vector<Acc, 4> sums, Vector<Acc, 4> *place, int row, int column) {
#pragma unroll
        for (int i = 0; i < 4; i++) {
          if constexpr (SLICES > 1)
            sums[i] += (*place)[i];
          const float scale_a = shared.row_scales[row], scale_b = shared.column_scales[column + i];
          if constexpr (IS_E4M3)
            sums[i] = sums[i] * scale_a * scale_b;
          else if (product.scaling != GEMMLAB_SCALING_DEFAULT)
            sums[i] = __float_as_uint(static_cast<float>(static_cast<int32_t>(sums[i])) * scale_a * scale_b);
        }
        *place = sums;
      });
    __syncthreads();
  }

  const Product &product;
  const batch::Piece &piece;
  Shared &shared;
  const Reader<Side::A, BM, SHAPE.wm> reader_a{warp_row(), product.inputs.a.k_major};
  const Reader<Side::B, BN, SHAPE.wn> reader_b{warp_column(), product.inputs.b.k_major};
  Acc total[M][N][4] = {};
};

} // namespace mma_8bit
