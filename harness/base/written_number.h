/* A number as a spreadsheet in any country writes it: 1024, 1 024, 1,024.5, 12,5 or 1.5E+03. */
#pragma once

#include <stdbool.h>

typedef struct written_number {
  bool is_number;
  long double value;
  char decimal_mark; /* '.', ',' or 0 */
  bool is_ambiguous; /* as in 1,024 and 1.024, the mark could also stand between thousands */
} written_number;

written_number read_written_number(const char *text);
