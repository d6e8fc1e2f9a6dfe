// The emulator's scheduler. It is built without the sanitizers: to them a switch of fibers must look like an
// ordinary call that returns.
#include "tests/emulator/emulator.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <sanitizer/asan_interface.h>
#include <span>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>
#include <vector>

uint3 threadIdx, blockIdx;
dim3 blockDim, gridDim;

// The array that common/launch.cuh declares.
alignas(1024) uint4 dynamic_shared_memory[(256 << 10) / sizeof(uint4)];

// Other fibers run during these calls, so the compiler must conclude nothing from their bodies.
#ifdef __clang__
#define OPAQUE clang::optnone
#else
#define OPAQUE gnu::noipa
#endif

namespace emulator {
namespace {

constexpr int MOST_THREADS = 1024;
constexpr size_t STACK_BYTES = (128 << 10) + 320; // not a power of two, or all stacks share a few cache sets

enum class State { READY, AT_WARP_BARRIER, AT_BLOCK_BARRIER, EXITED };

struct Copy {
  void *target;
  const void *source;
  int bytes, valid_bytes, group;
};

using Jump = void *[5];

struct Fiber {
  Jump jump;
  bool started, vote;
  State state;
  uint3 index;
  unsigned barrier; // the warp barrier's mask, or the block barrier's line
  std::vector<Copy> copies;
  int committed_groups;
};

Fiber fibers[MOST_THREADS], *current;
alignas(64) char stacks[MOST_THREADS][STACK_BYTES];
const void *shown_values[MOST_THREADS];
Jump scheduler;
const std::function<void()> *thread_body;
bool reversed;
int votes;

[[noreturn, OPAQUE]] void jump_to(Jump &target) { __builtin_longjmp(target, 1); }

// Unlike swapcontext, this makes no system call.
[[OPAQUE]] void switch_fiber(Jump &from, Jump &to) {
  if (__builtin_setjmp(from) == 0)
    jump_to(to);
}

void wait_in(State state, unsigned barrier) {
  current->state = state;
  current->barrier = barrier;
  switch_fiber(current->jump, scheduler);
}

[[noreturn]] void run_threads_forever() {
  for (;;) {
    (*thread_body)();
    shown_values[current - fibers] = nullptr;
    wait_in(State::EXITED, 0);
  }
}

[[OPAQUE]] void start_current() {
  static ucontext_t context;
  getcontext(&context);
  context.uc_stack = {.ss_sp = stacks[current - fibers], .ss_flags = 0, .ss_size = STACK_BYTES};
  makecontext(&context, run_threads_forever, 0);
  current->started = true;
  if (__builtin_setjmp(scheduler) == 0)
    setcontext(&context);
}

void resume(Fiber &fiber) {
  current = &fiber;
  threadIdx = fiber.index;
  if (fiber.started)
    switch_fiber(scheduler, fiber.jump);
  else
    start_current();
}

size_t in_order(size_t i, size_t count) { return reversed ? count - 1 - i : i; }

uint3 unflatten(size_t flat, dim3 size) {
  return {unsigned(flat % size.x), unsigned(flat / size.x % size.y), unsigned(flat / size.x / size.y)};
}

// Frees the lanes of `mask` if all the live ones wait with that mask.
bool release_lanes(std::span<Fiber> warp, unsigned mask) {
  for (size_t i = 0; i < warp.size(); i++)
    if (mask >> i & 1 && warp[i].state != State::EXITED &&
        (warp[i].state != State::AT_WARP_BARRIER || warp[i].barrier != mask))
      return false;
  for (size_t i = 0; i < warp.size(); i++)
    if (mask >> i & 1 && warp[i].state != State::EXITED)
      warp[i].state = State::READY;
  return true;
}

// Returns when every lane has exited or waits for the block.
void run_warp(std::span<Fiber> warp) {
  for (bool released = true; released;) {
    for (size_t i = 0; i < warp.size(); i++)
      if (Fiber &fiber = warp[in_order(i, warp.size())]; fiber.state == State::READY)
        resume(fiber);
    released = false;
    for (const Fiber &fiber : warp)
      released |= fiber.state == State::AT_WARP_BARRIER && release_lanes(warp, fiber.barrier);
  }
  if (std::ranges::count(warp, State::AT_WARP_BARRIER, &Fiber::state) > 0)
    fault("some lanes of a mask never reach their shuffle or __syncwarp");
}

// False once every thread has exited.
bool release_block(std::span<Fiber> block) {
  const Fiber *first = nullptr;
  votes = 0;
  for (Fiber &fiber : block) {
    if (fiber.state == State::EXITED)
      continue;
    first = first ? first : &fiber;
    if (fiber.barrier != first->barrier)
      fault("threads of one block wait at different calls of __syncthreads");
    votes += fiber.vote;
    fiber.state = State::READY;
  }
  return first != nullptr;
}

void run_block(std::span<Fiber> block) {
  for (Fiber &fiber : block) {
    fiber.state = State::READY;
    fiber.copies.clear();
  }
  const size_t warps = (block.size() + LANES - 1) / LANES;
  do
    for (size_t i = 0; i < warps; i++) {
      const size_t first = in_order(i, warps) * LANES;
      run_warp(block.subspan(first, std::min<size_t>(LANES, block.size() - first)));
    }
  while (release_block(block));
}

void start_block_process(std::span<Fiber> block) {
  const pid_t child = fork();
  if (child < 0)
    fault("no process could be started");
  if (child > 0)
    return;
  prctl(PR_SET_PDEATHSIG, SIGKILL); // or it would spin for ever after a fault in another block
  run_block(block);
  _exit(0);
}

} // namespace

void fault(const char *what) {
  fprintf(stderr, "emulator: in block (%u, %u, %u), %s\n", blockIdx.x, blockIdx.y, blockIdx.z, what);
  abort();
}

void run_grid(dim3 grid, dim3 block, size_t shared_bytes, bool cooperative,
              const std::function<void()> &thread) {
  static std::mt19937 coin; // NOLINT(bugprone-random-generator-seed): a failure must repeat
  reversed = coin() % 2;
  gridDim = grid;
  blockDim = block;
  thread_body = &thread;
  const std::span<Fiber> threads(fibers, size_t{block.x} * block.y * block.z);
  std::ranges::fill(shown_values, nullptr);
  for (size_t i = 0; i < threads.size(); i++)
    threads[i].index = unflatten(i, block);
  __asan_poison_memory_region(dynamic_shared_memory, sizeof dynamic_shared_memory);
  __asan_unpoison_memory_region(dynamic_shared_memory, shared_bytes);
  const size_t blocks = size_t{grid.x} * grid.y * grid.z;
  for (size_t i = 0; i < blocks; i++) {
    blockIdx = unflatten(in_order(i, blocks), grid);
    memset(dynamic_shared_memory, POISON, shared_bytes);
    if (cooperative)
      start_block_process(threads);
    else
      run_block(threads);
  }
  for (size_t i = 0; cooperative && i < blocks; i++)
    if (int status; wait(&status) < 0 || status != 0)
      fault("or another of its cooperative grid, the process failed");
}

int sync_block(bool vote, int line) {
  current->vote = vote;
  wait_in(State::AT_BLOCK_BARRIER, line);
  return votes;
}

int lane() { return static_cast<int>(current - fibers) % LANES; }

void sync_warp(unsigned mask) {
  if (!(mask >> lane() & 1))
    fault("a lane is missing from its own mask");
  wait_in(State::AT_WARP_BARRIER, mask);
}

const void *const *meet_warp(const void *mine, unsigned mask) {
  shown_values[current - fibers] = mine;
  sync_warp(mask);
  return shown_values + (current - fibers - lane());
}

void start_copy(void *target, const void *source, int bytes, int valid_bytes) {
  const uintptr_t addresses = uintptr_t(target) | (valid_bytes > 0 ? uintptr_t(source) : 0);
  if (addresses % bytes != 0 || valid_bytes < 0 || valid_bytes > bytes)
    fault("an asynchronous copy is misaligned, or its count of bytes is out of range");
  memset(target, POISON, bytes);
  current->copies.push_back({target, source, bytes, valid_bytes, current->committed_groups});
}

void commit_copies() { current->committed_groups++; }

void wait_for_copies(int pending_groups) {
  std::erase_if(current->copies, [&](const Copy &copy) {
    if (copy.group >= current->committed_groups - pending_groups)
      return false;
    memset(copy.target, 0, copy.bytes);
    if (copy.valid_bytes > 0)
      memcpy(copy.target, copy.source, copy.valid_bytes);
    return true;
  });
}

} // namespace emulator
