// The main loop that all mma.sync kernels share. A type comes in as a policy:
//
//   using Element           what A and B hold
//   WORDS                   how many words of a line a lane needs for one step; see Fragment
//   prepare(fragment)       turns a fragment as it was read into what the instruction takes
//   multiply(acc, a, b)     adds the product of two prepared fragments to a warp's accumulators
#pragma once

#include "common/block_reduce.cuh"
#include "common/element.cuh"
#include "mma/fragment.cuh"
#include "mma/schedule.h"
#include "ptx/grid_dependency.cuh"

namespace mma {

// The base of policies whose instruction takes fragments as they are.
struct Unprepared {
  template <class F> __device__ static F prepare(const F &fragment) { return fragment; }
};

// A block's part of the product.
template <class T> struct Work {
  const Operand<T> &a, &b;
  int width_a, width_b; // see copy_width
  bool wide;            // whether both divide into pieces of 16 bytes
  int64_t first_row, first_column, first_k;
  int depth;
};

using Shape = gemmlab_mma_shape;

// In place of the bytes that each copy moves: each operand has its own width, or the work says which loop it
// is.
constexpr int ANY_WIDTH = 0, WIDE_OR_NARROW = -1;

// What follows from a policy and a shape.
template <class Policy, Shape SHAPE> struct Tile : Policy {
  using Element = typename Policy::Element;
  using Acc = AccumulatorOf<Element>;
  static constexpr int BM = SHAPE.bm, BN = SHAPE.bn, BK = SHAPE.bk, WM = SHAPE.wm, WN = SHAPE.wn;
  static constexpr int SLICES = SHAPE.slices, STAGES = SHAPE.stages, BLOCKS_PER_SM = SHAPE.blocks_per_sm;
  static constexpr bool CLUSTERS = BM * BN <= 64 * 64; // larger ones take too long to exchange
  static constexpr bool READS_AHEAD = SHAPE.reads_ahead, CALLS = SHAPE.calls, STREAMS = SHAPE.streams;
  static constexpr int WARPS_M = BM / WM, WARPS_N = BN / WN, THREADS = 32 * WARPS_M * WARPS_N * SLICES;
  static constexpr int STEP = 4 * Policy::WORDS * sizeof(WordOf<Element>) / sizeof(Element);
  static constexpr int STEPS = BK / SLICES / STEP;
  static constexpr int STAGE_BYTES = (BM + BN) * BK * sizeof(Element);
  static constexpr int RINGS = SHAPE.own_rings ? SLICES : 1;
  // Single doubles serve every alignment, unless the tile is so small that its time goes into starting
  // copies.
  static constexpr int NARROW = sizeof(Element) == 8 && RINGS == 1 ? 8 : ANY_WIDTH;
  static_assert(RINGS == 1 || THREADS == 32 * RINGS, "a ring is the block's or one warp's");
  static_assert(STEPS >= 1 && STAGES >= 2 && WM % 16 == 0 && WN % 16 == 0);

  using Accumulators = Acc[WM / 16][WN / 8][4];

  // Where this thread's warp works.
  __device__ static int warp_row() { return threadIdx.x / 32 / WARPS_N % WARPS_M * WM; }
  __device__ static int warp_column() { return threadIdx.x / 32 % WARPS_N * WN; }
  __device__ static int slice() { return SLICES > 1 ? threadIdx.x / (32 * WARPS_M * WARPS_N) : 0; }
};

// A ring of stages in shared memory. The block's threads all fill it, and all multiply from it. Warps that
// share no values may each have a ring of their own: with no barrier to keep them in step, one multiplies
// while another copies. Both operands divide into pieces of WIDTH bytes.
template <class Tile, bool A_K_MAJOR, bool B_K_MAJOR, int WIDTH> class MainLoop {
  using T = typename Tile::Element;
  static constexpr int RINGS = Tile::RINGS, RING_THREADS = Tile::THREADS / RINGS;
  static constexpr int DEPTH = Tile::BK / RINGS, STAGE_BYTES = Tile::STAGE_BYTES / RINGS;
  using TileA = OperandTile<T, Tile::BM, DEPTH, A_K_MAJOR>;
  using TileB = OperandTile<T, Tile::BN, DEPTH, B_K_MAJOR>;
  using ReaderA = FragmentReader<TileA, Side::A, Tile::WM / 8, Tile::WORDS>;
  using ReaderB = FragmentReader<TileB, Side::B, Tile::WN / 8, Tile::WORDS>;
  static constexpr int STAGES = Tile::STAGES, STEPS = Tile::STEPS;
  // Copies that are switched off still take their turns to issue, and in the smallest tiles of f64 they are
  // half of the loop. A branch skips them.
  static constexpr bool SKIPS_COPIES = RINGS > 1 && sizeof(T) == 8 && WIDTH != ANY_WIDTH;

  template <class A, class B> struct Both {
    A a;
    B b;
  };
  using Fragments = Both<typename ReaderA::Result, typename ReaderB::Result>;
  using Prepared = Both<decltype(Tile::prepare(Fragments{}.a)), decltype(Tile::prepare(Fragments{}.b))>;

public:
  __device__ MainLoop(const Work<T> &work, char *shared) : MainLoop(work, shared, own_ring()) {}

  __device__ void add_to(typename Tile::Accumulators &acc) {
    fill_first_stages();
    wait_for_oldest_stage();
    Prepared ready;
    if constexpr (Tile::READS_AHEAD)
      ready = prepare(read(0));
#pragma unroll 1
    for (; stages_left > 0; stages_left--) {
#pragma unroll
      for (int step = 0; step < STEPS; step++) {
        const bool last = step == STEPS - 1;
        Fragments next;
        if (!Tile::READS_AHEAD)
          ready = prepare(read(step));
        else if (!last)
          next = read(step + 1);
        if constexpr (!SKIPS_COPIES)
          copy<STEPS>(step, stages_left >= STAGES);
        else if (step == 0 && stages_left >= STAGES)
          copy<1>(0, true);
        // The last fragments of a stage are in registers, so their product hides the change of stage.
        if (last)
          change_stage();
        if (Tile::READS_AHEAD && last)
          next = read(0);
        Tile::multiply(acc, ready.a, ready.b);
        if (Tile::READS_AHEAD)
          ready = prepare(next);
      }
    }
  }

private:
  __device__ static int own_ring() { return RINGS > 1 ? warp_uniform(Tile::slice()) : 0; }
  __device__ static unsigned thread_in_ring() { return RINGS > 1 ? threadIdx.x % RING_THREADS : threadIdx.x; }
  __device__ static int k_in_stage() { return RINGS > 1 ? 0 : Tile::slice() * STEPS * Tile::STEP; }

  __device__ MainLoop(const Work<T> &work, char *shared, int ring)
      : shared(shared + ring * STAGES * STAGE_BYTES),
        stages_left((work.depth - ring * DEPTH + Tile::BK - 1) / Tile::BK),
        copier_a(work.a, WIDTH ? WIDTH : work.width_a, work.first_row, work.first_k + ring * DEPTH,
                 work.depth - ring * DEPTH, thread_in_ring()),
        copier_b(work.b, WIDTH ? WIDTH : work.width_b, work.first_column, work.first_k + ring * DEPTH,
                 work.depth - ring * DEPTH, thread_in_ring()),
        reader_a(Tile::warp_row(), k_in_stage()), reader_b(Tile::warp_column(), k_in_stage()) {}

  __device__ void fill_first_stages() {
#pragma unroll 1
    for (int ahead = 0; ahead < STAGES - 1; ahead++) {
      // Outside the loop, the compiler would move the wait above the arithmetic that it is meant to overlap.
      if (ahead == 0) {
        ptx::wait_for_previous_kernel();
        ptx::launch_dependents();
      }
      if (ahead < stages_left)
        copy<1>(0, true);
      close_stage();
      writing += STAGE_BYTES;
    }
  }

  __device__ void change_stage() {
    close_stage();
    wait_for_oldest_stage();
    writing = reading;
    reading = reading == (STAGES - 1) * STAGE_BYTES ? 0 : reading + STAGE_BYTES;
  }

  template <int PARTS> __device__ void copy(int part, bool wanted) {
    char *tile_a = shared + writing, *tile_b = tile_a + TileA::BYTES;
    if constexpr (WIDTH != ANY_WIDTH) {
      copier_a.template copy_part<WIDTH, PARTS>(tile_a, part, wanted);
      copier_b.template copy_part<WIDTH, PARTS>(tile_b, part, wanted);
    } else if (wanted) {
      if (part == 0)
        copier_a.template copy_at_any_width<Tile::CALLS>(tile_a);
      if (part == PARTS / 2)
        copier_b.template copy_at_any_width<Tile::CALLS>(tile_b);
    }
  }

  __device__ void close_stage() {
    ptx::cp_async_commit();
    copier_a.advance();
    copier_b.advance();
  }

  __device__ static void wait_for_oldest_stage() {
    ptx::cp_async_wait<STAGES - 2>();
    if constexpr (RINGS > 1)
      __syncwarp();
    else
      __syncthreads();
  }

  __device__ Fragments read(int step) const {
    return {reader_a.read(shared, reading, step * Tile::STEP),
            reader_b.read(shared + TileA::BYTES, reading, step * Tile::STEP)};
  }

  __device__ static Prepared prepare(const Fragments &raw) {
    return {Tile::prepare(raw.a), Tile::prepare(raw.b)};
  }

  char *shared;
  unsigned reading = 0, writing = 0; // stages, as offsets into `shared`
  int stages_left;
  TileCopier<TileA, RING_THREADS, Tile::BK> copier_a;
  TileCopier<TileB, RING_THREADS, Tile::BK> copier_b;
  ReaderA reader_a;
  ReaderB reader_b;
};

// Calls action(std::true_type{}) or action(std::false_type{}).
template <class Action> __device__ void with_constant(bool value, Action action) {
  if (value)
    action(std::true_type{});
  else
    action(std::false_type{});
}

// A kernel holds a loop for each way that A and B may lie, and everything else once.
template <class Tile, int WIDTH = WIDE_OR_NARROW>
__device__ void add_products(typename Tile::Accumulators &acc, const Work<typename Tile::Element> &work,
                             char *shared) {
  if constexpr (WIDTH == WIDE_OR_NARROW)
    work.wide ? add_products<Tile, 16>(acc, work, shared)
              : add_products<Tile, Tile::NARROW>(acc, work, shared);
  else if (work.a.k_major)
    work.b.k_major ? MainLoop<Tile, true, true, WIDTH>(work, shared).add_to(acc)
                   : MainLoop<Tile, true, false, WIDTH>(work, shared).add_to(acc);
  else
    work.b.k_major ? MainLoop<Tile, false, true, WIDTH>(work, shared).add_to(acc)
                   : MainLoop<Tile, false, false, WIDTH>(work, shared).add_to(acc);
}

} // namespace mma
