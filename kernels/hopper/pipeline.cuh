// The main loop of every wgmma kernel. A block stays on its SM and takes tile after tile. One thread, the
// producer, keeps a ring of shared-memory stages filled by TMA, and runs on into the next tile while the
// consumers, a warpgroup for each 64 rows, multiply and store.
//
// A type brings a Scheme:
//   TILE, Arguments                 its gemmlab_hopper_tile; the kernel's parameter
//   STAGE_BYTES, SCRATCH_BYTES      what the producer loads in a step; shared memory for the consumers' use
//   prefetch(arguments)             may touch nothing that the kernel before this one writes
//   load(arguments, corner, step, stage, barrier)   starts the copies of one stage
//   LANES_READ_STAGES               whether consumers read stages with ordinary loads too, not just by wgmma
//   Consumer{arguments, ring}       compute<STEPS>(first) for BATCH steps or for one, then finish(work); and
//                                   after the block's last tile, end_block(scheduler), if it has one
#pragma once

#include "common/arithmetic.h"
#include "common/block_reduce.cuh"
#include "common/launch.cuh"
#include "hopper/scheduler.cuh"
#include "output/split_k.h"
#include "ptx/cluster.cuh"
#include "ptx/grid_dependency.cuh"
#include "ptx/mbarrier.cuh"
#include "ptx/shared_address.cuh"
#include "ptx/warp_roles.cuh"

// For other cards the kernel is empty, which leaves every scheme's members unused.
#if defined(__CUDA_ARCH__) && !defined(__CUDA_ARCH_FEAT_SM90_ALL)
#pragma nv_diag_suppress declared_but_not_referenced
#endif

namespace hopper {

constexpr int WARPGROUP = 128, WARPGROUP_ROWS = 64, WARP_ROWS = 16;
// TMA and wgmma agree on a swizzle: in each group of eight rows, 16-byte unit u of row r lies at u ^ r.
constexpr int ROW_BYTES = 128, GROUP_ROWS = 8, GROUP_BYTES = GROUP_ROWS * ROW_BYTES;
constexpr int INSTRUCTION_BYTES = 32; // of K

template <Tile TILE> constexpr int CONSUMERS = TILE.bm / WARPGROUP_ROWS * WARPGROUP;
// The biggest tiles need more than an even share of the registers, and only whole warpgroups can trade them.
template <Tile TILE> constexpr bool TRADES_REGISTERS = (TILE.bm > WARPGROUP_ROWS && TILE.bn > 64);
template <Tile TILE>
constexpr int THREADS = CONSUMERS<TILE> + (TRADES_REGISTERS<TILE> ? WARPGROUP : WARP_SIZE);

__device__ inline int lane() { return threadIdx.x % WARP_SIZE; }

// The whole warp must call it.
__device__ inline int warp() { return warp_uniform(static_cast<int>(threadIdx.x / WARP_SIZE)); }

template <class T> __device__ T *in_shared(uint32_t address) {
  char *first = dynamic_shared<char>();
  return reinterpret_cast<T *>(first + (address - ptx::shared_address(first)));
}

// The first address of shared memory where a swizzled group can start.
__device__ inline uint32_t first_group() {
  return (ptx::shared_address(dynamic_shared<char>()) + GROUP_BYTES - 1) & ~(GROUP_BYTES - 1U);
}

// The stages, each with a barrier that says "full" and one that says "empty". Every thread keeps its own
// place in the ring.
template <class Scheme> class Ring {
  static constexpr Tile TILE = Scheme::TILE;
  static constexpr int STAGES = TILE.stages, BLOCKS = CLUSTER<TILE>;
  static constexpr int STRIDE = round_up(Scheme::STAGE_BYTES, GROUP_BYTES), BARRIER_BYTES = 8;
  // One lane could speak for its warp, but compute-sanitizer then reports the other lanes' reads as races.
  static constexpr int ARRIVING_LANES = Scheme::LANES_READ_STAGES ? WARP_SIZE : 1;
  static_assert(Scheme::SCRATCH_BYTES % BARRIER_BYTES == 0);

public:
  static constexpr size_t STAGES_BYTES = size_t{STAGES} * STRIDE;
  static constexpr size_t SHARED_BYTES =
      GROUP_BYTES + STAGES_BYTES + Scheme::SCRATCH_BYTES + size_t{2} * STAGES * BARRIER_BYTES;

  __device__ Ring() : base(warp_uniform(first_group())) {}

  __device__ char *stages() const { return in_shared<char>(base); }
  __device__ char *scratch() const { return stages() + STAGES_BYTES; }

  __device__ void init_barriers() const {
    if (const int i = static_cast<int>(threadIdx.x); i < STAGES) {
      ptx::mbarrier_init(full(i), 1);
      ptx::mbarrier_init(empty(i), (ARRIVING_LANES + BLOCKS - 1) * CONSUMERS<TILE> / WARP_SIZE);
      ptx::fence_mbarrier_init();
    }
  }

  // The producer's side: load(stage, barrier) must bring STAGE_BYTES, with the cluster's help.
  template <class Load> __device__ void fill(Load load) {
    ptx::mbarrier_wait(empty(slot), parity ^ 1);
    ptx::mbarrier_arrive_expecting(full(slot), Scheme::STAGE_BYTES);
    load(base + slot * STRIDE, full(slot));
    advance();
  }

  // Keeps the block alive while other blocks of the cluster may still arrive on its barriers.
  __device__ void drain() {
    for (int i = 0; BLOCKS > 1 && i < STAGES; i++, advance())
      ptx::mbarrier_wait(empty(slot), parity ^ 1);
  }

  // The shared address of the next stage, once it is full.
  __device__ uint32_t acquire() {
    ptx::mbarrier_wait(full(slot), parity);
    const uint32_t stage = base + slot * STRIDE;
    advance();
    return stage;
  }

  // The warp is done with the oldest stage that it holds.
  __device__ void release() {
    __syncwarp();
    if (lane() < ARRIVING_LANES)
      ptx::mbarrier_arrive(empty(oldest));
    if (BLOCKS > 1 && lane() < BLOCKS - 1)
      ptx::mbarrier_arrive_remote(
          ptx::address_in_block(empty(oldest), (ptx::cluster_rank() + 1 + lane()) % BLOCKS));
    oldest = oldest == STAGES - 1 ? 0 : oldest + 1;
  }

private:
  __device__ uint32_t full(int i) const {
    return base + STAGES_BYTES + Scheme::SCRATCH_BYTES + i * BARRIER_BYTES;
  }
  __device__ uint32_t empty(int i) const { return full(STAGES + i); }

  __device__ void advance() {
    if (++slot == STAGES) {
      slot = 0;
      parity ^= 1;
    }
  }

  uint32_t base;
  int slot = 0, oldest = 0;
  uint32_t parity = 0;
};

template <class Scheme>
__device__ void produce(const typename Scheme::Arguments &arguments, const Scheduler<Scheme::TILE> &scheduler,
                        Work work, Ring<Scheme> ring) {
  ptx::wait_for_previous_kernel();
  for (; scheduler.has_work(work.turn); work = scheduler.work(work.turn + 1))
    for (int step = work.first_step; step < work.end_step; step++)
      ring.fill(
          [&](uint32_t stage, uint32_t full) { Scheme::load(arguments, work.corner, step, stage, full); });
  ring.drain();
}

// Consumers touch global memory only after a stage has come, so the producer's wait for the previous kernel
// covers them too.
template <class Scheme>
__device__ void consume(const typename Scheme::Arguments &arguments, const Scheduler<Scheme::TILE> &scheduler,
                        Ring<Scheme> ring) {
  typename Scheme::Consumer consumer = {arguments, ring};
  for (int turn = 0; scheduler.has_work(turn); turn++) {
    const Work work = scheduler.work(turn);
    const int steps = warp_uniform(work.end_step - work.first_step);
    int step = 0;
    if constexpr (Scheme::BATCH > 1) {
#pragma unroll 1
      for (; step + Scheme::BATCH <= steps; step += Scheme::BATCH)
        consumer.template compute<Scheme::BATCH>(step == 0);
    }
#pragma unroll 1
    for (; step < steps; step++)
      consumer.template compute<1>(step == 0);
    consumer.finish(work);
  }
  if constexpr (requires { consumer.end_block(scheduler); })
    consumer.end_block(scheduler);
}

template <class Scheme>
__global__ __launch_bounds__(THREADS<Scheme::TILE>,
                             1) void pipeline(const __grid_constant__ typename Scheme::Arguments arguments,
                                              const __grid_constant__ Scheduler<Scheme::TILE> scheduler,
                                              bool hands_over_early) {
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
  constexpr Tile TILE = Scheme::TILE;
  const Ring<Scheme> ring;
  constexpr int CONSUMER_WARPS = CONSUMERS<TILE> / WARP_SIZE;
  if (hands_over_early)
    ptx::launch_dependents();
  ring.init_barriers();
  Work first_work = {};
  if (warp() == CONSUMER_WARPS) {
    Scheme::prefetch(arguments);
    first_work = scheduler.work(0);
  }
  if constexpr (CLUSTER<TILE> > 1) {
    ptx::cluster_arrive_relaxed();
    ptx::cluster_wait();
  }
  __syncthreads();

  if (warp() >= CONSUMER_WARPS) {
    if constexpr (TRADES_REGISTERS<TILE>)
      ptx::lower_registers<24>();
    if (warp() == CONSUMER_WARPS && ptx::elect_one())
      produce<Scheme>(arguments, scheduler, first_work, ring);
  } else {
    if constexpr (TRADES_REGISTERS<TILE>)
      ptx::raise_registers<240>();
    consume<Scheme>(arguments, scheduler, ring);
  }
#endif
}

// The product, and with split-K the sum of its partial results. `after_pack` says that a pass came first, so
// that one is likely to come next. A kernel of many small blocks must not start early: they would crowd onto
// the few SMs that this one leaves idle.
template <class Scheme>
gemmlab_status launch_pipeline(const gemmlab_job &job, const gemmlab_operands &operands,
                               const gemmlab_schedule &schedule, const typename Scheme::Arguments &arguments,
                               bool after_pack, cudaStream_t stream) {
  const Scheduler<Scheme::TILE> scheduler(schedule);
  const Launch shape = {.grid = scheduler.grid(),
                        .block = THREADS<Scheme::TILE>,
                        .shared_bytes = Ring<Scheme>::SHARED_BYTES,
                        .dependent = true,
                        .cluster = CLUSTER<Scheme::TILE>};
  GEMMLAB_TRY(launch(pipeline<Scheme>, shape, job.card, stream, arguments, scheduler,
                     !after_pack && schedule.splits == 1));
  return gemmlab_split_k_reduce(&job, &operands, schedule.splits, stream);
}

} // namespace hopper
