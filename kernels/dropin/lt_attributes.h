/* Reads cuBLASLt's descriptors. Each release adds attributes that change what a product means, so those of
 * the loaded release are found by asking it, and all that gemmlab does not read must still have their
 * defaults. */
#pragma once

#include "dropin/real_cublas.h"

#include <stddef.h>
#include <stdint.h>

enum { ATTRIBUTE_IDS = 256, MOST_ATTRIBUTE_BYTES = 64 };

typedef struct attribute_default {
  int id;
  size_t bytes;
  uint8_t value[MOST_ATTRIBUTE_BYTES];
} attribute_default;

/* Matmul descriptors or matrix layouts, of one release. */
typedef struct descriptor_kind {
  real_function get, create, destroy;
  bool is_layout;
  uint64_t known; /* bit i for each attribute i that the caller reads itself */

  _Atomic bool is_surveyed;
  bool has_defaults;
  int unknown_count;
  attribute_default unknown[ATTRIBUTE_IDS];
} descriptor_kind;

bool read_attribute(descriptor_kind *kind, void *descriptor, int id, void *value, size_t bytes);

/* `also_known` has bits as `known` does, for attributes that only some calls may set. */
bool has_only_known_attributes(descriptor_kind *kind, void *descriptor, uint64_t also_known);
