/* How the program reports a failure: a sentence on standard error, and an exit status. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef enum exit_status {
  EXIT_FINE = 0,
  EXIT_FAULT = 1, /* a wrong result, a crash, a time-out or a regression */
  EXIT_USAGE = 2, /* bad usage or input */
  EXIT_ENVIRONMENT = 3,
  EXIT_INCONCLUSIVE = 4,
} exit_status;

/* Prints "gemmlab: " and the sentence on standard error. Returns false, for `return complain(...)`. */
__attribute__((format(printf, 1, 2))) bool complain(const char *format, ...);

/* Complains and exits with EXIT_USAGE. */
__attribute__((format(printf, 1, 2))) _Noreturn void usage_error(const char *format, ...);

/* The last sentence given to complain. */
const char *last_complaint(void);

/* Returns `memory`; if that is NULL, says so and exits. For bookkeeping, not for operands. */
__attribute__((returns_nonnull)) void *must_have(void *memory);

/* `items`, moved if need be, with room for one more after the first `count`. Start with NULL and 0. */
__attribute__((returns_nonnull)) void *with_room(void *items, size_t count, size_t item_size);

/* A new string, as printf would print it. The caller frees it. */
__attribute__((format(printf, 1, 2), returns_nonnull)) char *formatted(const char *format, ...);
