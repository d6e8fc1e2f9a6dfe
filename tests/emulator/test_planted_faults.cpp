// The emulator is worth what it catches. One small kernel uses everything that it models, and takes one fault
// at a time.
#include "tests/emulator/cuda_on_cpu.h"

#include "common/block_reduce.cuh"
#include "common/element.cuh"
#include "common/launch.cuh"
#include "ptx/cp_async.cuh"

#include <cstdio>
#include <numeric>
#include <string>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/emulator/cmocka_cpp.h"

namespace {

enum class Fault {
  NONE,
  NO_WAIT_FOR_COPY,
  NO_BARRIER_BEFORE_READ,
  NO_BARRIER_BEFORE_OVERWRITE,
  BARRIER_IN_BRANCH,
  SHUFFLE_IN_BRANCH,
  PAST_INPUT,
  PAST_STATIC_SHARED,
  PAST_DYNAMIC_SHARED,
  MISALIGNED_COPY,
  MISALIGNED_VECTOR,
  GRID_TOO_TALL,
};

constexpr int THREADS = 64, WIDTH = 4, STAGE = THREADS * WIDTH, ROUNDS = 3;

// Adds up its input. Each thread reads what a thread of the other warp has staged.
__global__ void sum(const float *input, float *total, Fault fault) {
  __shared__ float per_warp[THREADS / WARP_SIZE];
  float *stage = dynamic_shared<float>(), mine = 0;
  for (int round = 0; round < ROUNDS + (fault == Fault::PAST_INPUT); round++) {
    const unsigned at = threadIdx.x * WIDTH;
    ptx::cp_async<16>(stage + at, input + round * STAGE + at + (fault == Fault::MISALIGNED_COPY), 16);
    ptx::cp_async_commit();
    if (fault != Fault::NO_WAIT_FOR_COPY)
      ptx::cp_async_wait<0>();
    if (fault != Fault::NO_BARRIER_BEFORE_READ)
      __syncthreads();
    const float *from = stage + STAGE - WIDTH - at + (fault == Fault::PAST_DYNAMIC_SHARED ? WIDTH : 0) +
                        (fault == Fault::MISALIGNED_VECTOR && at > 0);
    for (const float value : reinterpret_cast<const Vector<float, WIDTH> *>(from)->item)
      mine += value;
    if (fault != Fault::NO_BARRIER_BEFORE_OVERWRITE && !(fault == Fault::BARRIER_IN_BRANCH && at == 0))
      __syncthreads();
  }
  if (fault == Fault::SHUFFLE_IN_BRANCH && threadIdx.x % 2 == 0)
    mine = warp_sum(mine);
  __syncthreads();
  *total = block_sum<THREADS>(mine, per_warp + (fault == Fault::PAST_STATIC_SHARED));
}

// Says on standard error what became of the kernel.
void run_sum(Fault fault) {
  float *input, total = 0;
  cudaMalloc(&input, ROUNDS * STAGE * sizeof(float));
  std::iota(input, input + ROUNDS * STAGE, 1.0F);
  const Launch shape = {.grid = {1, fault == Fault::GRID_TOO_TALL ? 65536U : 1U},
                        .block = THREADS,
                        .shared_bytes = STAGE * sizeof(float)};
  if (launch(sum, shape, emulator::card, nullptr, input, &total, fault) != GEMMLAB_OK)
    fputs(gemmlab_last_error(), stderr);
  else
    fputs(total == std::accumulate(input, input + ROUNDS * STAGE, 0.0F) ? "right sum" : "wrong sum", stderr);
}

// In a process of its own, since most faults end it.
std::string outcome_of(Fault fault) {
  FILE *log = tmpfile();
  assert_non_null(log);
  const pid_t child = fork();
  if (child == 0) {
    dup2(fileno(log), STDERR_FILENO);
    run_sum(fault);
    _exit(0);
  }
  assert_int_equal(waitpid(child, nullptr, 0), child);
  std::string text(1024, '\0');
  text.resize(pread(fileno(log), text.data(), text.size(), 0));
  fclose(log);
  return text;
}

struct Planted {
  const char *name;
  Fault fault;
  const char *outcome;
};

Planted planted[] = {
    {"no fault", Fault::NONE, "right sum"},
    {"no wait for a copy", Fault::NO_WAIT_FOR_COPY, "wrong sum"},
    {"no barrier before a read", Fault::NO_BARRIER_BEFORE_READ, "wrong sum"},
    {"no barrier before an overwrite", Fault::NO_BARRIER_BEFORE_OVERWRITE, "wrong sum"},
    {"a barrier in a branch", Fault::BARRIER_IN_BRANCH, "different calls of __syncthreads"},
    {"a shuffle in a branch", Fault::SHUFFLE_IN_BRANCH, "never reach their shuffle"},
    {"a read past the input", Fault::PAST_INPUT, "heap-buffer-overflow"},
    {"a write past a shared array", Fault::PAST_STATIC_SHARED, "global-buffer-overflow"},
    {"a read past dynamic shared memory", Fault::PAST_DYNAMIC_SHARED, "use-after-poison"},
    {"a misaligned copy", Fault::MISALIGNED_COPY, "copy is misaligned"},
    {"a misaligned vector", Fault::MISALIGNED_VECTOR, "misaligned address"},
    {"a grid past the limit on y", Fault::GRID_TOO_TALL, "refuses this launch"},
};

void has_its_outcome(void **state) {
  const Planted &plant = *static_cast<const Planted *>(*state);
  const std::string outcome = outcome_of(plant.fault);
  if (outcome.find(plant.outcome) == std::string::npos)
    fail_msg("expected \"%s\", but got: %s", plant.outcome, outcome.c_str());
}

} // namespace

int main() {
  CMUnitTest tests[std::size(planted)] = {};
  for (size_t i = 0; i < std::size(planted); i++)
    tests[i] = {.name = planted[i].name, .test_func = has_its_outcome, .initial_state = &planted[i]};
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}
