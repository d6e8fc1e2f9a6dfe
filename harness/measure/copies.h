/* Copies of a case's operands in device memory, for the `rotating` mode. Each holds the whole of every
 * operand's buffer, guard bands included. All work goes on cudaStreamPerThread. */
#pragma once

#include "baseline/rotation.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { COPIED_BUFFERS = 7 };

typedef struct device_buffer {
  void *memory;
  size_t bytes; /* 0 for an operand that the problem does not use */
} device_buffer;

/* Start from {0}. */
typedef struct operand_copies {
  device_buffer originals[COPIED_BUFFERS];
  size_t offsets[COPIED_BUFFERS], stride; /* of each buffer in a copy; from one copy to the next */
  char *memory;
  int count; /* 0 if the card has no room for two */
} operand_copies;

/* Makes `wanted` copies, or as many as there is room for, and fills them. */
gemmlab_status copies_create(operand_copies *copies, const device_buffer originals[COPIED_BUFFERS],
                             int wanted);
void copies_destroy(operand_copies *copies);

/* `operands`, which point into the originals, moved to one copy. */
gemmlab_operands copies_operands(const operand_copies *copies, const gemmlab_operands *operands, int copy);

/* Writes the originals to every copy. */
gemmlab_status copies_fill(const operand_copies *copies);

/* Overwrites the originals with NaN, so that a kernel which still uses their addresses goes wrong. */
gemmlab_status copies_spoil_originals(const operand_copies *copies);

/* Writes one copy back to the originals. */
gemmlab_status copies_fetch(const operand_copies *copies, int copy);

/* Says of each of the first `count` copies whether any bit of it differs from copy 0. Waits for the stream.
 */
gemmlab_status copies_compare(const operand_copies *copies, int count, bool differs[GEMMLAB_MOST_COPIES]);

#ifdef __cplusplus
}
#endif
