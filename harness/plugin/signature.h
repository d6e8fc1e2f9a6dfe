/* Matches a function's parameters with the parts of a matrix product, by their types. */
#pragma once

#include "gemmlab.h"

#include <stdio.h>

typedef enum role {
  ROLE_M,
  ROLE_N,
  ROLE_K,
  ROLE_LDA,
  ROLE_LDB,
  ROLE_LDC,
  ROLE_A,
  ROLE_B,
  ROLE_C,
  ROLE_SCALE_A,
  ROLE_SCALE_B,
  ROLE_ALPHA,
  ROLE_BETA,
  ROLE_STREAM,
  ROLE_COUNT
} role;

typedef struct parameter {
  char type[96];
  role role;
  int integer_bits;       /* of a size: those that hold its value */
  gemmlab_type real_type; /* of alpha or beta */
} parameter;

typedef struct signature {
  parameter parameters[ROLE_COUNT];
  int count;
  bool takes_strides, takes_beta, takes_scales, takes_stream;
  unsigned types;   /* GEMMLAB_TYPE_BIT of each type that its pointers can hold */
  unsigned c_types; /* likewise, of C alone */
} signature;

/* `function_type` is as the demangler writes it: "void (int, float const*)". If it does not fit,
 * gemmlab_last_error says what was found and what would do. */
gemmlab_status signature_read(signature *read, const char *function_type);

/* "(int m, int n, int k, float const* A, ...)" */
void signature_print(FILE *stream, const signature *read);
