// The kernel around the mma.sync main loop, and its launcher.
#pragma once

#include "common/launch.cuh"
#include "mma/accumulators.cuh"
#include "mma/main_loop.cuh"
#include "mma/scheduler.cuh"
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
  bool wide, in_cluster;
  Writing writing;
  Scheduler scheduler;
  char *workspace;
  unsigned long long *fallback_products;
};

template <class Tile, class T> __device__ Work<T> work_of(const Arguments<T> &arguments, int turn = 0) {
  const Piece piece = arguments.scheduler.template piece<Tile>(turn);
  return {.a = arguments.a,
          .b = arguments.b,
          .width_a = arguments.width_a,
          .width_b = arguments.width_b,
          .wide = arguments.wide,
          .first_row = int64_t{piece.place.down} * Tile::BM,
          .first_column = int64_t{piece.place.across} * Tile::BN,
          .first_k = piece.first_k,
          .depth = static_cast<int>(min(arguments.a.depth - piece.first_k, int64_t{piece.most_depth}))};
}

// A block as a team of PartialSums.
template <int THREADS> struct WholeBlock {
  static constexpr int SIZE = THREADS;
  __device__ static bool leads() { return threadIdx.x == 0; }
  template <class Question> __device__ static bool ask(Question question) {
    __syncthreads();
    return __syncthreads_or(leads() && question());
  }
};

// Whether the block has the whole sums of its tile, and is to store them.
template <class Tile>
__device__ bool complete(typename Tile::Accumulators &acc, Slots slots, char *workspace) {
  using Acc = typename Tile::Acc;
  constexpr int COUNT = sizeof acc / sizeof(Acc), VECTORS = sizeof acc / 16, SLOT = VECTORS * Tile::THREADS;
  auto *partials = reinterpret_cast<Vector<Acc, 16 / sizeof(Acc)> *>(workspace + GEMMLAB_MMA_COUNTER_BYTES);
  const PartialSums<WholeBlock<Tile::THREADS>, Acc> sums = {
      slots, reinterpret_cast<int *>(workspace) + slots.first, partials + slots.first * SLOT + threadIdx.x,
      SLOT, VECTORS};
  return slots.count == 1 || sums.add_up(reinterpret_cast<Acc(&)[COUNT]>(acc));
}

template <class Tile, int WIDTH>
__device__ void multiply_piece(const Arguments<typename Tile::Element> &arguments, int turn) {
#if __CUDA_ARCH__ >= 800
  constexpr bool HAS_CLUSTERS = __CUDA_ARCH__ >= 900 && Tile::CLUSTERS;
  const bool in_cluster = HAS_CLUSTERS && arguments.in_cluster;
  char *shared = dynamic_shared<char>();
  const ClusterAccumulators<Tile> cluster(shared + shared_bytes<Tile>());
  if constexpr (HAS_CLUSTERS)
    if (in_cluster)
      cluster.open();

  const auto new_writer = [&] {
    const auto work = work_of<Tile>(arguments, turn);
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
  add_products<Tile, WIDTH>(acc, work_of<Tile>(arguments, turn), shared);
  if constexpr (Tile::STREAMS)
    if (!complete<Tile>(acc, arguments.scheduler.template piece<Tile>(turn).slots, arguments.workspace))
      return;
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

template <class Tile, int WIDTH>
__global__ __launch_bounds__(Tile::THREADS, Tile::BLOCKS_PER_SM) void multiply_tile(
    const __grid_constant__ Arguments<typename Tile::Element> arguments) {
#pragma unroll 1
  for (int turn = 0;; turn++) {
    multiply_piece<Tile, WIDTH>(arguments, turn);
    if (arguments.scheduler.template piece<Tile>(turn).is_last)
      return;
    __syncthreads();
  }
}

// ptxas schedules only a kernel's first five loops of f64 products well, so those tiles have two kernels.
template <class Tile> auto kernel_for(bool wide) {
  if constexpr (Tile::NARROW == ANY_WIDTH)
    return multiply_tile<Tile, WIDE_OR_NARROW>;
  else
    return wide ? multiply_tile<Tile, 16> : multiply_tile<Tile, Tile::NARROW>;
}

template <class Tile>
gemmlab_status launch_tile(const gemmlab_job *job, const gemmlab_operands *operands,
                           const gemmlab_mma_grid *grid, cudaStream_t stream) {
  using T = typename Tile::Element;
  const Operand<T> a = operand_a<T>(job->problem, *operands), b = operand_b<T>(job->problem, *operands);
  const gemmlab_mma_split split = grid->split;
  const unsigned splits = split.splits;
  const Launch shape = {.grid = {static_cast<unsigned>(grid->blocks), 1, splits},
                        .block = Tile::THREADS,
                        .shared_bytes = grid->shared_bytes,
                        .dependent = true,
                        .cluster = {1, 1, split.in_cluster ? splits : 1},
                        .spread = true};
  const Output<T> output = output_of<T>(*job, *operands, split.in_cluster ? 1 : split.splits);
  const Scheduler scheduler(*grid, ceil_div(a.lines, Tile::BM), ceil_div(b.lines, Tile::BN));
  const bool wide = a.divides_into(16) && b.divides_into(16);
  return launch(kernel_for<Tile>(wide), shape, job->card, stream,
                Arguments<T>{a, b, output, copy_width(a), copy_width(b), wide, split.in_cluster,
                             writing_for(output), scheduler, static_cast<char *>(job->workspace),
                             job->fallback_products});
}

template <class Policy, Shape SHAPE>
constexpr gemmlab_mma_kernel KERNEL = {
    SHAPE, shared_bytes<Tile<Policy, SHAPE>>(),
    Tile<Policy, SHAPE>::CLUSTERS ? ClusterAccumulators<Tile<Policy, SHAPE>>::BYTES : 0,
    launch_tile<Tile<Policy, SHAPE>>};

} // namespace mma
