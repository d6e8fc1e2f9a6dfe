/* Reads IDX files of unsigned bytes, MNIST's format, plain or gzipped. Failures are reported through
 * complain, with the file, what was expected and what was found. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define IDX_MAX_ITEMS (1 << 24)
#define IDX_MAX_ITEM_BYTES (1 << 20)
#define IDX_MAX_BYTES ((int64_t)1 << 31)

typedef enum idx_content {
  IDX_LABELS, /* one dimension */
  IDX_IMAGES, /* two to four; all but the first make up an item */
} idx_content;

typedef struct idx_array {
  int count, item_bytes; /* each at least 1 */
  uint8_t *bytes;        /* the caller frees it */
} idx_array;

/* On failure nothing is left to free. Memory grows with the data that is really there, whatever the header
 * claims. */
bool idx_read(const char *path, idx_content content, idx_array *array);
