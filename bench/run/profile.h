/* One launch, in this process and with nothing around it, for Nsight Compute or compute-sanitizer. */
#pragma once

#include "bench/run/sweep.h"
#include "harness/base/complain.h"

/* Calls each kernel once on the sweep's first type and shape. The result is not checked. */
exit_status profile_once(const sweep *sweep, const options *options);
