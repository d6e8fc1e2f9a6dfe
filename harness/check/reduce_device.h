/* Writes and checks a periodic input on the GPU, in 32-bit words. Every pointer is the device's. */
#pragma once

#include "gemmlab.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct periodic_words {
  uint32_t *words, *period;
  int64_t count, period_count;
} periodic_words;

/* Both only enqueue. */
gemmlab_status repeat_on_device(periodic_words input);

/* Sets *changed to 1 if any word differs from the period's, and otherwise leaves it. */
gemmlab_status compare_on_device(periodic_words input, uint32_t *changed);

#ifdef __cplusplus
}
#endif
