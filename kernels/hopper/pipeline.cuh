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
//
// A Scheme with a FLEXIBLE tile has its RingShape in arguments.ring, and a Producer{arguments, operand, work}
// for each operand. Its Producer::load(fill) and Consumer::compute(steps) run the loops over a tile's steps
// themselves, so that they can make their choices outside them. Its Consumer may have a begin(work),
// which comes before each compute, and may read global memory.
#pragma once

#include "hopper/ring.cuh"
#include "output/split_k.h"
#include "ptx/grid_dependency.cuh"
#include "ptx/warp_roles.cuh"

// For other cards the kernel is empty, which leaves every scheme's members unused.
#if defined(__CUDA_ARCH__) && !defined(__CUDA_ARCH_FEAT_SM90_ALL)
#pragma nv_diag_suppress declared_but_not_referenced
#endif

namespace hopper {

// Where all warps of the cluster meet, once the barriers are ready.
template <Tile TILE> __device__ void join(const Scheduler<TILE> &scheduler) {
  if (scheduler.cluster_size() > 1) {
    ptx::cluster_arrive_relaxed();
    ptx::cluster_wait();
  }
  ptx::sync_from_any_branch();
}

// The blocks of such a Scheme have one tile each.
template <class Scheme>
concept HasOneTile = requires { typename Scheme::OneTile; };

// The consumers of such a Scheme work out the next tile while this one's last products are in flight.
template <class Scheme>
concept LooksAhead = Scheme::LOOKS_AHEAD;

// The consumers of such a Scheme look at a tile's first stage in start(work), and may abandon the tile by
// returning false. It then ends after the steps that are already on their way, one for each stage.
template <class Scheme>
concept MayAbandon = requires(Work work) { Scheme::is_abandoned(work); };

template <class Scheme>
__device__ void produce(const typename Scheme::Arguments &arguments, const Scheduler<Scheme::TILE> &scheduler,
                        Work work, Ring<Scheme> ring) {
  ptx::wait_for_previous_kernel();
  for (; scheduler.has_work(work.turn); work = scheduler.work(work.turn + 1))
    for (int step = work.first_step; step < work.end_step; step++) {
      if constexpr (MayAbandon<Scheme>)
        if (step == work.first_step + Scheme::TILE.stages) {
          ring.wait_until_empty(); // of the tile's first stage, so the consumers have decided
          if (Scheme::is_abandoned(work))
            break;
        }
      ring.fill(Scheme::STAGE_BYTES, [&](uint32_t stage, uint32_t full) {
        Scheme::load(arguments, work.corner, step, stage, full);
      });
    }
  ring.drain();
}

template <class Scheme>
__device__ void produce(const typename Scheme::Arguments &arguments, const Scheduler<Scheme::TILE> &scheduler,
                        typename Scheme::Producer producer, Ring<Scheme> ring) {
  producer.prefetch(scheduler.schedule.prefetch_steps); // L2 stays coherent, whatever is still being written
  ptx::wait_for_previous_kernel();
  for (int turn = 1;; turn++) {
    producer.load([&](int bytes, auto load_stage) { ring.fill(bytes, load_stage); });
    if (!scheduler.has_work(turn))
      break;
    producer = {arguments, producer.operand, scheduler.work(turn)};
  }
  if (scheduler.schedule.hands_over_after_loads)
    ptx::launch_dependents();
  ring.drain();
}

// What a producer can work out while the consumers prepare the barriers.
template <class Scheme>
__device__ auto first_work(const typename Scheme::Arguments &arguments,
                           const Scheduler<Scheme::TILE> &scheduler, int producer) {
  Scheme::prefetch(arguments);
  if constexpr (FLEXIBLE<Scheme::TILE>)
    return typename Scheme::Producer(arguments, producer % PRODUCERS<Scheme::TILE>, scheduler.work(0));
  else
    return scheduler.work(0);
}

template <class Scheme>
__device__ __forceinline__ void compute(typename Scheme::Consumer &consumer, const Work &work, int steps) {
  if constexpr (!requires { Scheme::BATCH; }) {
    if constexpr (requires { consumer.begin(work); }) {
      if (work.turn == 0) // only once: among loads in flight, it takes microseconds
        ptx::wait_for_previous_kernel();
      consumer.begin(work);
    }
    consumer.compute(steps);
  } else {
    int step = 0;
    if constexpr (Scheme::BATCH > 1) {
#pragma unroll 1
      for (; step + Scheme::BATCH <= steps; step += Scheme::BATCH)
        consumer.template compute<Scheme::BATCH>(step == 0);
    }
#pragma unroll 1
    for (; step < steps; step++)
      consumer.template compute<1>(step == 0);
  }
}

// The producer's wait for the previous kernel covers the consumers too, once a stage has come.
template <class Scheme>
__device__ __forceinline__ void consume(const typename Scheme::Arguments &arguments,
                                        const Scheduler<Scheme::TILE> &scheduler, Ring<Scheme> ring) {
  typename Scheme::Consumer consumer = {arguments, ring};
  if constexpr (LooksAhead<Scheme>) {
    Work work = scheduler.work(0);
    for (bool more = true; more;) {
      more = !HasOneTile<Scheme> && warp_uniform(int{scheduler.has_work(work.turn + 1)});
      compute<Scheme>(consumer, work, warp_uniform(work.end_step - work.first_step));
      const Work done = work;
      if (more)
        work = scheduler.work(done.turn + 1);
      consumer.finish(done);
    }
  } else {
    for (int turn = 0; turn == 0 || (!HasOneTile<Scheme> && scheduler.has_work(turn)); turn++) {
      const Work work = scheduler.work(turn);
      int steps = warp_uniform(work.end_step - work.first_step);
      if constexpr (MayAbandon<Scheme>)
        if (!consumer.start(work))
          steps = min(steps, Scheme::TILE.stages);
      compute<Scheme>(consumer, work, steps);
      consumer.finish(work);
    }
  }
  if constexpr (requires { consumer.end_block(scheduler); })
    consumer.end_block(scheduler);
}

// The narrower flexible tiles leave room for a block of the next kernel.
template <class Scheme>
constexpr int BLOCKS_PER_SM = FLEXIBLE<Scheme::TILE> && Scheme::TILE.bn <= 128 ? 2 : 1;
template <class Scheme>
  requires requires { Scheme::BLOCKS_PER_SM; }
constexpr int BLOCKS_PER_SM<Scheme> = Scheme::BLOCKS_PER_SM;

template <class Scheme>
__global__ __launch_bounds__(THREADS<Scheme::TILE>, BLOCKS_PER_SM<Scheme>) void pipeline(
    const __grid_constant__ typename Scheme::Arguments arguments,
    const __grid_constant__ Scheduler<Scheme::TILE> scheduler, bool hands_over_early) {
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
  constexpr Tile TILE = Scheme::TILE;
  const Ring<Scheme> ring(Ring<Scheme>::shape_of(arguments));
  constexpr int CONSUMER_WARPS = CONSUMERS<TILE> / WARP_SIZE;
  if (hands_over_early) {
    ptx::launch_dependents();
    if (blockIdx.y > 0) // only holds an SM: see padded_grid
      return ptx::wait_for_previous_kernel();
  }
  if (const int producer = warp() - CONSUMER_WARPS; producer >= 0) {
    const auto first = first_work<Scheme>(arguments, scheduler, producer);
    join(scheduler);
    if constexpr (TRADES_REGISTERS<TILE>)
      ptx::lower_registers<PRODUCER_REGISTERS<TILE>>();
    if (producer < PRODUCERS<TILE> && ptx::elect_one())
      produce<Scheme>(arguments, scheduler, first, ring);
  } else {
    ring.init_barriers();
    join(scheduler);
    if constexpr (TRADES_REGISTERS<TILE>)
      ptx::raise_registers<CONSUMER_REGISTERS<TILE>>();
    consume<Scheme>(arguments, scheduler, ring);
  }
#endif
}

// Grids that hand over early queue up until they fill the card, and in a long queue each takes about 0.3 us
// more. So a small one gets idle blocks, which wait with it and keep the queue short.
inline dim3 padded_grid(dim3 grid, const gemmlab_card &card) {
  constexpr int MOST_QUEUED = 4;
  grid.y = ceil_div(card.sm_count, MOST_QUEUED * grid.x);
  return grid;
}

// With `splits_in_cluster`, the blocks that share a tile's K form a cluster.
template <class Scheme>
gemmlab_status launch_blocks(const gemmlab_card &card, const gemmlab_schedule &schedule,
                             const typename Scheme::Arguments &arguments, bool hands_over_early,
                             bool splits_in_cluster, cudaStream_t stream) {
  const Scheduler<Scheme::TILE> scheduler(schedule);
  const Launch shape = {.grid = hands_over_early ? padded_grid(scheduler.grid(), card) : scheduler.grid(),
                        .block = THREADS<Scheme::TILE>,
                        .shared_bytes = Ring<Scheme>::shared_bytes(Ring<Scheme>::shape_of(arguments)),
                        .dependent = true,
                        .cluster =
                            dim3(scheduler.cluster_size(), 1, splits_in_cluster ? schedule.splits : 1)};
  return launch(pipeline<Scheme>, shape, card, stream, arguments, scheduler, hands_over_early);
}

// The product, and with split-K the sum of its partial results. `after_pack` says that a pass came first, so
// that one is likely to come next. A kernel of many small blocks must not start early: they would crowd onto
// the few SMs that this one leaves idle.
template <class Scheme>
gemmlab_status launch_pipeline(const gemmlab_job &job, const gemmlab_operands &operands,
                               const gemmlab_schedule &schedule, const typename Scheme::Arguments &arguments,
                               bool after_pack, cudaStream_t stream) {
  const bool early = !after_pack && schedule.splits == 1 && !schedule.hands_over_after_loads;
  GEMMLAB_TRY(launch_blocks<Scheme>(job.card, schedule, arguments, early, false, stream));
  return gemmlab_split_k_reduce(&job, &operands, schedule.splits, stream);
}

} // namespace hopper
