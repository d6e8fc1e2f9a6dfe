/* The files of PyTorch's TunableOp, of results and of untuned products. They do not count calls. */
#pragma once

#include "harness/workload/tally.h"

#define TUNABLEOP_MARK "TunableOp_"

/* Takes the products in a line. `is_whole` says that a line break ended it. Returns whether it has any. */
bool read_tunableop_line(tally *tally, char *line, bool is_whole);
