/* The cuBLAS that the program loaded. None is ever loaded from here. */
#pragma once

#include <stdbool.h>

/* A function of it, found at its first use. */
typedef struct real_function {
  const char *name;
  const char *version; /* of the symbol, such as "libcublasLt.so.12" */
  void *_Atomic address;
} real_function;

/* NULL if no library in the process has it. */
void *real_address(real_function *function);

/* As a pointer to the function that cuBLAS's header declares as `name`. */
#define REAL(name, function) ((__typeof__(name) *)real_address(function))

/* Whether this code belongs to cuBLAS, which calls its own entry points for other work than products. */
bool is_in_cublas(const void *code);
