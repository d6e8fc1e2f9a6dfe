#include "bench/cli/grid.h"

#include "harness/base/complain.h"
#include "harness/base/text.h"

#include <stdlib.h>
#include <string.h>

enum { GAP = 2, SHORTEST_NAME = 12, LONGEST_NAME = 36 };

static size_t column_count(const grid *grid) {
  size_t count = 1;
  while (grid->columns[count].heading)
    count++;
  return count;
}

void grid_add_row(grid *grid, const char *const cells[]) {
  for (size_t column = 0; column < column_count(grid); column++) {
    char *copy;
    size_t length;
    FILE *stream = must_have(open_memstream(&copy, &length));
    write_text(stream, TEXT_PLAIN, cells[column]);
    fclose(stream);
    grid->cells = (char **)with_room((void *)grid->cells, grid->cell_count, sizeof *grid->cells);
    grid->cells[grid->cell_count++] = copy;
  }
}

static int larger(int a, int b) { return a > b ? a : b; }

/* A column that is left out gets 0. */
static void choose_widths(const grid *grid, int room, int widths[]) {
  const size_t count = column_count(grid);
  for (size_t i = 0; i < grid->cell_count; i++)
    if (*grid->cells[i])
      widths[i % count] = larger(widths[i % count], larger(text_width(grid->cells[i]),
                                                           text_width(grid->columns[i % count].heading)));
  widths[0] = widths[0] > LONGEST_NAME ? LONGEST_NAME : widths[0];
  for (size_t column = 0; column < count; column++)
    room -= widths[column] ? GAP + widths[column] : 0;
  for (int spare = GRID_MOST_COLUMNS; spare > 0 && room < 0; spare--)
    for (size_t column = 0; column < count; column++)
      if (grid->columns[column].spare == spare && widths[column]) {
        room += GAP + widths[column];
        widths[column] = 0;
      }
  if (room < 0 && widths[0] > SHORTEST_NAME)
    widths[0] = larger(SHORTEST_NAME, widths[0] + room);
}

/* Names of layers differ at their ends, so it is the start that goes. */
static void print_cell(FILE *stream, const char *text, int width, bool is_number) {
  const char *dots = text_width(text) > width ? "..." : "";
  const int room = width - (int)strlen(dots);
  for (int over = text_width(text) - room; over > 0 || (*text & 0xc0) == 0x80; text++)
    over -= (*text & 0xc0) != 0x80;
  const int padding = room - text_width(text);
  fprintf(stream, "%*s%s%s%*s", GAP + (is_number ? padding : 0), "", dots, text, is_number ? 0 : padding, "");
}

void grid_finish(grid *grid, const screen *screen) {
  const size_t count = column_count(grid);
  int widths[GRID_MOST_COLUMNS] = {0};
  choose_widths(grid, screen->width, widths);
  for (size_t i = 0; i < count + grid->cell_count; i++) {
    const grid_column *column = &grid->columns[i % count];
    if (widths[i % count])
      print_cell(screen->stream, i < count ? column->heading : grid->cells[i - count], widths[i % count],
                 column->is_number);
    if (i % count == count - 1)
      fputc('\n', screen->stream);
  }
  for (size_t i = 0; i < grid->cell_count; i++)
    free(grid->cells[i]);
  free((void *)grid->cells);
}
