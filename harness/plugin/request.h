/* What the user says about a kernel file. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* How the kernel's operands lie. */
typedef struct operand_layout {
  const char *name; /* as --layout takes it; NULL if none was given */
  bool trans_a, trans_b, column_major;
} operand_layout;

/* Each text is NULL unless it was given. The last three are C expressions in m, n and k. */
typedef struct entry_request {
  const char *name, *grid, *block, *shared_bytes;
  operand_layout layout;
} entry_request;

static inline bool entry_has_launch(const entry_request *entry) {
  return entry->grid || entry->block || entry->shared_bytes;
}

typedef struct plugin_request {
  const char *path;
  int arch; /* compute capability times ten */
  char *const *flags;
  size_t flag_count;
  int64_t multiples[3]; /* one that is not 0 replaces the file's own */
  entry_request entry;
  unsigned types;       /* that the user named; they settle what an entry's pointers leave open */
  const char *row_name; /* NULL for the file's */
  bool timeout_is_named;
} plugin_request;
