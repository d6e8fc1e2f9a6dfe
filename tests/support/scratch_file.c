#include "tests/support/scratch_file.h"

#include "harness/base/complain.h"
#include "harness/base/temporary_folder.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

static char *folder;

static void remove_folder(void) { temporary_folder_remove(folder); }

const char *scratch_path(const char *name) {
  static char path[PATH_MAX];
  if (!folder) {
    folder = must_have(temporary_folder_create());
    atexit(remove_folder);
  }
  snprintf(path, sizeof path, "%s/%s", folder, name);
  return path;
}

const char *scratch_file(const char *name, const char *text) {
  FILE *file = must_have(fopen(scratch_path(name), "w"));
  fputs(text, file);
  fclose(file);
  return scratch_path(name);
}

const char *scratch_text(const char *name) {
  static char text[1 << 16];
  FILE *file = fopen(scratch_path(name), "r");
  if (!file)
    return "(missing)";
  text[fread(text, 1, sizeof text - 1, file)] = '\0';
  fclose(file);
  return text;
}
