// The kernel behind `sliced_k`. A block copies deep, narrow panels of both operands through a
// ring in shared memory, several ahead, and each group of its threads multiplies one slice of every panel.
#pragma once

#include "ptx/cp_async.cuh"
#include "ptx/grid_dependency.cuh"
#include "skinny/slice_reduction.cuh"
#include "skinny/sliced_grid.cuh"

// Threads read shared memory in squares of QUAD lines by QUAD K positions, which are four vectors whichever
// way the operand lies. So a panel keeps the operand's own orientation, and nothing is ever transposed.
constexpr int QUAD = 4;

// Panels in flight, and in the ring.
constexpr int AHEAD = 3, STAGES = AHEAD + 1;

// LINES x DEPTH values of an operand, read by LANES threads side by side.
template <class T, int LINES, int DEPTH, int LANES, int THREADS, bool K_MAJOR> class Panel {
  static_assert(sizeof(T) * QUAD == 16);
  static constexpr int ROWS = K_MAJOR ? LINES : DEPTH, RUN = K_MAJOR ? DEPTH : LINES;
  // A gap after every fourth row puts the squares of neighbouring threads in different banks.
  static constexpr int GAP = K_MAJOR ? std::max(32 / LANES, QUAD) % 32 : std::min(LINES, 32) % 32;

  // Threads along a row, when each copies N elements.
  template <int N> static constexpr int COPIERS = std::min(RUN / N, THREADS);

  __host__ __device__ static constexpr int offset(int row, int position) {
    return row * RUN + row / QUAD * GAP + position;
  }

public:
  static constexpr int SIZE = offset(ROWS, 0), OWN = LINES / LANES;

  __device__ Panel(const Operand<T> &operand, int64_t first_line, int64_t first_k) : ld(operand.ld) {
    const bool aligned = operand.rows_aligned(16);
    const int row = aligned ? threadIdx.x / COPIERS<QUAD> : threadIdx.x / COPIERS<1>;
    const int position = aligned ? threadIdx.x % COPIERS<QUAD> * QUAD : threadIdx.x % COPIERS<1>;
    const int line = K_MAJOR ? row : position;
    k = K_MAJOR ? position : row;
    lines_left = count_before(operand.lines, first_line + line, LINES);
    source = operand.data +
             (K_MAJOR ? (first_line + line) * ld + first_k + k : (first_k + k) * ld + first_line + line);
    first_row = row;
    target = offset(row, position);
    // A vector may reach past the last line into a row's padding. It must not reach past the end of K, nor
    // past the last row, which has no padding: a last panel where it would is copied element by element.
    const bool ragged = (K_MAJOR ? operand.depth : operand.lines) % QUAD != 0;
    vectors_above = !aligned ? INT_MAX : ragged ? DEPTH : 0;
    ptx::settle_global(source);
    ptx::settle(k);
    ptx::settle(lines_left);
    ptx::settle(target);
  }

  // Starts copying the next panel. `depth` K positions are left, and those past them become zero.
  __device__ void copy_next(T *panel, int depth) {
    const int rows = K_MAJOR ? lines_left : depth - k, run = K_MAJOR ? depth - k : lines_left;
    if (depth > vectors_above)
      copy<QUAD, QUAD>(panel, rows, run);
    else if (vectors_above != INT_MAX)
      copy<QUAD, 1>(panel, rows, run);
    else
      copy<1, 1>(panel, rows, run);
    source += K_MAJOR ? DEPTH : DEPTH * ld;
  }

  // A thread's lines come in fours, LANES * QUAD apart.
  __device__ static int line_of(int lane, int i) { return (i / QUAD * LANES + lane) * QUAD + i % QUAD; }

  __device__ static int square_at(int line, int k) { return K_MAJOR ? offset(line, k) : offset(k, line); }

  __device__ static void read(const T *square, T (&values)[OWN][QUAD]) {
#pragma unroll
    for (int first = 0; first < OWN; first += QUAD)
#pragma unroll
      for (int row = 0; row < QUAD; row++) {
        const auto quad =
            *reinterpret_cast<const Vector<T, QUAD> *>(square + square_at(line_of(0, first), 0) + row * RUN);
#pragma unroll
        for (int i = 0; i < QUAD; i++)
          (K_MAJOR ? values[first + row][i] : values[first + i][row]) = quad[i];
      }
  }

private:
  // A thread has runs of N elements, and copies them PIECE at a time. They go through L1, which joins the
  // requests for a row that starts inside a sector.
  template <int N, int PIECE> __device__ void copy(T *panel, int rows, int run) const {
    constexpr int PER_ROW = COPIERS<N>, ROW_STEP = THREADS / PER_ROW;
    if (ROW_STEP > ROWS && first_row >= ROWS)
      return;
    const T *from = source;
#pragma unroll
    for (int row = 0; row < ROWS; row += ROW_STEP, from += ROW_STEP * ld)
#pragma unroll
      for (int position = 0; position < RUN; position += PER_ROW * N) {
        // A step of fewer than four rows never carries a thread's first row over a gap.
        T *to = panel + target + offset(row, position);
#pragma unroll
        for (int i = 0; i < N; i += PIECE)
          ptx::cp_async_or_zero<PIECE * sizeof(T), true>(to + i, from + position + i,
                                                         row < rows && position + i < run);
      }
  }

  const T *source;
  int64_t ld;
  int k, lines_left, first_row, target, vectors_above;
};

template <class T, SlicedTile TILE, bool THIN_K_MAJOR, bool WIDE_K_MAJOR> struct Sliced {
  static constexpr int THREADS = TILE.threads(), THIN_LANES = TILE.thin / TILE.own_thin,
                       WIDE_LANES = TILE.wide / TILE.own_wide;
  using Thin = Panel<T, TILE.thin, TILE.depth, THIN_LANES, THREADS, THIN_K_MAJOR>;
  using Wide = Panel<T, TILE.wide, TILE.depth, WIDE_LANES, THREADS, WIDE_K_MAJOR>;
  using Reduction = SliceReduction<T, TILE.thin, TILE.wide, TILE.slices, THREADS>;
  static constexpr int STAGE = Thin::SIZE + Wide::SIZE;
  static_assert(TILE.depth % (TILE.slices * QUAD) == 0);

  int slice, thin_lane, wide_lane, thin_square, wide_square;
  T acc[TILE.own_thin][TILE.own_wide] = {};

  // Each four neighbouring threads form a 2 x 2 square: shared memory serves such reads twice as fast.
  __device__ Sliced() : slice(threadIdx.x / TILE.lanes()) {
    const unsigned lane = threadIdx.x % TILE.lanes();
    if constexpr (THIN_LANES > 1 && WIDE_LANES > 1) {
      thin_lane = lane / 2 % 2 + lane / (2 * WIDE_LANES) * 2;
      wide_lane = lane % 2 + lane / 4 % (WIDE_LANES / 2) * 2;
    } else {
      thin_lane = lane / WIDE_LANES;
      wide_lane = lane % WIDE_LANES;
    }
    thin_square = Thin::square_at(Thin::line_of(thin_lane, 0), slice * QUAD);
    wide_square = Thin::SIZE + Wide::square_at(Wide::line_of(wide_lane, 0), slice * QUAD);
  }

  __device__ void multiply(const T *stage) {
    // Two squares of each operand at once would spill where all vectors lie along K and registers are capped.
    [[maybe_unused]] constexpr int UNROLL =
        THIN_K_MAJOR && WIDE_K_MAJOR && TILE.own_accumulators() == 32 ? 1 : 2;
#pragma unroll UNROLL
    for (int first = 0; first < TILE.depth; first += TILE.slices * QUAD) {
      T thin[TILE.own_thin][QUAD], wide[TILE.own_wide][QUAD];
      Thin::read(stage + thin_square + Thin::square_at(0, first), thin);
      Wide::read(stage + wide_square + Wide::square_at(0, first), wide);
#pragma unroll
      for (int k = 0; k < QUAD; k++)
#pragma unroll
        for (int i = 0; i < TILE.own_thin; i++)
#pragma unroll
          for (int j = 0; j < TILE.own_wide; j++)
            acc[i][j] += thin[i][k] * wide[j][k];
    }
  }

  __device__ void put_accumulators(T *slices) const {
    T *own = slices + Reduction::index(slice, Thin::line_of(thin_lane, 0), Wide::line_of(wide_lane, 0));
#pragma unroll
    for (int i = 0; i < TILE.own_thin; i++)
#pragma unroll
      for (int j = 0; j < TILE.own_wide; j += QUAD)
        *reinterpret_cast<Vector<T, QUAD> *>(
            own + Reduction::index(0, Thin::line_of(0, i), Wide::line_of(0, j))) = {
            {acc[i][j], acc[i][j + 1], acc[i][j + 2], acc[i][j + 3]}};
  }
};

// Two where the registers allow, so that the next launch finds room beside this one.
__host__ __device__ constexpr int blocks_per_sm(const SlicedTile &tile) {
  return tile.own_accumulators() > 32 ? 1 : 2;
}

// Block z takes the z-th `split_depth` positions of K.
template <class T, SlicedTile TILE, bool THIN_K_MAJOR, bool WIDE_K_MAJOR>
__global__ __launch_bounds__(TILE.threads(), blocks_per_sm(TILE)) void sliced_product(
    const __grid_constant__ Oriented<T> product, int split_depth) {
  using Work = Sliced<T, TILE, THIN_K_MAJOR, WIDE_K_MAJOR>;
  T *ring = dynamic_shared<T>();
  const int64_t first_thin = blockIdx.y * TILE.thin, first_wide = int64_t{blockIdx.x} * TILE.wide;
  const int64_t first_k = int64_t{blockIdx.z} * split_depth;
  typename Work::Thin thin(product.thin, first_thin, first_k);
  typename Work::Wide wide(product.wide, first_wide, first_k);
  typename Work::Reduction result(product, ring, first_thin, first_wide);
  Work work;
  int uncopied = count_before(product.wide.depth, first_k, split_depth);
  const int panels = (uncopied + TILE.depth - 1) / TILE.depth;
  const auto copy_next = [&](unsigned panel) {
    if (uncopied > 0) {
      T *stage = ring + panel % STAGES * Work::STAGE;
      wide.copy_next(stage + Work::Thin::SIZE, uncopied);
      thin.copy_next(stage, uncopied);
      uncopied -= TILE.depth;
    }
    ptx::cp_async_commit();
  };
  ptx::settle_shared(ring);
  ptx::settle(uncopied);
  ptx::wait_once_settled();
  ptx::launch_dependents();

#pragma unroll 1
  for (int panel = 0; panel < AHEAD; panel++)
    copy_next(panel);
  // Threads with many accumulators have no registers to hold these reads meanwhile.
  constexpr bool FETCH_EARLY = TILE.own_accumulators() <= QUAD * QUAD;
  if (FETCH_EARLY && result.needs_fetch())
    result.fetch();
#pragma unroll 1
  for (int panel = 0; panel < panels; panel++) {
    ptx::cp_async_wait<AHEAD - 1>();
    __syncthreads(); // this panel has arrived, and everyone has left the one before
    copy_next(panel + AHEAD);
    work.multiply(ring + static_cast<unsigned>(panel) % STAGES * Work::STAGE);
  }
  if (!FETCH_EARLY && result.needs_fetch())
    result.fetch();
  __syncthreads();
  work.put_accumulators(ring);
  result.add_and_store();
}
