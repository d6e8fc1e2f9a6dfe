// The kernel around the mma.sync main loop, and its launcher.
#pragma once

#include "common/tile_grid.cuh"
#include "mma/main_loop.cuh"
#include "mma/tile_sums.cuh"
#include "mma/tile_writer.cuh"
#include "ptx/mma.cuh"

#include <iterator>

namespace mma {

template <class T> struct Arguments {
  Operand<T> a, b;
  Output<T> output;
  int width_a, width_b;
  Writing writing;
  gemmlab_mma_split split;
};

// A policy with a guard has the last word on its sums; see gemm/split_tf32.cu.
template <class Tile>
concept Guarded = requires { Tile::template guard_bytes<Tile>(); };

template <class Tile> __host__ __device__ constexpr size_t shared_bytes() {
  size_t bytes = Tile::STAGES * Tile::STAGE_BYTES;
  if (bytes < BlockSums<Tile>::BYTES)
    bytes = BlockSums<Tile>::BYTES;
  if constexpr (Guarded<Tile>)
    if (bytes < Tile::template guard_bytes<Tile>())
      bytes = Tile::template guard_bytes<Tile>();
  return bytes;
}

// Blocks go down a band of rows before they go across, so that those that run together share lines in L2.
template <class Tile> __device__ Corner banded_corner(int64_t m, int64_t n) {
  constexpr unsigned BAND = 8;
  const unsigned down = ceil_div(m, Tile::BM), per_band = min(BAND, down) * ceil_div(n, Tile::BN);
  const unsigned first = blockIdx.x / per_band * BAND, at = blockIdx.x % per_band;
  const unsigned height = min(BAND, down - first);
  return {int64_t{first + at % height} * Tile::BM, int64_t{at / height} * Tile::BN};
}

template <class Tile>
__global__ __launch_bounds__(Tile::THREADS, Tile::BLOCKS_PER_SM) void multiply_tile(
    const __grid_constant__ Arguments<typename Tile::Element> arguments) {
#if __CUDA_ARCH__ >= 800
  const auto &[a, b, output, width_a, width_b, writing, split] = arguments;
  char *shared = dynamic_shared<char>();
  constexpr bool HAS_CLUSTERS = __CUDA_ARCH__ >= 900 && Tile::CLUSTERS;
  const bool in_cluster = HAS_CLUSTERS && split.in_cluster;
  const ClusterSums<Tile> cluster(shared + shared_bytes<Tile>());
  if constexpr (HAS_CLUSTERS)
    if (in_cluster)
      cluster.open();
  const auto [row, column] = banded_corner<Tile>(output.m, output.n);
  const int64_t first_k = int64_t{blockIdx.z} * split.depth;
  const auto depth = static_cast<int>(min(a.depth - first_k, int64_t{split.depth}));
  const Work<typename Tile::Element> work = {a, b, width_a, width_b, row, column, first_k, depth};

  typename Tile::Sums sums = {};
  add_products<Tile>(sums, work, shared);

  if constexpr (Guarded<Tile>)
    Tile::template guard<Tile>(sums, work, shared);
  else
    __syncthreads();

  const int rows = in_cluster ? cluster.rows() : Tile::BM;
  TileWriter<Tile> writer(output, writing, row + (in_cluster ? blockIdx.z * rows : 0), column, rows);
  const BlockSums<Tile> block(sums, shared);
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
                           size_t reserved_bytes, cudaStream_t stream) {
  using T = typename Tile::Element;
  const Operand<T> a = operand_a<T>(job->problem, *operands), b = operand_b<T>(job->problem, *operands);
  const unsigned parts = split.parts;
  const Launch shape = {.grid = {tile_count(job->problem, Tile::BM, Tile::BN), 1, parts},
                        .block = Tile::THREADS,
                        .shared_bytes = reserved_bytes,
                        .dependent = true,
                        .cluster = {1, 1, split.in_cluster ? parts : 1},
                        .most_shared_bytes = job->card.shared_per_block};
  const Output<T> output = output_of<T>(*job, *operands, split.in_cluster ? 1 : split.parts);
  return launch(multiply_tile<Tile>, shape, job->card, stream,
                Arguments<T>{a, b, output, copy_width(a), copy_width(b), writing_for(output), split});
}

template <class Policy, Shape SHAPE>
constexpr gemmlab_mma_kernel KERNEL = {SHAPE, shared_bytes<Tile<Policy, SHAPE>>(),
                                       Tile<Policy, SHAPE>::CLUSTERS ? ClusterSums<Tile<Policy, SHAPE>>::BYTES
                                                                     : 0,
                                       launch_tile<Tile<Policy, SHAPE>>};

} // namespace mma
