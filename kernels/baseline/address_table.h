/* The addresses of the runs' A, then of their B, then of their C, for cuBLAS's grouped call. In a graph, a
 * kernel writes them far sooner than a copy from the host would. */
#pragma once

#include "gemmlab.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Adds the operands to the `offsets`, which are on the device too. */
gemmlab_status gemmlab_fill_address_table(uintptr_t *table, const uintptr_t *offsets, int runs,
                                          const gemmlab_operands *operands, const gemmlab_card *card,
                                          gemmlab_stream stream);

#ifdef __cplusplus
}
#endif
