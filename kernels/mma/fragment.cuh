// What a warp holds in registers, and how it reads that from a stage.
#pragma once

#include "mma/operand_tile.cuh"
#include "ptx/ldmatrix.cuh"

#include <type_traits>

namespace mma {

// What one register operand of mma.sync holds: a value, or two neighbours along K of 16 bits.
template <class T> using WordOf = std::conditional_t<sizeof(T) == 8, double, uint32_t>;

// Lane l's share of a warp's lines: word[i][j] is word 4j + l % 4 of line 8i + l / 4. Every type's mma.sync
// takes its operands from this one arrangement.
template <class Word, int GROUPS, int WORDS> struct Fragment {
  Word word[GROUPS][WORDS];
};

// Runs `instruction` on words j and j + 1 of the 16 lines of A from 16m on and the 8 lines of B from 8n on.
template <auto instruction, class Acc, class A, class B>
__device__ void multiply_block(Acc (&acc)[4], const A &a, int m, const B &b, int n, int j) {
  instruction(acc, {a.word[2 * m][j], a.word[2 * m + 1][j], a.word[2 * m][j + 1], a.word[2 * m + 1][j + 1]},
              {b.word[n][j], b.word[n][j + 1]});
}

// Calls action(m, n) for each m < M and n < N, with constants, so that arrays stay in registers.
template <int M, int N, class Action> __device__ void unrolled(Action action) {
#pragma unroll
  for (int m = 0; m < M; m++)
#pragma unroll
    for (int n = 0; n < N; n++)
      action(m, n);
}

enum class Side { A, B };

// ldmatrix fills four registers in a row, so its matrices come in the order that mma.sync wants them in.
template <Side SIDE> __device__ constexpr int group_of(int matrix) {
  return SIDE == Side::A ? matrix % 2 : matrix / 2;
}
template <Side SIDE> __device__ constexpr int word_of(int matrix) {
  return SIDE == Side::A ? matrix / 2 : matrix % 2;
}

// Words j and j + 1 of groups i and i + 1.
template <Side SIDE, bool K_MAJOR, class F>
__device__ void read_four(F &fragment, int i, int j, const void *row) {
  uint32_t words[4];
  if constexpr (K_MAJOR)
    ptx::ldmatrix(words, row);
  else
    ptx::ldmatrix_transposed(words, row);
#pragma unroll
  for (int matrix = 0; matrix < 4; matrix++)
    fragment.word[i + group_of<SIDE>(matrix)][j + word_of<SIDE>(matrix)] = words[matrix];
}

template <class Layout, Side SIDE, int GROUPS, int WORDS> class FragmentReader {
  using Word = WordOf<typename Layout::Element>;
  static constexpr int K_PER_WORD = sizeof(Word) / sizeof(typename Layout::Element);

public:
  using Result = Fragment<Word, GROUPS, WORDS>;

  // For the warp whose lines and values of K start there.
  __device__ FragmentReader(int line, int k) {
    const int lane = threadIdx.x % 32;
    if constexpr (Layout::BY_LDMATRIX) {
      line += 8 * group_of<SIDE>(lane / 8) + (Layout::K_MAJOR ? lane % 8 : 0);
      k += 4 * K_PER_WORD * word_of<SIDE>(lane / 8) + (Layout::K_MAJOR ? 0 : lane % 8);
    } else {
      line += lane / 4;
      k += lane % 4;
    }
    start = Layout::offset(line, k);
  }

  // The fragment that lies `k` further on, in the tile at `tile` bytes into `shared`.
  __device__ Result read(const char *shared, unsigned tile, int k) const {
    constexpr int STRIDE = Layout::BY_LDMATRIX ? 2 : 1;
    Result fragment;
#pragma unroll
    for (int i = 0; i < GROUPS; i += STRIDE)
#pragma unroll
      for (int j = 0; j < WORDS; j += STRIDE) {
        const char *from =
            shared + Layout::moved(tile + start, Layout::offset(8 * i, k + 4 * K_PER_WORD * j));
        if constexpr (Layout::BY_LDMATRIX)
          read_four<SIDE, Layout::K_MAJOR>(fragment, i, j, from);
        else
          fragment.word[i][j] = *reinterpret_cast<const Word *>(from);
      }
    return fragment;
  }

private:
  unsigned start;
};

} // namespace mma
