// The emulator has no caches, and runs each kernel to its end before the next, so a call's conditions are
// moot.
#include "harness/check/conditions.h"

const bool calls_can_overlap = false;

gemmlab_status conditions_begin(const test_data *, unsigned, gemmlab_stream) { return GEMMLAB_OK; }

void conditions_end() {}
