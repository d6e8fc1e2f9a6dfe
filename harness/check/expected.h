/* What one class of inputs needs in one case: its tables, if it has any, and the CPU's reference. Both are
 * made on first use, and copied to the device on first use there. */
#pragma once

#include "harness/check/reference.h"

/* Start from {0}. Each array has a pointer for the device, then one for the host. */
typedef struct expected {
  void *tables[2][2], *cells[2];
} expected;

/* Points `values` at its tables, and *cells at the reference, on the host or on the device. */
gemmlab_status expected_provide(expected *held, bool on_host, gemmlab_stream stream, draw *values,
                                const reference_cell **cells);
void expected_free(expected *held);
