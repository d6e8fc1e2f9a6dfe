// warp_shuffle reads one element at a time and launches twice. Here a thread has several 16-byte loads in
// flight, and there is one launch: one block collects the others' sums. Which block that is varies, but it
// always adds them in the order of their indices, so the bits do not.
#include "common/arithmetic.h"
#include "common/block_reduce.cuh"
#include "common/element.cuh"
#include "common/launch.cuh"
#include "ptx/grid_dependency.cuh"
#include "reduce/mailbox.cuh"
#include "reduce/operation.cuh"

#include <algorithm>

namespace {

template <class Op> constexpr int LANES = 16 / sizeof(typename Op::Input);

// A block reads LOADS * THREADS neighbouring packs at a time.
template <class Op, int THREADS, int LOADS>
__device__ typename Op::Partial sum_own_share(const typename Op::Input *input, int64_t n) {
  using Pack = Vector<typename Op::Input, LANES<Op>>;
  constexpr int TILE = THREADS * LOADS;
  const Pack *packs = reinterpret_cast<const Pack *>(input);
  const int64_t pack_count = static_cast<uint64_t>(n) / LANES<Op>;
  const unsigned leftovers = static_cast<unsigned>(n) % LANES<Op>;
  const auto leftover = blockIdx.x == 0 && threadIdx.x < leftovers ? input[n - 1 - threadIdx.x] : 0;
  typename Op::Partial sum = {};
#pragma unroll 1
  for (int64_t first = blockIdx.x * TILE + threadIdx.x; first < pack_count; first += gridDim.x * TILE) {
    Pack loaded[LOADS];
#pragma unroll
    for (int load = 0; load < LOADS; load++)
      loaded[load] = first + load * THREADS < pack_count ? packs[first + load * THREADS] : Pack{};
#pragma unroll
    for (const Pack &pack : loaded) {
      auto pack_sum = Op::term(pack[0]);
#pragma unroll
      for (int lane = 1; lane < LANES<Op>; lane++)
        pack_sum += Op::term(pack[lane]);
      sum += pack_sum;
    }
  }
  return sum + Op::term(leftover);
}

template <class Op, int THREADS, int LOADS>
__global__ __launch_bounds__(THREADS, 2) void reduce_grid(const typename Op::Input *input, int64_t n,
                                                          Mailboxes<typename Op::Partial> *mail,
                                                          typename Op::Result *result) {
  __shared__ typename Op::Partial per_warp[THREADS / WARP_SIZE];
  ptx::wait_for_previous_kernel();
  ptx::launch_dependents();
  // Taken first, so that it travels while the input does.
  const unsigned ticket = gridDim.x > 1 && threadIdx.x == 0 ? mail->take_ticket() : 0;
  auto sum = block_sum<THREADS>(sum_own_share<Op, THREADS, LOADS>(input, n), per_warp);
  if (gridDim.x > 1) {
    if (threadIdx.x == 0)
      mail->post(sum);
    if (!__syncthreads_or(ticket == mail->last_ticket()))
      return;
    sum = {};
    for (unsigned block = threadIdx.x; block < gridDim.x; block += THREADS)
      sum += mail->take(block);
    __syncwarp(); // shuffles are slow in a warp that the waiting has left divided
    sum = block_sum<THREADS>(sum, per_warp);
  }
  if (threadIdx.x == 0)
    *result = Op::finish(sum);
}

// With one element a lane, the launch is nearly all of the time, and a single warp starts soonest.
template <class Op>
__global__ void reduce_warp(const typename Op::Input *input, int n, typename Op::Result *result) {
  ptx::wait_for_previous_kernel();
  ptx::launch_dependents();
  const auto sum = warp_sum(Op::term(static_cast<int>(threadIdx.x) < n ? input[threadIdx.x] : 0));
  if (threadIdx.x == 0)
    *result = Op::finish(sum);
}

template <class Op, int THREADS, int LOADS>
gemmlab_status launch_grid(const reduce_job &job, int64_t most_blocks, cudaStream_t stream) {
  using Mail = Mailboxes<typename Op::Partial>;
  static_assert(sizeof(Mail) <= REDUCE_WORKSPACE_BYTES);
  const int64_t tiles = ceil_div(job.problem.n / LANES<Op>, THREADS * LOADS);
  const unsigned blocks = std::min<int64_t>({tiles, most_blocks, Mail::MOST_BLOCKS});
  return launch(reduce_grid<Op, THREADS, LOADS>, Launch{.grid = blocks, .block = THREADS, .dependent = true},
                job.card, stream, input_of<Op>(job), job.problem.n, static_cast<Mail *>(job.workspace),
                result_of<Op>(job));
}

// One block while it needs only one round of loads. After that, the smallest tile that leaves few blocks to
// collect from.
template <class Op> gemmlab_status reduce(Op, const reduce_job &job, cudaStream_t stream) {
  const int64_t n = job.problem.n, packs = n / LANES<Op>, sms = job.card.sm_count;
  if (n <= WARP_SIZE)
    return launch(reduce_warp<Op>, Launch{.grid = 1, .block = WARP_SIZE, .dependent = true}, job.card, stream,
                  input_of<Op>(job), static_cast<int>(n), result_of<Op>(job));
  if (packs <= 256 || (packs > 512 * 4 && packs <= 256 * sms))
    return launch_grid<Op, 256, 1>(job, sms, stream);
  if (packs <= 512 * 4 * sms)
    return launch_grid<Op, 512, 4>(job, sms, stream);
  return launch_grid<Op, 512, 8>(job, 4 * sms, stream);
}

gemmlab_status run(const reduce_job *job, cudaStream_t stream) {
  return with_operation(job->problem, [&](auto op) { return reduce(op, *job, stream); });
}

} // namespace

extern "C" const reduce_strategy reduce_strategy_best = {
    .name = "best",
    .idea = "vector loads and one launch, in which one block collects the others' sums in order",
    .rung = 810,
    .run = run,
};
