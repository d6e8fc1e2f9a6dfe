// The kernel around the mma.sync main loop, and its launcher.
#pragma once

#include "common/launch.cuh"
#include "common/tile_order.cuh"
#include "mma/accumulators.cuh"
#include "mma/main_loop.cuh"
#include "mma/tile_writer.cuh"
#include "ptx/mma.cuh"

#include <iterator>

namespace mma {

// A policy with a guard checks its accumulators before they are stored; see gemm/split_tf32.cu.
template <class Tile>
concept Guarded = requires { Tile::template guard_bytes<Tile>(); };

template <class Tile> __host__ __device__ constexpr size_t shared_bytes() {
  size_t bytes = Tile::STAGES * Tile::STAGE_BYTES;
  if (bytes < BlockAccumulators<Tile>::BYTES)
    bytes = BlockAccumulators<Tile>::BYTES;
  if constexpr (Guarded<Tile>)
    if (bytes < Tile::template guard_bytes<Tile>())
      bytes = Tile::template guard_bytes<Tile>();
  return bytes;
}

template <class T> struct Arguments {
  Operand<T> a, b;
  Output<T> output;
  int width_a, width_b;
  bool wide;
  Writing writing;
  gemmlab_mma_split split;
  TileOrder order;
  unsigned long long *fallback_products;
};

template <class Tile, class T> __device__ Work<T> work_of(const Arguments<T> &arguments) {
  // Worked out anew after the main loop, which has no registers to keep it in.
  unsigned block = blockIdx.x, part = blockIdx.z;
  ptx::settle(block);
  ptx::settle(part);
  const TileOrder::Place place = arguments.order.place(block);
  const int64_t first_k = int64_t{part} * arguments.split.depth;
  return {.a = arguments.a,
          .b = arguments.b,
          .width_a = arguments.width_a,
          .width_b = arguments.width_b,
          .wide = arguments.wide,
          .first_row = int64_t{place.down} * Tile::BM,
          .first_column = int64_t{place.across} * Tile::BN,
          .first_k = first_k,
          .depth = static_cast<int>(min(arguments.a.depth - first_k, int64_t{arguments.split.depth}))};
}

template <class Tile>
__global__ __launch_bounds__(Tile::THREADS, Tile::BLOCKS_PER_SM) void multiply_tile(
    const __grid_constant__ Arguments<typename Tile::Element> arguments) {
#if __CUDA_ARCH__ >= 800
  constexpr bool HAS_CLUSTERS = __CUDA_ARCH__ >= 900 && Tile::CLUSTERS;
  const bool in_cluster = HAS_CLUSTERS && arguments.split.in_cluster;
  char *shared = dynamic_shared<char>();
  const ClusterAccumulators<Tile> cluster(shared + shared_bytes<Tile>());
  if constexpr (HAS_CLUSTERS)
    if (in_cluster)
      cluster.open();

  const auto new_writer = [&] {
    const auto work = work_of<Tile>(arguments);
    const int rows = in_cluster ? cluster.rows() : Tile::BM, first = in_cluster ? blockIdx.z * rows : 0;
    return TileWriter<Tile>(arguments.output, arguments.writing, work.first_row + first, work.first_column,
                            rows);
  };
  typename Tile::Accumulators acc = {};
  // The smallest tiles compute their output addresses while they wait to start. Others lack the registers.
  constexpr bool WRITER_FIRST = Tile::RINGS > 1;
  TileWriter<Tile> writer;
  if constexpr (WRITER_FIRST) {
    writer = new_writer();
    writer.settle();
  }
  add_products<Tile>(acc, work_of<Tile>(arguments), shared);
  if constexpr (WRITER_FIRST)
    writer.start_reading();

  if constexpr (Guarded<Tile>)
    Tile::template guard<Tile>(acc, arguments, shared);
  else
    __syncthreads();

  if constexpr (!WRITER_FIRST) {
    writer = new_writer();
    writer.start_reading();
  }
  const BlockAccumulators<Tile> block(acc, shared);
  if constexpr (HAS_CLUSTERS)
    if (in_cluster) {
      cluster.exchange(block);
      writer.write_c(cluster);
      return;
    }
  writer.write(block);
#endif
}

template <class Tile>
gemmlab_status launch_tile(const gemmlab_job *job, const gemmlab_operands *operands, gemmlab_mma_split split,
                           size_t bytes, cudaStream_t stream) {
  using T = typename Tile::Element;
  const Operand<T> a = operand_a<T>(job->problem, *operands), b = operand_b<T>(job->problem, *operands);
  const auto down = static_cast<unsigned>(ceil_div(a.lines, Tile::BM));
  const auto across = static_cast<unsigned>(ceil_div(b.lines, Tile::BN));
  const unsigned splits = split.splits;
  const Launch shape = {.grid = {down * across, 1, splits},
                        .block = Tile::THREADS,
                        .shared_bytes = bytes,
                        .dependent = true,
                        .cluster = {1, 1, split.in_cluster ? splits : 1},
                        .spread = true};
  const Output<T> output = output_of<T>(*job, *operands, split.in_cluster ? 1 : split.splits);
  return launch(multiply_tile<Tile>, shape, job->card, stream,
                Arguments<T>{a, b, output, copy_width(a), copy_width(b),
                             a.divides_into(16) && b.divides_into(16), writing_for(output), split,
                             TileOrder(down, across), job->fallback_products});
}

template <class Policy, Shape SHAPE>
constexpr gemmlab_mma_kernel KERNEL = {
    SHAPE, shared_bytes<Tile<Policy, SHAPE>>(),
    Tile<Policy, SHAPE>::CLUSTERS ? ClusterAccumulators<Tile<Policy, SHAPE>>::BYTES : 0,
    launch_tile<Tile<Policy, SHAPE>>};

} // namespace mma
