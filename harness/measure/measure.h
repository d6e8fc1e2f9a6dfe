/* One case from start to end, in the worker: verify every kernel, time them in turns, check them again. */
#pragma once

#include "harness/measure/measurement.h"

measurement_end measure_case(const measurement *measurement);
