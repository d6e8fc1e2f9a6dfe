#include "harness/measure/machine.h"

#include "common/status.h"
#include "harness/measure/host_memory.h"
#include "harness/measure/monitor.h"

#include <cublasLt.h>
#include <stdio.h>

#define GIB 0x1p30

/* Fills `text` from the first line that matches `format`, if any does. */
static void scan_file(const char *path, const char *format, char *text) {
  FILE *file = fopen(path, "r");
  if (!file)
    return;
  char line[256];
  while (fgets(line, sizeof line, file) && sscanf(line, format, text) != 1)
    ;
  fclose(file);
}

static void name_versions(machine *machine) {
  snprintf(machine->cuda, sizeof machine->cuda, "%d.%d", CUDART_VERSION / 1000, CUDART_VERSION % 1000 / 10);
  const int cublas = (int)cublasLtGetVersion();
  snprintf(machine->cublas, sizeof machine->cublas, "%d.%d.%d", cublas / 10000, cublas / 100 % 100,
           cublas % 100);
}

static gemmlab_status find_device(int device) {
  int driver = 0, count = 0;
  if (cudaDriverGetVersion(&driver) != cudaSuccess || driver == 0)
    return gemmlab_fail(GEMMLAB_NO_DEVICE, "no NVIDIA driver is installed");
  const cudaError_t error = cudaGetDeviceCount(&count);
  if (error != cudaSuccess)
    return gemmlab_fail(GEMMLAB_NO_DEVICE, "%s", cudaGetErrorString(error));
  if (device >= count)
    return gemmlab_fail(GEMMLAB_NO_DEVICE, "there is no device %d; the devices are 0 to %d", device,
                        count - 1);
  return GEMMLAB_OK;
}

static gemmlab_status open_gpu(machine *machine, int device) {
  GEMMLAB_TRY(find_device(device));
  GEMMLAB_TRY_CUDA(cudaSetDevice(device));
  struct cudaDeviceProp properties;
  GEMMLAB_TRY_CUDA(cudaGetDeviceProperties(&properties, device));
  GEMMLAB_TRY(gemmlab_current_card(&machine->card));
  snprintf(machine->device, sizeof machine->device, "%s", properties.name);
  machine->memory_bytes = properties.totalGlobalMem;

  int driver;
  GEMMLAB_TRY_CUDA(cudaDriverGetVersion(&driver));
  snprintf(machine->driver, sizeof machine->driver, "for CUDA %d.%d", driver / 1000, driver % 1000 / 10);
  monitor_open(machine->driver, sizeof machine->driver);
  return GEMMLAB_OK;
}

void machine_open(machine *machine, int device) {
  *machine = (struct machine){.cpu = "CPU"};
  scan_file("/proc/cpuinfo", "model name : %127[^\n]", machine->cpu);
  name_versions(machine);
  machine->has_gpu = open_gpu(machine, device == DEFAULT_DEVICE ? 0 : device) == GEMMLAB_OK;
  if (machine->has_gpu)
    return;
  snprintf(machine->why_no_gpu, sizeof machine->why_no_gpu, "%s", gemmlab_last_error());
  snprintf(machine->device, sizeof machine->device, "%s", machine->cpu);
}

static bool fits(const char *place, double bytes, double free_bytes, result *result) {
  return bytes <= free_bytes ||
         result_fail(result, ROW_SKIPPED,
                     "it needs %.0f bytes (%.1f GiB) of %s memory, and %.0f (%.1f GiB) are free", bytes,
                     bytes / GIB, place, free_bytes, free_bytes / GIB);
}

bool fits_on_device(double bytes, result *result) {
  size_t free_bytes = 0, total_bytes;
  cudaMemGetInfo(&free_bytes, &total_bytes);
  return fits("GPU", bytes, (double)free_bytes, result);
}

bool fits_on_host(double bytes, result *result) { return fits("host", bytes, host_free_bytes(""), result); }
