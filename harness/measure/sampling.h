/* In which order the kernels of a case take their samples, and for how long. */
#pragma once

#include "harness/measure/case_state.h"

/* Fills each kernel's timing for the mode. Their timers have been started. */
void sample_all(case_state *all, cache_mode mode);
