// The timer against kernels that keep their own time, and the flush against a kernel that feels the cache.
#include "baseline/rotation.h"
#include "harness/measure/stream_control.h"
extern "C" {
#include "harness/measure/timer.h"
}

#include <cuda/std/chrono>
#include <cuda_runtime.h>

#include <algorithm>
#include <cmath>
#include <cstdio>

namespace {

constexpr int SKIPPED = 77, SAMPLES = 7;
constexpr int LINES = 2048, WORDS_A_LINE = 64;
constexpr size_t CHASED_BYTES = sizeof(int) * LINES * WORDS_A_LINE;

int failures;

void expect(bool holds, const char *what, double found) {
  printf("%s: %s (%g)\n", holds ? "ok" : "FAILED", what, found);
  failures += !holds;
}

__device__ long long now_ns() {
  return cuda::std::chrono::nanoseconds(cuda::std::chrono::system_clock::now().time_since_epoch()).count();
}

// By the card's timer, which a throttled clock does not slow.
__global__ void wait_for(long long ns, int *calls) {
  const long long start = now_ns();
  while (now_ns() - start < ns)
    ;
  ++*calls;
}

struct Wait {
  long long ns;
  int *calls;
  bool synchronises;
};

gemmlab_status enqueue_wait(const void *context) {
  const Wait &wait = *static_cast<const Wait *>(context);
  wait_for<<<1, 1, 0, cudaStreamPerThread>>>(wait.ns, wait.calls);
  return gemmlab_cuda_status(wait.synchronises ? cudaDeviceSynchronize() : cudaGetLastError(), "waiting");
}

gemmlab_status enqueue_wait_on_copy(const void *context, int) { return enqueue_wait(context); }

// A busy card can only add to a time, so the least of several samples is the one to bound.
void expect_time(const timer &timer, cache_mode mode, double wait_us) {
  constexpr double TICK_US = 2; // of the card's timer, at its coarsest
  const double launch_us = timer.method == CALL_BY_CALL ? 60 : mode == CACHE_COLD ? 20 : 8;
  double least_us = INFINITY;
  for (int i = 0; i < SAMPLES; i++) {
    double us = 0;
    timer_sample(&timer, mode, &us);
    least_us = std::min(least_us, us);
  }
  expect(least_us >= wait_us - TICK_US, "a sample is no shorter than the kernel", least_us);
  expect(least_us <= wait_us + launch_us, "a sample is no longer than the kernel and its launch", least_us);
}

void times_match_the_work(int *calls) {
  constexpr double WAIT_US = 100;
  const Wait wait = {static_cast<long long>(WAIT_US * 1e3), calls, false};
  for (const timing_method method : {BY_GRAPH, CALL_BY_CALL}) {
    timer timer;
    for (const double copy_bytes : {1.0, 1e9}) { // with a flush before each sample, and without
      timer_start_rotating(&timer, {enqueue_wait, &wait}, {enqueue_wait_on_copy, &wait, 3, copy_bytes},
                           method);
      expect_time(timer, CACHE_ROTATING, WAIT_US);
      timer_stop(&timer);
    }
    const gemmlab_status status = timer_start(&timer, {enqueue_wait, &wait}, method);
    expect(status == GEMMLAB_OK, "the timer starts, with this many calls in a sample", timer.calls);
    for (const cache_mode mode : {CACHE_WARM, CACHE_COLD})
      expect_time(timer, mode, WAIT_US);
    cudaMemset(calls, 0, sizeof *calls);
    timer_replay(&timer, false);
    int made = 0;
    cudaMemcpy(&made, calls, sizeof made, cudaMemcpyDeviceToHost);
    expect(made == timer.calls, "a sample makes as many calls as it is divided by", made);
    timer_stop(&timer);
  }
}

void synchronising_is_noticed(int *calls) {
  for (const bool synchronises : {false, true}) {
    const Wait wait = {1, calls, synchronises};
    bool noticed = !synchronises;
    call_synchronises({enqueue_wait, &wait}, &noticed);
    expect(noticed == synchronises, "a call that synchronises is told from one that does not", noticed);
  }
}

// Each load waits for the one before.
__global__ void chase(const int *zeros, float *clocks) {
  int next = 0;
  for (int line = 0; line < LINES; line++) {
    const long long start = clock64();
    next = __ldcg(zeros + line * 37 % LINES * WORDS_A_LINE + next);
    clocks[line] = static_cast<float>(next); // needs the load to have ended
    clocks[line] += static_cast<float>(clock64() - start);
  }
}

// Of the quickest twentieth, so that a few surviving lines show.
double low_latency(const int *zeros, float *clocks) {
  chase<<<1, 1, 0, cudaStreamPerThread>>>(zeros, clocks);
  static float seen[LINES];
  cudaMemcpy(seen, clocks, sizeof seen, cudaMemcpyDeviceToHost);
  std::nth_element(seen, seen + LINES / 20, seen + LINES);
  return seen[LINES / 20];
}

struct Chase {
  char *copies;
  size_t stride;
  float *clocks;
};

__global__ void read_all(const int *zeros, size_t count, float *never) {
  for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += size_t{gridDim.x} * blockDim.x)
    if (zeros[i] != 0)
      *never = 0;
}

// Feels the start of a copy, and then reads all of it, as a product would.
gemmlab_status enqueue_chase(const void *context, int copy) {
  const Chase &on = *static_cast<const Chase *>(context);
  const int *zeros = reinterpret_cast<const int *>(on.copies + copy * on.stride);
  chase<<<1, 1, 0, cudaStreamPerThread>>>(zeros, on.clocks);
  read_all<<<512, 256, 0, cudaStreamPerThread>>>(zeros, on.stride / sizeof(int), on.clocks);
  return gemmlab_cuda_status(cudaGetLastError(), "chasing");
}

void rotation_evicts(const gemmlab_card &card) {
  Chase on = {.stride = std::max(CHASED_BYTES, card.l2_bytes / 8 / 256 * 256)};
  const int copies = gemmlab_copies_wanted(static_cast<double>(on.stride), card.l2_bytes);
  cudaMalloc(&on.copies, copies * on.stride);
  cudaMalloc(&on.clocks, LINES * sizeof *on.clocks);
  cudaMemset(on.copies, 0, copies * on.stride);
  double latency[2];
  for (const bool rotates : {false, true}) {
    for (int call = 0; call < (rotates ? copies : 1); call++)
      enqueue_chase(&on, call);
    latency[rotates] = low_latency(reinterpret_cast<const int *>(on.copies), on.clocks);
  }
  expect(latency[1] > 1.3 * latency[0], "after a lap of the copies, loads go to memory",
         latency[1] / latency[0]);
  cudaFree(on.copies);
}

void mark_as_persisting(int *zeros) {
  cudaStreamAttrValue window = {};
  window.accessPolicyWindow = {zeros, CHASED_BYTES, 1, cudaAccessPropertyPersisting,
                               cudaAccessPropertyNormal};
  cudaDeviceSetLimit(cudaLimitPersistingL2CacheSize, 4 * CHASED_BYTES);
  cudaStreamSetAttribute(cudaStreamPerThread, cudaStreamAttributeAccessPolicyWindow, &window);
  cudaGetLastError(); // before sm_80 there is no such thing
}

void flush_evicts_persisting_lines() {
  int *zeros;
  float *clocks;
  cudaMalloc(&zeros, CHASED_BYTES);
  cudaMalloc(&clocks, LINES * sizeof *clocks);
  cudaMemset(zeros, 0, CHASED_BYTES);
  mark_as_persisting(zeros);
  double warm = 1e9, cold = 1e9;
  for (int i = 0; i < SAMPLES; i++) {
    warm = std::min(warm, low_latency(zeros, clocks));
    flush_l2(true, cudaStreamPerThread);
    cold = std::min(cold, low_latency(zeros, clocks));
  }
  expect(cold > 1.3 * warm, "after a flush, loads go to memory", cold / warm);
}

} // namespace

int main() {
  gemmlab_card card;
  int *calls;
  if (gemmlab_current_card(&card) != GEMMLAB_OK || cudaMalloc(&calls, sizeof *calls) != cudaSuccess)
    return SKIPPED;
  cudaMemset(calls, 0, sizeof *calls);
  times_match_the_work(calls);
  synchronising_is_noticed(calls);
  rotation_evicts(card);
  flush_evicts_persisting_lines();
  return failures > 0 || cudaDeviceSynchronize() != cudaSuccess;
}
