// Stream-K on the device: who sums which steps of a tile, and how their sums are added.
#pragma once

#include "common/element.cuh"
#include "common/tile_order.cuh"
#include "output/stream_k.h"
#include "ptx/counter.cuh"

// The sharers of a tile have `count` slots for their partial sums, in the order of K.
struct Slots {
  int first, own, count; // `own` counts from `first`
};

class StreamLine {
public:
  struct Piece {
    int first_step, end_step;
    Slots slots;
  };

  explicit StreamLine(gemmlab_stream_k stream)
      : tiles(stream.tiles), span(std::max(stream.span, 1)), share(std::max(stream.share, 1)) {}

  __device__ int first_tile(unsigned sharer) const { return span.quotient(sharer * share.value); }
  __device__ int last_tile(unsigned sharer) const {
    return min(static_cast<int>(span.quotient((sharer + 1) * share.value - 1)), tiles - 1);
  }

  // Sharer s has slot s + t for tile t, which no other pair has.
  __device__ Piece piece(int sharer, int tile, int steps) const {
    const int start = tile * span.value, first_step = sharer * share.value - start;
    const int first = share.quotient(start), last = share.quotient(start + steps - 1);
    return {max(first_step, 0),
            min(first_step + static_cast<int>(share.value), steps),
            {first + tile, sharer - first, last - first + 1}};
  }

private:
  int tiles;
  Divisor span, share;
};

// A team, which is a warp or a block, leaves its accumulators in the workspace and counts itself in, and the
// last to come adds them all up in the order of K. So the bits do not depend on who is last, and no block
// waits for another, which might not be running yet.
//
//   Team::SIZE, Team::leads()   its threads, and whether this is the first of them
//   Team::ask(question)         what the leader answers once all have come; they then see what it saw
template <class Team, class Acc> struct PartialSums {
  static constexpr int N = 16 / sizeof(Acc);

  Slots slots;
  int *counter;          // zero between runs
  Vector<Acc, N> *first; // this thread's, in the tile's first slot
  int slot_stride, vectors;

  // Whether the team was the last, and now has the whole sums in the first `vectors` vectors of `acc`.
  template <int COUNT> __device__ bool add_up(Acc (&acc)[COUNT]) const {
    // Addition commutes, so the first two in the order of K can add the others to what they hold.
    const bool keeps_own = slots.own < 2;
    if (!keeps_own || !Team::ask([&] { return ptx::counter_read(counter) == slots.count - 1; })) {
      write(acc, first + slots.own * slot_stride);
      if (!Team::ask([&] { return ptx::counter_add_one(counter) == slots.count - 1; }))
        return false;
    }
    if (Team::leads())
      *counter = 0;
#pragma unroll
    for (Acc &sum : acc)
      sum = keeps_own ? sum : static_cast<Acc>(-0.0);
#pragma unroll 1
    for (int slot = 0; slot < slots.count; slot++)
      if (slot != slots.own || !keeps_own)
        add(acc, first + slot * slot_stride);
    return true;
  }

private:
  template <int COUNT> __device__ void write(const Acc (&acc)[COUNT], Vector<Acc, N> *partial) const {
#pragma unroll
    for (int i = 0; i < COUNT / N; i++) {
      Vector<Acc, N> sums;
#pragma unroll
      for (int j = 0; j < N; j++)
        sums[j] = acc[N * i + j];
      if (i < vectors)
        partial[i * Team::SIZE] = sums;
    }
  }

  template <int COUNT> __device__ void add(Acc (&acc)[COUNT], const Vector<Acc, N> *partial) const {
#pragma unroll
    for (int i = 0; i < COUNT / N; i++) {
      const Vector<Acc, N> sums = i < vectors ? partial[i * Team::SIZE] : Vector<Acc, N>{};
#pragma unroll
      for (int j = 0; j < N; j++)
        acc[N * i + j] += sums[j];
    }
  }
};
