#include "tests/support/scratch_file.h"

#include "harness/complain.h"

#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

static char folder[] = P_tmpdir "/gemmlab-test-XXXXXX";

static int remove_entry(const char *path, const struct stat *entry, int kind, struct FTW *place) {
  (void)entry, (void)kind, (void)place;
  return remove(path);
}

static void remove_folder(void) { nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS); }

const char *scratch_path(const char *name) {
  static char path[PATH_MAX];
  if (!*path) {
    must_have(mkdtemp(folder));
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
