// The kernel behind `small` and `matvec`. Nothing is staged: the threads of a block split K into slices, and
// each loads its share of both operands straight into registers, all of it in flight at once. The loads are
// scalar and their strides are arguments, so one kernel serves every transpose and alignment.
#pragma once

#include "ptx/grid_dependency.cuh"
#include "skinny/slice_reduction.cuh"
#include "skinny/sliced_grid.cuh"

#include <utility>

// A thread's LINES x DEPTH values of an operand, step after step. Lines past the edge repeat the last one,
// and nobody stores their accumulators.
template <class T, int LINES, int DEPTH, bool ONE_STEP> struct Stream {
  // Where they are few, all addresses are worked out before the wait for the previous kernel.
  static constexpr int KEPT = ONE_STEP && DEPTH <= 4 ? DEPTH : 1;
  const T *address[KEPT][LINES];
  unsigned stride;
  T values[DEPTH][LINES];

  template <class Index>
  __device__ Stream(const Operand<T> &operand, Index line, int line_step, Index k, int k_step) {
    const auto last = static_cast<Index>(operand.lines - 1), ld = static_cast<Index>(operand.ld);
    const Index line_stride = operand.k_major ? ld : 1, k_stride = operand.k_major ? 1 : ld;
    stride = static_cast<unsigned>(k_step * k_stride);
    ptx::settle(stride);
#pragma unroll
    for (int i = 0; i < LINES; i++) {
      const Index own = line + i * line_step;
      const T *first =
          operand.data + (uint64_t{k} * k_stride + uint64_t{own < last ? own : last} * line_stride);
#pragma unroll
      for (int j = 0; j < KEPT; j++)
        ptx::settle_global(address[j][i] = first + uint64_t{stride} * j);
    }
  }

  __device__ void load(int k, bool inside) {
#pragma unroll
    for (int i = 0; i < LINES; i++)
      values[k][i] = inside ? address[k % KEPT][i][uint64_t{stride} * (k - k % KEPT)] : T{};
  }

  __device__ void advance() {
#pragma unroll
    for (int i = 0; i < LINES; i++)
      address[0][i] += uint64_t{stride} * DEPTH;
  }
};

// Block z takes the z-th `split_depth` positions of K. With ONE_STEP those are at most the tile's depth, and
// every size fits 32 bits.
template <class T, SlicedTile TILE, bool ONE_STEP>
__global__ __launch_bounds__(TILE.threads(),
                             1) void direct_product(const __grid_constant__ Oriented<T> product,
                                                    int split_depth) {
  using Acc = AccumulatorOf<T>;
  using Index = std::conditional_t<ONE_STEP, uint32_t, uint64_t>;
  constexpr int THIN_LANES = TILE.thin / TILE.own_thin, WIDE_LANES = TILE.wide / TILE.own_wide;
  constexpr int DEPTH = TILE.depth / TILE.slices;
  // Where a warp runs along K, it adds its accumulators by shuffles first.
  constexpr int MERGED = TILE.along_k ? WARP_SIZE : 1;
  using Reduction = SliceReduction<T, TILE.thin, TILE.wide, TILE.slices / MERGED, TILE.threads()>;
  __shared__ Acc slices[Reduction::SIZE];

  const unsigned slice = TILE.along_k ? threadIdx.x % TILE.slices : threadIdx.x / TILE.lanes();
  const unsigned lane = TILE.along_k ? threadIdx.x / TILE.slices : threadIdx.x % TILE.lanes();
  const unsigned thin_lane = lane / WIDE_LANES, wide_lane = lane % WIDE_LANES;
  const Index first_thin = blockIdx.y * TILE.thin, first_wide = Index{blockIdx.x} * TILE.wide;
  const Index first_k = ONE_STEP ? 0 : Index{blockIdx.z} * split_depth;
  Stream<T, TILE.own_thin, DEPTH, ONE_STEP> thin(product.thin, first_thin + thin_lane, THIN_LANES,
                                                 first_k + slice, TILE.slices);
  Stream<T, TILE.own_wide, DEPTH, ONE_STEP> wide(product.wide, first_wide + wide_lane, WIDE_LANES,
                                                 first_k + slice, TILE.slices);
  Reduction result(product, slices, first_thin, first_wide);
  Acc *own = slices + Reduction::index(slice / MERGED, thin_lane, wide_lane);
  int left = count_before(product.wide.depth, first_k, split_depth) - static_cast<int>(slice);
  ptx::settle_shared(own);
  ptx::settle(left);
  // This branch is also what keeps the assembler from sinking the settled values below the wait.
  if (result.needs_fetch()) {
    ptx::wait_for_previous_kernel();
    result.fetch();
  }
  ptx::wait_for_previous_kernel();
  ptx::launch_dependents();

  Acc acc[TILE.own_thin][TILE.own_wide] = {};
#pragma unroll 1
  do {
#pragma unroll
    for (int k = 0; k < DEPTH; k++) {
      wide.load(k, k * TILE.slices < left);
      thin.load(k, k * TILE.slices < left);
    }
#pragma unroll
    for (int k = 0; k < DEPTH; k++)
#pragma unroll
      for (int i = 0; i < TILE.own_thin; i++)
#pragma unroll
        for (int j = 0; j < TILE.own_wide; j++)
          acc[i][j] += Acc(thin.values[k][i]) * Acc(wide.values[k][j]);
    thin.advance();
    wide.advance();
    left -= TILE.depth;
  } while (!ONE_STEP && left > 0);

#pragma unroll
  for (int i = 0; i < TILE.own_thin; i++)
#pragma unroll
    for (int j = 0; j < TILE.own_wide; j++) {
      const Acc sum = warp_sum<MERGED>(acc[i][j]);
      if (slice % MERGED == 0)
        own[Reduction::index(0, i * THIN_LANES, j * WIDE_LANES)] = sum;
    }
  result.add_and_store();
}

template <class T, const auto &TILES, bool ONE_STEP, size_t... AT>
SlicedFunction<T> direct_kernel(int tile, std::index_sequence<AT...> /*all*/) {
  const SlicedFunction<T> kernels[] = {direct_product<T, TILES[AT], ONE_STEP>...};
  return kernels[tile];
}

template <const auto &TILES, bool ONE_STEP>
gemmlab_status run_direct(const gemmlab_job &job, const gemmlab_operands &operands, int tile,
                          const SlicedGrid &grid, cudaStream_t stream) {
  return with_element(job.problem.type, [&](auto element) {
    const auto kernel =
        direct_kernel<decltype(element), TILES, ONE_STEP>(tile, std::make_index_sequence<std::size(TILES)>());
    return launch_sliced(kernel, TILES[tile], grid, 0, job, operands, stream);
  });
}
