/* A table of text that fits itself to the screen. */
#pragma once

#include "bench/cli/screen.h"

#include <stdbool.h>

enum { GRID_MOST_COLUMNS = 10 };

typedef struct grid_column {
  const char *heading;
  bool is_number;
  int spare; /* on a narrow screen, the highest goes first; with 0 it stays */
} grid_column;

/* Start with the columns, which end at the first that has no heading. */
typedef struct grid {
  grid_column columns[GRID_MOST_COLUMNS + 1];
  char **cells;
  size_t cell_count;
} grid;

/* Copies one cell for each column. */
void grid_add_row(grid *grid, const char *const cells[]);

/* Leaves out empty columns, then spare ones, and then shortens the first. Frees the cells. */
void grid_finish(grid *grid, const screen *screen);
