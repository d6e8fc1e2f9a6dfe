#include "harness/measure/provenance.h"

#include "build_info.h"
#include "harness/base/complain.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { CSV_FORMAT = 2 };

static bool starts_with(const char *text, const char *prefix) {
  return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* `setting` is NAME=VALUE. */
static bool changes_cublas(const char *setting) {
  const char *emulation = strstr(setting, "EMULAT");
  return starts_with(setting, "NVIDIA_TF32_OVERRIDE=") ||
         (starts_with(setting, "CUBLAS") && emulation && emulation < strchrnul(setting, '='));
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
    csv_put_integer(csv, "rated_mhz", timing->rated_mhz);
  }
}

const char *emulation_remark(int arch, gemmlab_type type) {
  const char *setting = getenv("CUBLAS_EMULATE_SINGLE_PRECISION");
  if (arch / 10 != 10 || type != GEMMLAB_F32)
    return NULL;
  if (setting && strcmp(setting, "1") == 0)
    return "cuBLAS was allowed to emulate f32 on the tensor cores (CUBLAS_EMULATE_SINGLE_PRECISION=1)";
  return "on this card cuBLAS can also emulate f32 on the tensor cores, which may be faster and was not tried; "
         "set CUBLAS_EMULATE_SINGLE_PRECISION=1 to compare with that";
}

void warn_of_environment(void) {
  for (char **setting = environ; *setting; setting++)
    if (changes_cublas(*setting))
      complain("warning: %s is set, which changes how cuBLAS computes", *setting);
}
