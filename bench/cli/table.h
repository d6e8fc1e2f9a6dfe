/* Results for people: a block for each case as it ends, then the notes, then the winners. */
#pragma once

#include "bench/cli/rows.h"

#include <stdio.h>

typedef struct table table;

table *table_create(FILE *stream, const benchmark *benchmark, const machine *machine, unsigned caches);
void table_add(table *table, const finished_case *done);

/* Prints the notes and the winners, and frees the table. */
void table_finish(table *table);

typedef struct short_text {
  char text[24];
} short_text;

/* "1.23 us", "45.6 ms" */
short_text time_text(double us);

/* "3.52x", "0.012x" */
short_text ratio_text(double ratio);
