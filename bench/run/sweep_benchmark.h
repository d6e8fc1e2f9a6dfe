/* A sweep as the harness takes it. */
#pragma once

#include "bench/run/sweep.h"

/* The sweep must outlive the benchmark. */
benchmark sweep_benchmark(const sweep *sweep);
