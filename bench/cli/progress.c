#include "bench/cli/progress.h"

#include "bench/cli/screen.h"
#include "harness/base/clock.h"

#include <stdio.h>
#include <unistd.h>

enum { BAR_WIDTH = 24, SECONDS_BETWEEN_LINES = 5 };

static void show_line(size_t index, size_t count, const case_info *info) {
  static double shown_at_s;
  if (index > 0 && monotonic_s() - shown_at_s < SECONDS_BETWEEN_LINES)
    return;
  shown_at_s = monotonic_s();
  fprintf(stderr, "[%zu/%zu] %s %s\n", index + 1, count, info->group, info->label);
}

void progress_show(size_t index, size_t count, const case_info *info) {
  if (!isatty(STDERR_FILENO)) {
    show_line(index, count, info);
    return;
  }
  char bar[BAR_WIDTH + 1] = "", line[128];
  for (size_t i = 0; i < BAR_WIDTH; i++)
    bar[i] = i < index * BAR_WIDTH / count ? '#' : '.';
  snprintf(line, sizeof line, "[%s] %zu/%zu %.8s %.30s", bar, index + 1, count, info->group, info->label);
  const screen screen = screen_open(stderr);
  fprintf(stderr, "\r%.*s\033[K", screen.width - 1, line);
  fclose(screen.stream);
}

void progress_clear(void) {
  if (isatty(STDERR_FILENO))
    fputs("\r\033[K", stderr);
}
