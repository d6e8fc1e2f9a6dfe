// Neighbouring items of an operand as one run of elements, which moves between global and shared memory in
// aligned vectors whatever the items' sides are. In shared memory the run starts as far into a vector as it
// does in global memory.
#pragma once

#include "common/block_reduce.cuh"
#include "common/element.cuh"
#include "ptx/cp_async.cuh"

namespace batch {

// Cuts `count` elements, `shift` into their first vector of N, into whole vectors and two edges. Places count
// from the start of that vector.
template <unsigned N> struct Span {
  unsigned shift, count;

  __device__ unsigned first_vector() const { return shift > 0 ? 1 : 0; }
  __device__ unsigned end_vector() const { return (shift + count) / N; }

  // Calls action(vector, exists) for this thread's share of the whole vectors, and a few past their end.
  template <class Action> __device__ void each_vector(Action action) const {
    constexpr unsigned UNROLLED = 4;
#pragma unroll 1
    for (unsigned first = first_vector() + threadIdx.x; first < end_vector(); first += UNROLLED * blockDim.x)
#pragma unroll
      for (unsigned i = 0; i < UNROLLED; i++)
        action(first + i * blockDim.x, first + i * blockDim.x < end_vector());
  }

  // Has one warp call action(place) for each element on the edges.
  template <class Action> __device__ void each_on_edges(unsigned warp, Action action) const {
    const unsigned i = threadIdx.x - warp * WARP_SIZE;
    if (i >= 2 * N)
      return;
    const unsigned end = shift + count, head_end = min(first_vector() * N, end);
    const unsigned place = i < N ? shift + i : max(end_vector() * N, head_end) + i - N;
    if (place < (i < N ? head_end : end))
      action(place);
  }
};

// How a run lies in shared memory, in elements. Rows or items whose length is a power of two would all meet
// in the same banks, so a dense and aligned run may have a gap after each.
struct RunLayout {
  int offset = 0; // in bytes
  int extent = 0; // of one item in global memory
  int pitch = 0, stride = 0, gap = 0;
  unsigned gaps_per_vector = 0; // as a fraction of 2^32, rounded up

  template <unsigned N> __device__ unsigned place_of_vector(unsigned vector) const {
    return vector * N + static_cast<unsigned>(uint64_t{vector} * gaps_per_vector >> 32) * gap;
  }
};

// Items in shared memory, as a multiplication sees them.
template <class T> struct Staged {
  T *data;
  int pitch, stride;

  __device__ Staged from_item(int item) const { return {data + item * stride, pitch, stride}; }
  __device__ T *row(int row) const { return data + row * pitch; }
};

template <class T> class RunLoader {
  static constexpr unsigned N = 16 / sizeof(T);

public:
  __device__ RunLoader(const T *first, unsigned count, const RunLayout &layout, char *shared)
      : span{static_cast<unsigned>(reinterpret_cast<uintptr_t>(first) % 16 / sizeof(T)), count},
        layout(layout), source(first - span.shift), target(reinterpret_cast<T *>(shared + layout.offset)) {}

  __device__ void start_vectors() const {
    span.each_vector([&](unsigned vector, bool exists) {
      T *to = target + layout.place_of_vector<N>(vector);
      const uint4 *from = reinterpret_cast<const uint4 *>(source) + vector;
      if (exists)
        ptx::cp_async_or_zero<16>(to, from, true);
    });
  }

  // A run with gaps has no edges.
  __device__ void copy_edges(unsigned warp) const {
    span.each_on_edges(warp, [&](unsigned place) { target[place] = source[place]; });
  }

  __device__ Staged<const T> staged() const { return {target + span.shift, layout.pitch, layout.stride}; }

private:
  Span<N> span;
  const RunLayout &layout;
  const T *source;
  T *target;
};

} // namespace batch
