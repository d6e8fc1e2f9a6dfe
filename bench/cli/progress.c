#include "bench/cli/progress.h"

#include <stdio.h>
#include <unistd.h>

enum { BAR_WIDTH = 24 };

void progress_show(size_t index, size_t count, const case_info *info) {
  if (!isatty(STDERR_FILENO)) {
    fprintf(stderr, "[%zu/%zu] %s %s\n", index + 1, count, info->group, info->label);
    return;
  }
  char bar[BAR_WIDTH + 1] = "";
  for (size_t i = 0; i < BAR_WIDTH; i++)
    bar[i] = i < index * BAR_WIDTH / count ? '#' : '.';
  fprintf(stderr, "\r[%s] %zu/%zu %.8s %.30s\033[K", bar, index + 1, count, info->group, info->label);
}

void progress_clear(void) {
  if (isatty(STDERR_FILENO))
    fputs("\r\033[K", stderr);
}
