#include "harness/measure/sampling.h"

#include "harness/base/clock.h"
#include "harness/measure/monitor.h"
#include "harness/measure/worker.h"

#include <math.h>

#define WARM_UP_S 0.01
/* Under steady load the samples span several steps of the card's power control. */
#define SAMPLED_SHARE_OF_LOAD 0.5

static double load_s(const run_state *state) {
  return state->run.kernel->on_host ? 0 : state->measurement->sampling.sustain_s;
}

static double least_s(const run_state *state) {
  return fmax(state->measurement->sampling.min_time_s, SAMPLED_SHARE_OF_LOAD * load_s(state));
}

static timing *timing_of(const run_state *state) { return &state->run.result->timings[state->mode]; }

static bool takes_samples(const run_state *state) {
  return is_running(state) && state->timed && (state->mode == CACHE_WARM || state->timer.method != BY_CLOCK);
}

static bool needs_rehearsal(const run_state *state) {
  return takes_samples(state) && !timer_is_slow(&state->timer);
}

static bool needs_sample(const run_state *state) {
  return takes_samples(state) && !has_enough_samples(&timing_of(state)->us, state->spent_s, least_s(state));
}

static void rehearse(run_state *state) {
  double us;
  succeeded(state, timer_sample(&state->timer, state->mode, &us));
}

static void note_clock(timing *timing, const gemmlab_card *card) {
  const clock_reading clock = monitor_read();
  if (timing->clock_mhz == 0 || (clock.mhz > 0 && clock.mhz < timing->clock_mhz))
    timing->clock_mhz = clock.mhz;
  timing->rated_mhz = (int)lround(1e3 * card->clock_ghz);
  timing->throttled_samples += clock.throttle_bits != 0;
  timing->throttle_bits |= clock.throttle_bits;
}

/* Time that the user asks for goes into longer samples: each is then the mean of several. */
static void take_sample(run_state *state) {
  const double start_s = monotonic_s(), end_s = start_s + least_s(state) / MOST_SAMPLES;
  double total_us = 0, us;
  int parts = 0;
  do {
    worker_suspect(state->number, state->measurement->timeout_s);
    if (!succeeded(state, timer_sample(&state->timer, state->mode, &us)))
      return;
    total_us += us;
    parts++;
  } while (monotonic_s() < end_s);
  state->spent_s += monotonic_s() - start_s;
  timing *timing = timing_of(state);
  state->samples[timing->us.samples] = total_us / parts;
  timing->us = summarise(state->samples, timing->us.samples + 1);
  if (state->timer.method != BY_CLOCK)
    note_clock(timing, &state->measurement->machine->card);
}

/* Runs `step` for each GPU kernel, or each CPU kernel, that needs it. Each round starts with another kernel,
 * so that none is favoured by its place. Returns whether any ran. */
static bool run_round(case_state *all, size_t round, bool on_host, bool (*needs)(const run_state *),
                      void (*step)(run_state *)) {
  bool any = false;
  for (size_t i = 0; i < all->count; i++) {
    run_state *state = &all->states[(round + i) % all->count];
    if (state->run.kernel->on_host == on_host && needs(state)) {
      guard(all, state, step);
      any = true;
    }
  }
  return any && all->end == MEASURED;
}

static void sample_in_turns(case_state *all, cache_mode mode, bool on_host) {
  const double warm_at_s = monotonic_s() + (mode != CACHE_COLD && !on_host ? WARM_UP_S : 0);
  while (run_round(all, 0, on_host, needs_rehearsal, rehearse) && monotonic_s() < warm_at_s)
    ;
  for (size_t round = 0; run_round(all, round, on_host, needs_sample, take_sample); round++)
    ;
}

/* At its power limit a card's clock depends on what the kernel draws, so each kernel has the card to itself.
 */
static void sample_under_load(case_state *all, run_state *state) {
  if (state->run.kernel->on_host)
    return;
  const double steady_at_s = monotonic_s() + load_s(state);
  while (all->end == MEASURED && takes_samples(state) && monotonic_s() < steady_at_s)
    guard(all, state, rehearse);
  while (all->end == MEASURED && needs_sample(state))
    guard(all, state, take_sample);
}

/* No built-in strategy marks lines of L2 as persisting, but a user's kernel may, on the shared operands. */
static bool has_foreign_code(const case_state *all) {
  for (size_t i = 0; i < all->count; i++)
    if (all->states[i].run.kernel->foreign && all->states[i].prepared)
      return true;
  return false;
}

/* Why the copies of the operands do not evict each other from L2, and what is done about it; or NULL. */
static const char *rotation_remark(const run_state *state) {
  const gemmlab_copied_call *copied = &state->copied;
  if (state->mode != CACHE_ROTATING ||
      gemmlab_copies_evict(copied->copies, copied->copy_bytes, state->measurement->machine->card.l2_bytes))
    return NULL;
  if (copied->copies == 1)
    return "the operands are too large to copy, so a sample is one call after a flush of L2";
  if (copied->copies == GEMMLAB_MOST_COPIES)
    return "the operands are too small to evict each other from L2, so a sample is a flush and then one call on each copy";
  return "there is memory for too few copies of the operands, so a sample is a flush of L2 and then one call on each copy";
}

static void record_method(const run_state *state) {
  timing *timing = timing_of(state);
  if (timing->us.samples == 0)
    return;
  timing->copies = state->timer.rotation.copies;
  const char *rotation = rotation_remark(state);
  const int used = snprintf(timing->remark, sizeof timing->remark, "%s", rotation ? rotation : "");
  if (load_s(state) > 0)
    snprintf(timing->remark + used, sizeof timing->remark - (size_t)used, "%stimed after %g s of steady load",
             used ? "; " : "", load_s(state));
}

/* The host's kernels are timed apart, since the card would idle and lose its clock while they run. */
void sample_all(case_state *all, cache_mode mode) {
  for (size_t i = 0; i < all->count; i++) {
    all->states[i].mode = mode;
    all->states[i].spent_s = 0;
    all->states[i].timer.resets_persisting = has_foreign_code(all);
  }
  if (all->measurement->sampling.sustain_s == 0)
    sample_in_turns(all, mode, false);
  else
    for (size_t i = 0; i < all->count; i++)
      sample_under_load(all, &all->states[i]);
  sample_in_turns(all, mode, true);
  for (size_t i = 0; i < all->count; i++)
    record_method(&all->states[i]);
}
