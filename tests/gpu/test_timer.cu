// The timer against kernels that keep their own time, and the flush against a kernel that feels the cache.
#include "harness/measure/stream_control.h"
extern "C" {
#include "harness/measure/timer.h"
}

#include <cuda_runtime.h>

#include <algorithm>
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

__global__ void wait_for(long long clocks, int *calls) {
  const long long start = clock64();
  while (clock64() - start < clocks)
    ;
  ++*calls;
}

struct Wait {
  long long clocks;
  int *calls;
  bool synchronises;
};

gemmlab_status enqueue_wait(const void *context) {
  const Wait &wait = *static_cast<const Wait *>(context);
  wait_for<<<1, 1, 0, cudaStreamPerThread>>>(wait.clocks, wait.calls);
  return gemmlab_cuda_status(wait.synchronises ? cudaDeviceSynchronize() : cudaGetLastError(), "waiting");
}

// A busy card can only add to a time, so only the lower bound is a test.
void times_cover_the_work(const gemmlab_card &card, int *calls) {
  constexpr double WAIT_US = 50, BOOST = 1.3;
  const Wait wait = {static_cast<long long>(WAIT_US * 1e3 * card.clock_ghz * BOOST), calls, false};
  for (const timing_method method : {BY_GRAPH, CALL_BY_CALL}) {
    timer timer;
    const gemmlab_status status = timer_start(&timer, {enqueue_wait, &wait}, method);
    expect(status == GEMMLAB_OK, "the timer starts, with this many calls in a sample", timer.calls);
    for (const cache_mode mode : {CACHE_WARM, CACHE_COLD}) {
      double us = 0;
      timer_sample(&timer, mode, &us);
      expect(us >= WAIT_US, "a sample is no shorter than the kernel", us);
    }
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
  times_cover_the_work(card, calls);
  synchronising_is_noticed(calls);
  flush_evicts_persisting_lines();
  return failures > 0 || cudaDeviceSynchronize() != cudaSuccess;
}
