#include "bench/cli/named_files.h"

#include "harness/base/complain.h"
#include "harness/base/output_file.h"

#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

typedef struct named_file {
  char *purpose, *real_path;
  bool is_written;
} named_file;

static named_file *named;
static size_t named_count;

/* NULL for what a write does not replace, such as a pipe or a device, and where the folder is missing. */
static char *real_path_of(const char *path) {
  struct stat file;
  if (is_standard_stream(path))
    return NULL;
  if (stat(path, &file) == 0)
    return S_ISREG(file.st_mode) ? realpath(path, NULL) : NULL;
  char *copy = formatted("%s", path), *folder = realpath(dirname(copy), NULL);
  const char *slash = strrchr(path, '/');
  char *real_path = folder ? formatted("%s/%s", folder, slash ? slash + 1 : path) : NULL;
  free(folder);
  free(copy);
  return real_path;
}

/* Returns the file's real path, or NULL. */
static const char *name_file(const char *purpose, const char *path, bool is_written) {
  char *real_path = real_path_of(path);
  if (!real_path)
    return NULL;
  named = with_room(named, named_count, sizeof *named);
  named[named_count++] = (named_file){formatted("%s", purpose), real_path, is_written};
  for (const named_file *other = named; other < named + named_count; other++)
    if ((is_written || other->is_written) && strcmp(other->purpose, purpose) != 0 &&
        strcmp(other->real_path, real_path) == 0)
      usage_error("%s is named both by %s and by %s, and would be overwritten", path, other->purpose,
                  purpose);
  return real_path;
}

void name_input_file(const char *purpose, const char *path) { name_file(purpose, path, false); }

void name_output_file(const char *purpose, const char *path) {
  const char *real_path = name_file(purpose, path, true);
  if (!real_path)
    return;
  char *partial = formatted("%s.partial", real_path),
       *its_purpose = formatted("the unfinished copy of %s", purpose);
  name_file(its_purpose, partial, true);
  free(its_purpose);
  free(partial);
}
