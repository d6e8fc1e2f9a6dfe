#include "harness/measure/provenance.h"

#include "build_info.h"
#include "harness/base/complain.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { CSV_FORMAT = 1 };

static bool changes_cublas(const char *setting) {
  static const char *const prefixes[] = {"NVIDIA_TF32_OVERRIDE=", "CUBLAS_EMULAT"};
  for (size_t i = 0; i < sizeof prefixes / sizeof *prefixes; i++)
    if (strncmp(setting, prefixes[i], strlen(prefixes[i])) == 0)
      return true;
  return false;
}

static void put_environment(csv_writer *csv) {
  char text[512] = "";
  size_t used = 0;
  for (char **setting = environ; *setting && used < sizeof text; setting++)
    if (changes_cublas(*setting))
      used += (size_t)snprintf(text + used, sizeof text - used, "%s%s", used ? " " : "", *setting);
  csv_put_text(csv, "environment", text);
}

void put_provenance(csv_writer *csv, const machine *machine, uint64_t seed, const timing *timing) {
  csv_put_integer(csv, "format", CSV_FORMAT);
  csv_put_text(csv, "device", machine->device);
  csv_put_text(csv, "cpu", machine->cpu);
  csv_put_text(csv, "driver", machine->driver);
  csv_put_text(csv, "cuda", machine->cuda);
  csv_put_text(csv, "cublas", machine->cublas);
  csv_put_text(csv, "commit", build_commit);
  csv_put_integer(csv, "seed", (int64_t)seed);
  put_environment(csv);
  if (timing && timing->clock_mhz > 0) {
    csv_put_integer(csv, "clock_mhz", timing->clock_mhz);
    csv_put_integer(csv, "throttled", timing->throttled_samples);
  }
}

void warn_of_environment(void) {
  for (char **setting = environ; *setting; setting++)
    if (changes_cublas(*setting))
      complain("warning: %s is set, which changes how cuBLAS computes", *setting);
}
