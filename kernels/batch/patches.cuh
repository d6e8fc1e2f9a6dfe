// The products of small items that lie in shared memory. C is cut into square patches, and each goes to a
// thread or to a warp. Reads stay in the rows of their item, but may pass a row's end by up to MOST_OVERRUN
// elements. What they find there reaches no sum that is kept.
#pragma once

#include "batch/flat_run.cuh"
#include "common/tile_order.cuh"
#include "mma/policies.cuh"

namespace batch {

constexpr int MOST_OVERRUN = 32;

struct Patch {
  int item, down, across;
};

// One item's product, and its patches.
struct PatchGrid {
  int m, n, k;
  bool a_k_major, b_k_major;
  bool aligned;      // for the vectors that the patches would like to read and write
  int items_at_once; // that the block's threads or warps cover
  int down;
  Divisor across, per_item;

  __device__ Patch patch(unsigned index) const {
    const unsigned item = per_item.quotient(index), at = index - item * per_item.value;
    const unsigned row = across.quotient(at);
    return {static_cast<int>(item), static_cast<int>(row), static_cast<int>(at - row * across.value)};
  }
};

// Writes those of N neighbouring sums that lie inside their row.
template <bool ALIGNED, class Acc, int N>
__device__ void put_sums(int columns, Acc *row, int column, const Vector<Acc, N> &sums) {
  if constexpr (!ALIGNED) {
#pragma unroll
    for (int i = 0; i < N; i++)
      if (column + i < columns)
        row[column + i] = sums[i];
  } else if (column < columns) {
    *reinterpret_cast<Vector<Acc, N> *>(row + column) = sums;
  }
}

// A thread computes 4 x 4 sums by multiply-adds.
template <class T> struct ThreadPatches {
  using Acc = AccumulatorOf<T>;
  static constexpr int SIDE = 4, THREADS_PER_PATCH = 1, BLOCKS_PER_SM = sizeof(T) == 8 ? 2 : 3;
  static constexpr bool KEEPS_PLACE = false;
  static constexpr int INPUT_VECTOR = 4, SUM_VECTOR = 4, INPUT_GAP = 16 / sizeof(T), SUM_GAP = 0;

  // A thread's four lines of an operand, chosen so that neighbouring threads read different banks.
  template <bool K_MAJOR, bool ALIGNED> struct Lines {
    int first, step, pitch;
    const T *rows[SIDE];

    __device__ Lines(Staged<const T> staged, int patch, int patches, int lines)
        : first(K_MAJOR ? patch : patch * SIDE), step(K_MAJOR ? patches : 1), pitch(staged.pitch) {
#pragma unroll
      for (int i = 0; i < SIDE; i++)
        rows[i] = K_MAJOR ? staged.row(min(line(i), lines - 1)) : staged.row(0) + line(i);
    }

    __device__ int line(int i) const { return first + i * step; }

    // values[j][i] is line i at k + j.
    template <int DEPTH> __device__ void read(Acc (&values)[DEPTH][SIDE], int k) const {
      if constexpr (ALIGNED && DEPTH == SIDE) {
#pragma unroll
        for (int i = 0; i < SIDE; i++) {
          const Vector<T, SIDE> four =
              *reinterpret_cast<const Vector<T, SIDE> *>(K_MAJOR ? rows[i] + k : rows[0] + (k + i) * pitch);
#pragma unroll
          for (int j = 0; j < SIDE; j++)
            (K_MAJOR ? values[j][i] : values[i][j]) = static_cast<Acc>(four[j]);
        }
      } else {
        mma::unrolled<DEPTH, SIDE>([&](int j, int i) {
          values[j][i] = static_cast<Acc>(rows[i][K_MAJOR ? k + j : (k + j) * pitch]);
        });
      }
    }
  };

  template <int DEPTH, class A, class B>
  __device__ static void add_products(Vector<Acc, SIDE> (&acc)[SIDE], const A &a, const B &b, int k) {
    Acc from_a[DEPTH][SIDE], from_b[DEPTH][SIDE];
    a.read(from_a, k);
    b.read(from_b, k);
#pragma unroll
    for (int at = 0; at < DEPTH; at++)
      mma::unrolled<SIDE, SIDE>([&](int i, int j) { acc[i][j] += from_a[at][i] * from_b[at][j]; });
  }

  template <bool A_K_MAJOR, bool B_K_MAJOR, bool ALIGNED>
  __device__ static void multiply(const PatchGrid &grid, Patch patch, Staged<const T> staged_a,
                                  Staged<const T> staged_b, Staged<Acc> sums) {
    const Lines<A_K_MAJOR, ALIGNED> a(staged_a, patch.down, grid.down, grid.m);
    const Lines<B_K_MAJOR, ALIGNED> b(staged_b, patch.across, grid.across.value, grid.n);
    Vector<Acc, SIDE> acc[SIDE] = {};
    int k = 0;
#pragma unroll 1
    for (; k + SIDE <= grid.k; k += SIDE)
      add_products<SIDE>(acc, a, b, k);
#pragma unroll 1
    for (; k < grid.k; k++)
      add_products<1>(acc, a, b, k);
#pragma unroll
    for (int i = 0; i < SIDE; i++) {
      if (a.line(i) >= grid.m)
        break;
      Acc *row = sums.row(a.line(i));
      if constexpr (B_K_MAJOR) {
#pragma unroll
        for (int j = 0; j < SIDE; j++)
          if (b.line(j) < grid.n)
            row[b.line(j)] = acc[i][j];
      } else {
        put_sums<ALIGNED>(grid.n, row, b.first, acc[i]);
      }
    }
  }
};

// A warp computes a patch on the tensor cores, for 16 bits and for f64.
template <class T, int PATCH_SIDE> struct WarpPatches {
  using Acc = AccumulatorOf<T>;
  using Word = mma::WordOf<T>;
  static constexpr int SIDE = PATCH_SIDE, THREADS_PER_PATCH = WARP_SIZE;
  static constexpr int BLOCKS_PER_SM = SIDE == 16 ? 4 : 3;
  static constexpr bool KEEPS_PLACE = SIDE == 16;
  static constexpr int INPUT_VECTOR = sizeof(T) == 2 ? 8 : 1, SUM_VECTOR = 2;
  static constexpr int INPUT_GAP = sizeof(T) == 2 ? 8 : 4, SUM_GAP = 8;
  static constexpr int GROUPS = SIDE / 8, K_PER_WORD = sizeof(T) == 2 ? 2 : 1, STEP = 8 * K_PER_WORD;
  using Fragment = mma::Fragment<Word, GROUPS, 2>;

  __device__ static int lane() { return threadIdx.x % WARP_SIZE; }

  // Where word j of a lane's fragment starts along K; see mma::Fragment.
  __device__ static int k_of_word(int j) { return (4 * j + lane() % 4) * K_PER_WORD; }

  template <mma::Side OF, bool K_MAJOR, bool ALIGNED> struct Lines {
    Staged<const T> staged;
    int first, lines, depth;

    // A step that passes the end of K is PARTIAL.
    template <bool PARTIAL> __device__ const T *at(int line, int k) const {
      return K_MAJOR ? staged.row(min(first + line, lines - 1)) + k
                     : staged.row(PARTIAL ? min(k, depth - 1) : k) + first + line;
    }

    template <bool PARTIAL> __device__ Fragment read(int k) const {
      Fragment fragment;
      if constexpr (ALIGNED) {
#pragma unroll
        for (int i = 0; i < GROUPS; i += 2)
          read_matrices<PARTIAL>(fragment, i, k);
      } else {
        mma::unrolled<GROUPS, 2>([&](int i, int j) {
          const int line = 8 * i + lane() / 4, own_k = k + k_of_word(j);
          if constexpr (K_PER_WORD == 1)
            fragment.word[i][j] = *at<PARTIAL>(line, own_k);
          else
            fragment.word[i][j] = bits(at<PARTIAL>(line, own_k)) | bits(at<PARTIAL>(line, own_k + 1)) << 16;
        });
      }
      if constexpr (PARTIAL)
        cut(fragment, depth - k);
      return fragment;
    }

    __device__ static uint32_t bits(const T *value) { return *reinterpret_cast<const uint16_t *>(value); }

    template <bool PARTIAL> __device__ void read_matrices(Fragment &fragment, int i, int k) const {
      const int matrix = lane() / 8, row = lane() % 8;
      const int line = 8 * (i + mma::group_of<OF>(matrix)), own_k = k + 8 * mma::word_of<OF>(matrix);
      mma::read_four<OF, K_MAJOR>(fragment, i, 0,
                                  K_MAJOR ? at<PARTIAL>(line + row, own_k) : at<PARTIAL>(line, own_k + row));
    }
  };

  // Keeps the first `depth` values of K. Those after them may be NaN, so both operands lose theirs.
  __device__ static void cut(Fragment &fragment, int depth) {
    mma::unrolled<GROUPS, 2>([&](int i, int j) {
      const int left = depth - k_of_word(j);
      if constexpr (K_PER_WORD == 1)
        fragment.word[i][j] = left > 0 ? fragment.word[i][j] : 0;
      else
        fragment.word[i][j] &= left > 1 ? 0xffffffff : left == 1 ? 0xffff : 0;
    });
  }

  template <bool A_K_MAJOR, bool B_K_MAJOR, bool ALIGNED>
  __device__ static void multiply(const PatchGrid &grid, Patch patch, Staged<const T> staged_a,
                                  Staged<const T> staged_b, Staged<Acc> sums) {
    const Lines<mma::Side::A, A_K_MAJOR, ALIGNED> a = {staged_a, patch.down * SIDE, grid.m, grid.k};
    const Lines<mma::Side::B, B_K_MAJOR, ALIGNED> b = {staged_b, patch.across * SIDE, grid.n, grid.k};
    Acc acc[SIDE / 16][GROUPS][4] = {};
    const int whole = grid.k & -STEP;
#pragma unroll 1
    for (int k = 0; k < whole; k += STEP)
      mma::PolicyOf<T>::multiply(acc, a.template read<false>(k), b.template read<false>(k));
    if (whole < grid.k)
      mma::PolicyOf<T>::multiply(acc, a.template read<true>(whole), b.template read<true>(whole));
#pragma unroll
    for (int i = 0; i < GROUPS; i++) {
      const int row = a.first + 8 * i + lane() / 4;
#pragma unroll
      for (int j = 0; j < GROUPS; j++)
        put_sums<ALIGNED>(row < grid.m ? grid.n : 0, sums.row(row), b.first + 8 * j + lane() % 4 * 2,
                          Vector<Acc, 2>{acc[i / 2][j][i % 2 * 2], acc[i / 2][j][i % 2 * 2 + 1]});
    }
  }
};

// Calls action(patch) for this thread's or this warp's share. One that KEEPS_PLACE takes the same patch of
// item after item, so that most of its addresses and tests are worked out once. That costs registers.
template <class Patches, class Action>
__device__ void each_patch(const PatchGrid &grid, int items, Action action) {
  constexpr int SHARERS = Patches::THREADS_PER_PATCH;
  const unsigned end = (Patches::KEEPS_PLACE ? grid.items_at_once : items) * grid.per_item.value;
#pragma unroll 1
  for (unsigned at = threadIdx.x / SHARERS; at < end; at += blockDim.x / SHARERS)
    if constexpr (Patches::KEEPS_PLACE) {
#pragma unroll 1
      for (Patch patch = grid.patch(at); patch.item < items; patch.item += grid.items_at_once)
        action(patch);
    } else {
      action(grid.patch(at));
    }
}

// One kernel holds a loop for each way that A and B may lie.
template <class Patches, class T>
__device__ void multiply_items(const PatchGrid &grid, int items, Staged<const T> a, Staged<const T> b,
                               Staged<AccumulatorOf<T>> sums) {
  constexpr bool HAS_VECTORS = Patches::INPUT_VECTOR > 1;
  mma::with_constant(HAS_VECTORS && grid.aligned, [&]<class Aligned>(Aligned) {
    mma::with_constant(grid.a_k_major, [&]<class A>(A) {
      mma::with_constant(grid.b_k_major, [&]<class B>(B) {
        each_patch<Patches>(grid, items, [&](Patch patch) {
          Patches::template multiply<A::value, B::value, (HAS_VECTORS && Aligned::value)>(
              grid, patch, a.from_item(patch.item), b.from_item(patch.item), sums.from_item(patch.item));
        });
      });
    });
  });
}

} // namespace batch
