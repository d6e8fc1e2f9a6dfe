#include "harness/check/conditions.h"

#include "common/launch.cuh"
#include "harness/check/operands_device.h"
#include "harness/measure/stream_control.h"
#include "ptx/grid_dependency.cuh"

namespace {

constexpr unsigned THREADS = 512;
constexpr unsigned NAN_IN_EVERY_TYPE = 0xffffffff;
// Many times as long as a dependent kernel needs to start and make its first loads.
constexpr double WRITER_DELAY_NS = 1e5;
// The writer leaves most SMs free, since a block of the kernel under test may need a whole one.
constexpr int SMS_FOR_EACH_WRITER_BLOCK = 6;

// Shared memory keeps its contents from one kernel to the next. Each block takes all of an SM's.
__global__ void fill_shared_memory(unsigned word, unsigned count) {
  volatile unsigned *words = dynamic_shared<unsigned>();
  for (unsigned i = threadIdx.x; i < count; i += THREADS)
    words[i] = word;
}

__global__ __launch_bounds__(THREADS) void fill_late(const test_data data, bool releases_early,
                                                     long long delay) {
  if (releases_early)
    ptx::launch_dependents();
  for (const long long start = clock64(); clock64() - start < delay;)
    ;
  const int64_t first = int64_t{blockIdx.x} * THREADS + threadIdx.x, step = int64_t{gridDim.x} * THREADS;
#pragma unroll
  for (int matrix = 0; matrix < OPERAND_COUNT; matrix++)
#pragma unroll 1
    for (int64_t index = first; index < data.buffers[matrix].length; index += step)
      fill_element(&data, static_cast<matrix_name>(matrix), index);
}

thread_local bool holding;

} // namespace

const bool calls_can_overlap = true;

gemmlab_status conditions_begin(const test_data *data, unsigned conditions, gemmlab_stream stream) {
  gemmlab_card card;
  GEMMLAB_TRY(gemmlab_current_card(&card));
  if (conditions & BEHIND_WRITER) {
    test_data poisoned = *data; // what a call has no right to read is poison
    poisoned.problem.alpha = poisoned.problem.beta = 0;
    poisoned.awaits_writer = true;
    GEMMLAB_TRY(fill_on_device(&poisoned, stream));
  }
  if (conditions & COLD_CACHES)
    GEMMLAB_TRY(flush_l2(false, stream));
  const auto sms = static_cast<unsigned>(card.sm_count);
  GEMMLAB_TRY(launch(fill_shared_memory,
                     {.grid = sms, .block = THREADS, .shared_bytes = card.shared_per_block}, card, stream,
                     conditions & ZEROS_IN_SHARED_MEMORY ? 0 : NAN_IN_EVERY_TYPE,
                     static_cast<unsigned>(card.shared_per_block / sizeof(unsigned))));
  if (conditions & (COLD_CACHES | BEHIND_WRITER | BACK_TO_BACK)) {
    GEMMLAB_TRY(hold_stream(stream));
    holding = true;
  }
  if (!(conditions & BEHIND_WRITER))
    return GEMMLAB_OK;
  return launch(fill_late, {.grid = std::max(1U, sms / SMS_FOR_EACH_WRITER_BLOCK), .block = THREADS}, card,
                stream, *data, !(conditions & WRITER_RELEASES_LATE),
                static_cast<long long>(WRITER_DELAY_NS * card.clock_ghz));
}

void conditions_end(void) {
  if (holding)
    release_stream();
  holding = false;
}
