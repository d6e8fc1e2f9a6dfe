/* What a strategy works out once, in `plan`, and reads in every `run`: its schedule, its grid, its kernel. */
#pragma once

#include "common/status.h"

#include <stdlib.h>
#include <string.h>

/* Leaves a copy in job->state. The descriptor's `release` is then gemmlab_free_kept. */
static inline gemmlab_status gemmlab_keep(gemmlab_job *job, const void *value, size_t bytes) {
  job->state = malloc(bytes);
  if (!job->state)
    return gemmlab_fail(GEMMLAB_OUT_OF_MEMORY, "no host memory for a plan");
  memcpy(job->state, value, bytes);
  return GEMMLAB_OK;
}

static inline void gemmlab_free_kept(gemmlab_job *job) { free(job->state); }

#ifdef __cplusplus
template <class T> gemmlab_status keep(gemmlab_job *job, const T &value) {
  return gemmlab_keep(job, &value, sizeof value);
}

template <class T> const T &kept(const gemmlab_job &job) { return *static_cast<const T *>(job.state); }
#endif
