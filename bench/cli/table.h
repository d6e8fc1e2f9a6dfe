/* Results for people: each case as it ends, then the notes, then a summary that fits one screen. */
#pragma once

#include "bench/cli/rows.h"
#include "bench/cli/screen.h"
#include "bench/cli/short_text.h"

typedef struct table table;

/* A short run shows every kernel of every case, and so does any run with `details`. */
table *table_create(const screen *screen, const benchmark *benchmark, const machine *machine, unsigned caches,
                    bool details);
void table_add(table *table, const finished_case *done);

/* Prints the notes and the summary, and frees the table. */
void table_finish(table *table);
