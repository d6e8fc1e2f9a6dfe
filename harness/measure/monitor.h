/* The card's clock and why it is held down, from NVML. NVML comes with the driver, so it is loaded at run
 * time and may be absent. */
#pragma once

#include <stddef.h>

typedef struct clock_reading {
  int mhz;                /* 0 without NVML */
  unsigned throttle_bits; /* 0 if nothing holds the clock down */
} clock_reading;

/* Starts watching the current device. With NVML, also writes the driver's version. */
void monitor_open(char *driver_version, size_t size);

/* A reading at most a few milliseconds old. */
clock_reading monitor_read(void);

/* "power", "heat", ... */
const char *throttle_reason(unsigned throttle_bits);
