/* Defines an entry point of cuBLAS.
 *
 * A program asks for a symbol together with the version of the library that it was linked with. Each version
 * that is known gets a function of its own, which passes calls on to that same library. So one process can
 * hold cuBLAS 12 and 13, and a program built for any other never comes here. */
#pragma once

#include "dropin/call.h"
#include "dropin/real_cublas.h"

#define SYMBOL_VERSION(library, major) #library ".so." #major

/* `reading` is an expression that fills call.product and gives the call's fate so far. */
#define ENTRY(library, major, name, parameters, arguments, reading)                                          \
  cublasStatus_t entry_##major##_##name parameters {                                                         \
    static real_function function = {#name, SYMBOL_VERSION(library, major), NULL};                           \
    __typeof__(entry_##major##_##name) *real = REAL(entry_##major##_##name, &function);                      \
    if (!real)                                                                                               \
      return CUBLAS_STATUS_NOT_INITIALIZED;                                                                  \
    if (!is_open_to_us(__builtin_return_address(0)))                                                         \
      return real arguments;                                                                                 \
    call call = {0};                                                                                         \
    return serve(&call, reading) ? call.status : after_cublas(&call, real arguments);                        \
  }                                                                                                          \
  __asm__(".symver entry_" #major "_" #name ", " #name "@" SYMBOL_VERSION(library, major));
