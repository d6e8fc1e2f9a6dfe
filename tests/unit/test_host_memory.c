/* The host's free memory, from made-up proc and sys folders. */
#include "harness/base/complain.h"
#include "harness/base/temporary_folder.h"
#include "harness/measure/host_memory.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include <cmocka.h>

static char *root;

static void write_file(const char *name, const char *text) {
  char *path = formatted("%s/%s", root, name);
  for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/'));) {
    *slash = 0;
    mkdir(path, 0700);
    *slash = '/';
  }
  FILE *file = must_have(fopen(path, "w"));
  fputs(text, file);
  fclose(file);
  free(path);
}

static int make_root(void **state) {
  (void)state;
  root = temporary_folder_create();
  write_file("proc/meminfo", "MemTotal:  900 kB\nMemAvailable:     100 kB\n");
  return 0;
}

static int remove_root(void **state) {
  (void)state;
  temporary_folder_remove(root);
  return 0;
}

static void with_no_limit_the_system_decides(void **state) {
  (void)state;
  write_file("proc/self/cgroup", "0::/\n");
  write_file("sys/fs/cgroup/memory.max", "max\n");
  write_file("sys/fs/cgroup/memory.current", "5000\n");
  assert_true(host_free_bytes(root) == 102400);
  assert_true(isinf(host_free_bytes("/nowhere")));
}

static void the_tightest_group_decides_and_its_cache_is_free(void **state) {
  (void)state;
  write_file("proc/self/cgroup", "0::/pod/job\n");
  write_file("sys/fs/cgroup/pod/job/memory.max", "90000\n");
  write_file("sys/fs/cgroup/pod/memory.max", "50000\n");
  write_file("sys/fs/cgroup/pod/memory.current", "30000\n");
  write_file("sys/fs/cgroup/pod/memory.stat", "anon 1\nactive_file 7\ninactive_file 4000\n");
  assert_true(host_free_bytes(root) == 24000);
}

/* Such a container names the host's path, but has its own group mounted as the root. */
static void the_first_version_of_groups_is_read_too(void **state) {
  (void)state;
  write_file("proc/self/cgroup", "5:cpu,cpuacct:/docker/1f\n4:memory:/docker/1f\n");
  write_file("sys/fs/cgroup/memory/memory.limit_in_bytes", "8000\n");
  write_file("sys/fs/cgroup/memory/memory.usage_in_bytes", "3000\n");
  assert_true(host_free_bytes(root) == 5000);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test_setup_teardown(with_no_limit_the_system_decides, make_root, remove_root),
      cmocka_unit_test_setup_teardown(the_tightest_group_decides_and_its_cache_is_free, make_root,
                                      remove_root),
      cmocka_unit_test_setup_teardown(the_first_version_of_groups_is_read_too, make_root, remove_root),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
