// Neighbouring items of an operand as one run of elements, which moves between global and shared memory in
// aligned vectors whatever the items' sides are. In shared memory the run starts as far into a vector as it
// does in global memory.
#pragma once

#include "common/element.cuh"
#include "common/operand.cuh"
#include "common/tile_order.cuh"
#include "ptx/cp_async.cuh"

namespace batch {

// Cuts `count` elements, `shift` into their first vector of N, into whole vectors and two edges. Places count
// from the start of that vector.
template <int N> struct Span {
  int shift, count;

  __device__ int first_vector() const { return (shift + N - 1) / N; }
  __device__ int end_vector() const { return (shift + count) / N; }

  // The place of the i-th element that may lie on an edge, or -1.
  __device__ int edge(unsigned i) const {
    const int end = shift + count, head_end = min(first_vector() * N, end);
    const int place = i < N ? shift + i : max(end_vector() * N, head_end) + i - N;
    return i < 2 * N && place < (i < N ? head_end : end) ? place : -1;
  }
};

// How a run lies in shared memory, in elements. Rows that are a multiple of the banks' width would all meet
// in the same banks, so dense and aligned ones get a gap.
struct RunLayout {
  int offset = 0; // in bytes
  int pitch = 0, stride = 0, gap = 0;
  Divisor vectors_per_row{1};

  template <int N> __device__ int place_of_vector(int vector) const {
    return vector * N + static_cast<int>(vectors_per_row.quotient(vector)) * gap;
  }
};

// Items in shared memory, as a multiplication sees them.
template <class T> struct Staged {
  T *data;
  int pitch, stride;

  __device__ T *row(int item, int row) const { return data + item * stride + row * pitch; }
};

template <class T> class RunLoader {
  static constexpr int N = 16 / sizeof(T);

public:
  __device__ RunLoader(const T *first, int count, const RunLayout &layout, char *shared)
      : span{static_cast<int>(reinterpret_cast<uintptr_t>(first) % 16 / sizeof(T)), count}, layout(layout),
        source(first - span.shift), target(reinterpret_cast<T *>(shared + layout.offset)) {}

  __device__ void start_vectors() const {
#pragma unroll 2
    for (int vector = span.first_vector() + threadIdx.x; vector < span.end_vector(); vector += blockDim.x)
      ptx::cp_async_or_zero<16>(target + layout.place_of_vector<N>(vector), source + vector * N, true);
  }

  // A run with gaps has no edges.
  __device__ void copy_edges(unsigned thread) const {
    if (const int place = span.edge(thread); place >= 0)
      target[place] = source[place];
  }

  __device__ Staged<const T> staged() const { return {target + span.shift, layout.pitch, layout.stride}; }

private:
  Span<N> span;
  const RunLayout &layout;
  const T *source;
  T *target;
};

} // namespace batch
