#include "harness/measure/host_memory.h"

#include "harness/base/complain.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The names in the two versions of control groups. */
typedef struct cgroup_files {
  const char *line, *mount, *limit, *usage, *cache;
} cgroup_files;

static const cgroup_files versions[] = {
    {"0::", "", "memory.max", "memory.current", "inactive_file "},
    {":memory:", "/memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file "},
};

/* What follows `key` on the first line that holds it; empty if none does. The caller frees it. */
static char *text_after(const char *folder, const char *name, const char *key) {
  char *path = formatted("%s/%s", folder, name), line[4096];
  FILE *file = fopen(path, "re");
  free(path);
  const char *found = NULL;
  while (file && !found && fgets(line, sizeof line, file))
    found = strstr(line, key);
  if (file)
    fclose(file);
  found = found ? found + strlen(key) : "";
  return must_have(strndup(found, strcspn(found, "\n")));
}

/* `otherwise` for a missing file, and for a limit of "max". */
static double number_after(const char *folder, const char *name, const char *key, double otherwise) {
  char *text = text_after(folder, name, key), *end;
  const double number = strtod(text, &end);
  const bool is_number = end != text;
  free(text);
  return is_number ? number : otherwise;
}

/* Any group from the process's own up to the root may set a limit. Cached files give way, so they count as
 * free. */
static double room_in_groups(const char *root, const cgroup_files *files) {
  char *group = text_after(root, "proc/self/cgroup", files->line);
  double room = INFINITY;
  for (char *end = group + strlen(group); end; end = strrchr(group, '/')) {
    *end = 0;
    char *folder = formatted("%s/sys/fs/cgroup%s%s", root, files->mount, group);
    room = fmin(room, number_after(folder, files->limit, "", INFINITY) -
                          number_after(folder, files->usage, "", 0) +
                          number_after(folder, "memory.stat", files->cache, 0));
    free(folder);
  }
  free(group);
  return room;
}

double host_free_bytes(const char *root) {
  double bytes = 1024 * number_after(root, "proc/meminfo", "MemAvailable:", INFINITY);
  for (size_t i = 0; i < sizeof versions / sizeof *versions; i++)
    bytes = fmin(bytes, room_in_groups(root, &versions[i]));
  return fmax(bytes, 0);
}
