#include "baseline/search.h"

#include "baseline/rotation.h"
#include "common/arithmetic.h"
#include "common/problem.h"

#include <math.h>
#include <stdlib.h>

enum { ALIGNMENT = 256, NOISE_WORDS = 16381, ROTATING_LEAST_CALLS = 4, MOST_FINALISTS = 12, MOST_ROUNDS = 4 };
/* A sample this long needs no lead-in, and fewer repeats. */
#define LONG_SAMPLE_US 2000.0
/* The clock of a card at its power limit can move by so much while the candidates are first timed. */
#define FINAL_MARGIN 1.25
#define SHARE_OF_FREE_MEMORY 0.9

typedef struct finalist {
  int candidate;
  cudaGraphExec_t graph;
  double us;
} finalist;

/* One allocation: the copies of the operands, the workspace, and the zeros that flush L2. */
typedef struct trial {
  const gemmlab_search *search;
  gemmlab_card card;
  cudaStream_t stream;
  char *memory;
  size_t b_at, c_at, bias_at, scale_a_at, scale_b_at, copy_bytes, workspace_at, zeros_at, bytes;
  int copies, candidate;
  gemmlab_rotation sample; /* the same for all candidates; of no calls until it is known */
  bool is_long;
  finalist finalists[MOST_FINALISTS + 1]; /* the fastest first */
  int finalist_count;
} trial;

static size_t aligned(size_t bytes) { return (size_t)round_up((int64_t)bytes, ALIGNMENT); }

/* Leaves `copies` below 1 if there is no room. */
static void lay_out(trial *trial, size_t free_bytes) {
  const gemmlab_search *search = trial->search;
  const gemmlab_problem *p = search->problem;
  trial->b_at = aligned((size_t)gemmlab_a_extent(p) * gemmlab_type_size(p->type));
  trial->c_at = trial->b_at + aligned((size_t)gemmlab_b_extent(p) * gemmlab_type_size(p->type));
  trial->bias_at = trial->c_at + aligned((size_t)gemmlab_c_extent(p) * gemmlab_c_size(p));
  size_t scales_a, scales_b;
  gemmlab_scale_counts(p, &scales_a, &scales_b);
  trial->scale_a_at = trial->bias_at + (p->bias ? aligned((size_t)p->n * gemmlab_c_size(p)) : 0);
  trial->scale_b_at = trial->scale_a_at + aligned(scales_a * sizeof(float));
  trial->copy_bytes = trial->scale_b_at + aligned(scales_b * sizeof(float));
  const size_t zeros_bytes = search->rotating ? GEMMLAB_TRAFFIC_OVER_L2 * trial->card.l2_bytes : 0;
  const double room =
      SHARE_OF_FREE_MEMORY * (double)free_bytes - (double)(search->workspace_bytes + zeros_bytes);
  const int wanted =
      search->rotating ? gemmlab_copies_wanted((double)trial->copy_bytes, trial->card.l2_bytes) : 1;
  trial->copies = (int)fmax(0, fmin(wanted, room / (double)trial->copy_bytes));
  trial->workspace_at = (size_t)trial->copies * trial->copy_bytes;
  trial->zeros_at = trial->workspace_at + aligned(search->workspace_bytes);
  trial->bytes = trial->zeros_at + zeros_bytes;
}

/* Random bits, since a card runs faster on zeros. Every 16 bits have an exponent that makes them, and any
 * wider float that they begin, a value of modest size. With `of_bytes`, each byte varies, and none is e4m3's
 * NaN. */
static gemmlab_status fill_with_noise(char *device, size_t bytes, bool of_bytes, cudaStream_t stream) {
  const uint32_t varied = of_bytes ? 0x87BF87BFU : 0x80FF80FFU, set = of_bytes ? 0x38003800U : 0x3F003F00U;
  uint32_t words[NOISE_WORDS], state = 1;
  for (int i = 0; i < NOISE_WORDS; i++) {
    state = state * 1664525U + 1013904223U;
    words[i] = ((state ^ state >> 16) & varied) | set;
  }
  size_t filled = bytes < sizeof words ? bytes : sizeof words;
  GEMMLAB_TRY_CUDA(cudaMemcpyAsync(device, words, filled, cudaMemcpyHostToDevice, stream));
  for (; filled < bytes; filled *= 2)
    GEMMLAB_TRY_CUDA(cudaMemcpyAsync(device + filled, device,
                                     filled < bytes - filled ? filled : bytes - filled,
                                     cudaMemcpyDeviceToDevice, stream));
  return gemmlab_cuda_status(cudaStreamSynchronize(stream), "filling trial operands");
}

static gemmlab_status enqueue_on_copy(const void *context, int copy) {
  const trial *trial = context;
  char *start = trial->memory + (size_t)copy * trial->copy_bytes;
  const bool scaled = trial->copy_bytes > trial->scale_a_at;
  const gemmlab_operands operands = {.a = start,
                                     .b = start + trial->b_at,
                                     .c = start + trial->c_at,
                                     .bias = trial->search->problem->bias ? start + trial->bias_at : NULL,
                                     .scale_a = scaled ? (const float *)(start + trial->scale_a_at) : NULL,
                                     .scale_b = scaled ? (const float *)(start + trial->scale_b_at) : NULL};
  return trial->search->enqueue(trial->search->context, trial->candidate, &operands,
                                trial->memory + trial->workspace_at, trial->stream);
}

static gemmlab_status enqueue_on_first(const void *context) { return enqueue_on_copy(context, 0); }

static gemmlab_copied_call call_of(const trial *trial) {
  return (gemmlab_copied_call){enqueue_on_copy, trial, trial->copies, (double)trial->copy_bytes};
}

static gemmlab_status size_sample(trial *trial) {
  double call_us;
  GEMMLAB_TRY(gemmlab_quick_us((gemmlab_call){enqueue_on_first, trial}, trial->stream, &call_us));
  const gemmlab_copied_call call = call_of(trial);
  const int least_calls = call_us * ROTATING_LEAST_CALLS < LONG_SAMPLE_US ? ROTATING_LEAST_CALLS : 1;
  trial->sample = trial->search->rotating
                      ? gemmlab_rotation_of(&call, trial->card.l2_bytes, call_us, least_calls)
                      : (gemmlab_rotation){.calls = gemmlab_quick_calls(call_us), .copies = 1};
  trial->is_long = trial->sample.calls * call_us >= LONG_SAMPLE_US;
  return GEMMLAB_OK;
}

static gemmlab_status sample_us(const trial *trial, cudaGraphExec_t graph, double *us) {
  const bool flushes = trial->sample.needs_flush;
  if (flushes && !trial->is_long)
    GEMMLAB_TRY_CUDA(cudaGraphLaunch(graph, trial->stream));
  if (flushes)
    GEMMLAB_TRY(gemmlab_sweep_l2(trial->memory + trial->zeros_at, &trial->card, trial->stream));
  GEMMLAB_TRY(gemmlab_replay_us(graph, !flushes && !trial->is_long, trial->stream, us));
  *us /= trial->sample.calls;
  return GEMMLAB_OK;
}

static gemmlab_status time_once(trial *trial, finalist *entrant) {
  trial->candidate = entrant->candidate;
  GEMMLAB_TRY(enqueue_on_first(trial)); /* loads the kernel, which a capture may not */
  if (trial->sample.calls == 0)
    GEMMLAB_TRY(size_sample(trial));
  const gemmlab_copied_call call = call_of(trial);
  GEMMLAB_TRY(gemmlab_capture_rotation(&call, trial->sample, trial->stream, &entrant->graph));
  for (int i = 0; i < (trial->is_long ? 1 : 2); i++) {
    double us;
    GEMMLAB_TRY(sample_us(trial, entrant->graph, &us));
    entrant->us = fmin(entrant->us, us);
  }
  return GEMMLAB_OK;
}

static void dismiss(const trial *trial, finalist entrant) {
  if (entrant.graph)
    cudaGraphExecDestroy(entrant.graph);
  if (trial->search->release)
    trial->search->release(trial->search->context, entrant.candidate);
}

static void enter(trial *trial, finalist entrant) {
  finalist *all = trial->finalists;
  int at = trial->finalist_count++;
  for (; at > 0 && all[at - 1].us > entrant.us; at--)
    all[at] = all[at - 1];
  all[at] = entrant;
  while (trial->finalist_count > MOST_FINALISTS ||
         all[trial->finalist_count - 1].us > FINAL_MARGIN * all[0].us)
    dismiss(trial, all[--trial->finalist_count]);
}

static int ascending(const void *left, const void *right) {
  const double a = *(const double *)left, b = *(const double *)right;
  return (a > b) - (a < b);
}

/* The finalists take turns, forward and back, so that a drift of the clock meets them alike. */
static gemmlab_status time_in_turns(trial *trial) {
  const int rounds = trial->is_long ? MOST_ROUNDS / 2 : MOST_ROUNDS, count = trial->finalist_count;
  double us[MOST_FINALISTS][MOST_ROUNDS];
  for (int round = 0; round < rounds; round++)
    for (int turn = 0; turn < count; turn++) {
      const int i = round % 2 ? count - 1 - turn : turn;
      GEMMLAB_TRY(sample_us(trial, trial->finalists[i].graph, &us[i][round]));
    }
  for (int i = 0; i < count; i++) {
    qsort(us[i], (size_t)rounds, sizeof(double), ascending);
    trial->finalists[i].us = (us[i][rounds / 2 - 1] + us[i][rounds / 2]) / 2;
  }
  return GEMMLAB_OK;
}

static gemmlab_status time_candidates(trial *trial, int *fastest) {
  const gemmlab_search *search = trial->search;
  if (search->rotating)
    GEMMLAB_TRY_CUDA(
        cudaMemsetAsync(trial->memory + trial->zeros_at, 0, trial->bytes - trial->zeros_at, trial->stream));
  GEMMLAB_TRY(fill_with_noise(trial->memory, trial->workspace_at, gemmlab_is_8_bit(search->problem->type),
                              trial->stream));
  for (int candidate = 0; candidate < search->candidates; candidate++) {
    if (search->prepare && !search->prepare(search->context, candidate))
      continue;
    finalist entrant = {.candidate = candidate, .us = INFINITY};
    if (time_once(trial, &entrant) != GEMMLAB_OK) {
      dismiss(trial, entrant);
      continue;
    }
    if (search->timed)
      search->timed(search->context, candidate, entrant.us, false);
    enter(trial, entrant);
  }
  const gemmlab_status status = trial->finalist_count > 1 ? time_in_turns(trial) : GEMMLAB_OK;
  double fastest_us = INFINITY;
  for (const finalist *at = trial->finalists; at < trial->finalists + trial->finalist_count; at++) {
    if (search->timed)
      search->timed(search->context, at->candidate, at->us, true);
    if (at->us < fastest_us) {
      *fastest = at->candidate;
      fastest_us = at->us;
    }
    dismiss(trial, *at);
  }
  return status;
}

/* Using a second stream slows every later launch of the process, so one is made only if the caller is
 * capturing this thread's. */
static gemmlab_status time_on_free_stream(trial *trial, int *fastest) {
  enum cudaStreamCaptureStatus capture;
  trial->stream = cudaStreamPerThread;
  GEMMLAB_TRY_CUDA(cudaStreamIsCapturing(trial->stream, &capture));
  if (capture == cudaStreamCaptureStatusNone)
    return time_candidates(trial, fastest);
  GEMMLAB_TRY_CUDA(cudaStreamCreateWithFlags(&trial->stream, cudaStreamNonBlocking));
  const gemmlab_status status = time_candidates(trial, fastest);
  cudaStreamDestroy(trial->stream);
  return status;
}

gemmlab_status gemmlab_find_fastest(const gemmlab_search *search, int *fastest) {
  *fastest = 0;
  trial trial = {.search = search};
  size_t free_bytes, total_bytes;
  GEMMLAB_TRY(gemmlab_current_card(&trial.card));
  /* Asking first, since a failed allocation would replace an error that the caller has pending. */
  GEMMLAB_TRY_CUDA(cudaMemGetInfo(&free_bytes, &total_bytes));
  lay_out(&trial, free_bytes);
  if (trial.copies == 0 || gemmlab_cuda_status(cudaMalloc((void **)&trial.memory, trial.bytes),
                                               "allocating trial operands") != GEMMLAB_OK)
    return GEMMLAB_OK;
  const gemmlab_status status = time_on_free_stream(&trial, fastest);
  cudaFree(trial.memory);
  return status;
}
