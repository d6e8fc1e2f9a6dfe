/* cuBLASLt's log. From level 2 on, it has a Trace line for each product, also for most of plain cuBLAS's. */
#pragma once

#include "harness/workload/tally.h"

#define CUBLASLT_MARK "[cublasLt]["

/* Takes the products in a line, which may hold anything else too, and is changed. `is_whole` says that a line
 * break ended it. Returns whether cuBLASLt wrote any of it. */
bool read_cublaslt_line(tally *tally, char *line, bool is_whole);
