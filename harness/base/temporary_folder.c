#include "harness/base/temporary_folder.h"

#include "harness/base/complain.h"

#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

char *temporary_folder_create(void) {
  const char *chosen = getenv("TMPDIR"), *parent = chosen && *chosen ? chosen : P_tmpdir;
  char *folder = formatted("%s/gemmlab-XXXXXX", parent);
  char *absolute = mkdtemp(folder) ? realpath(folder, NULL) : NULL;
  if (!absolute)
    complain("cannot make a temporary folder in %s: %s", parent, strerror(errno));
  free(folder);
  return absolute;
}

static int remove_entry(const char *path, const struct stat *entry, int kind, struct FTW *place) {
  (void)entry, (void)kind, (void)place;
  return remove(path);
}

void temporary_folder_remove(char *folder) {
  enum { OPEN_FOLDERS = 8 };
  if (folder)
    nftw(folder, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
  free(folder);
}
