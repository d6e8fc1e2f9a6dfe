/* What the library knows of its own strategies, and may not assume of a caller's. */
#pragma once

#include "gemmlab.h"

bool gemmlab_is_built_in(const gemmlab_strategy *strategy);

/* One of those that `best` chooses from. */
static inline bool gemmlab_is_tuned(const gemmlab_strategy *strategy) {
  return strategy->estimate && gemmlab_is_built_in(strategy);
}
