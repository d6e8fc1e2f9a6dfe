/* What became of one kernel in one case. Plain data, since it crosses from the worker to its parent. */
#pragma once

#include "harness/measure/stats.h"

#include <stdbool.h>

typedef enum cache_mode { CACHE_WARM, CACHE_COLD, CACHE_ROTATING, CACHE_MODE_COUNT } cache_mode;

#define CACHE_BIT(mode) (1U << (mode))

typedef enum row_status { ROW_OK, ROW_SKIPPED, ROW_WRONG, ROW_CRASHED, ROW_TIMEOUT } row_status;

enum { NOTE_BYTES = 1024 };
#define LACKS_TYPE "it has no kernel for this type"

typedef struct timing {
  summary us; /* microseconds a call; no samples if this mode was not timed */
  int throttled_samples;
  int clock_mhz;          /* the lowest SM clock seen; 0 if unknown */
  unsigned throttle_bits; /* NVML's reasons */
  int rated_mhz;          /* the SM clock that the card reports as its own */
  int copies;             /* of the operands, that a rotating sample went through */
  char remark[256];       /* for the row's note: where the method was not the mode's usual one */
} timing;

/* What a benchmark measures besides the time; 0 where it does not. */
typedef struct metrics {
  double bits, launch_us[CACHE_MODE_COUNT]; /* run */
  int sum_bits;                             /* run, in e4m3 */
  double estimate_us, fallback_share;       /* run; NAN where the kernel has none */
  double score, score_limit, cublas_score;  /* check; the last two for a kernel held to the strict limit */
  double peak_gbps;                         /* reduce */
  double phase_us[4];                       /* step */
} metrics;

typedef struct result {
  row_status status;
  char note[NOTE_BYTES];
  char arithmetic[32];
  char choice[64]; /* the kernel that did the work */
  double error;    /* relative, in the Frobenius norm; NAN if unknown */
  metrics metrics;
  timing timings[CACHE_MODE_COUNT];
} result;

const char *cache_mode_name(cache_mode mode);
const char *row_status_name(row_status status);

/* The modes in `caches`, as --cache takes them: "warm,cold". The caller frees it. */
char *cache_modes_text(unsigned caches);

/* Whether a throttled clock is so low that times say nothing about the kernel. Large products take a healthy
 * card down to about two thirds of its rated clock. */
static inline bool clock_is_too_low(int clock_mhz, int rated_mhz) {
  return clock_mhz > 0 && 2 * clock_mhz < rated_mhz;
}

static inline bool timing_is_disturbed(const timing *timing) {
  return timing->throttled_samples > 0 && clock_is_too_low(timing->clock_mhz, timing->rated_mhz);
}

/* Gives the result a status other than ok, with the reason as its note. Returns false. */
__attribute__((format(printf, 3, 4))) bool result_fail(result *result, row_status status, const char *format,
                                                       ...);

/* Adds a remark to the note, unless it is there already. */
__attribute__((format(printf, 2, 3))) void result_remark(result *result, const char *format, ...);

/* Wrong, crashed or timed out. */
static inline bool result_is_fault(const result *result) { return result->status > ROW_SKIPPED; }

static inline bool result_has_time(const result *result, cache_mode mode) {
  return result->status == ROW_OK && result->timings[mode].us.samples > 0;
}
