#include "harness/measure/monitor.h"

#include "harness/base/clock.h"

#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <stdbool.h>

/* From nvml.h, which some toolkits lack. Idling and a clock chosen by the card's owner are not throttling. */
enum {
  NVML_CLOCK_SM = 1,
  BY_POWER = 0x4 | 0x80,
  BY_HEAT = 0x20 | 0x40,
  BY_HARDWARE = 0x8,
  BY_SYNC_BOOST = 0x10
};

#define FRESH_FOR_S 0.005

static struct {
  void *device;
  int (*clock)(void *device, int which, unsigned *mhz);
  int (*reasons)(void *device, unsigned long long *bits);
} nvml;

void monitor_open(char *driver_version, size_t size) {
  void *library = dlopen("libnvidia-ml.so.1", RTLD_NOW);
  if (!library)
    return;
  int (*start)(void) = dlsym(library, "nvmlInit_v2");
  int (*version)(char *, unsigned) = dlsym(library, "nvmlSystemGetDriverVersion");
  int (*find)(const char *, void **) = dlsym(library, "nvmlDeviceGetHandleByPciBusId_v2");
  nvml.clock = dlsym(library, "nvmlDeviceGetClockInfo");
  nvml.reasons = dlsym(library, "nvmlDeviceGetCurrentClocksThrottleReasons");
  if (!start || !version || !find || !nvml.clock || !nvml.reasons || start() != 0)
    return;
  version(driver_version, (unsigned)size);

  /* NVML numbers the cards in another order than CUDA does. */
  int device;
  char bus[32];
  if (cudaGetDevice(&device) != cudaSuccess ||
      cudaDeviceGetPCIBusId(bus, sizeof bus, device) != cudaSuccess || find(bus, &nvml.device) != 0)
    nvml.device = NULL;
}

clock_reading monitor_read(void) {
  static clock_reading last;
  static double read_at_s;
  if (!nvml.device || monotonic_s() - read_at_s < FRESH_FOR_S)
    return last;
  unsigned mhz = 0;
  unsigned long long bits = 0;
  const bool known =
      nvml.clock(nvml.device, NVML_CLOCK_SM, &mhz) == 0 && nvml.reasons(nvml.device, &bits) == 0;
  last = known ? (clock_reading){(int)mhz, bits & (BY_POWER | BY_HEAT | BY_HARDWARE | BY_SYNC_BOOST)}
               : (clock_reading){0};
  read_at_s = monotonic_s();
  return last;
}

const char *throttle_reason(unsigned throttle_bits) {
  if (throttle_bits & BY_HEAT)
    return "heat";
  if (throttle_bits & BY_POWER)
    return "power";
  return throttle_bits & BY_HARDWARE ? "hardware slowdown" : "another card's clock";
}
