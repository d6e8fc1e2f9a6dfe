#include "harness/base/home.h"

#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

const char *gemmlab_home(void) {
  static char program[PATH_MAX];
  static const char *home;
  if (!home) {
    char *folder = dirname(realpath("/proc/self/exe", program));
    const char *last_part = strrchr(folder, '/');
    home = last_part && strcmp(last_part, "/bin") == 0 ? dirname(folder) : folder;
  }
  return home;
}
