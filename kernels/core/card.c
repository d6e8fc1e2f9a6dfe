/* Reads each device once: the clock queries alone can take longer than a small plan may. */
#include "common/status.h"

#include <pthread.h>

gemmlab_status gemmlab_code_arch(int *code_arch); /* in code_arch.cu, since it needs a kernel */

enum { REMEMBERED_DEVICES = 64 };

static gemmlab_status read_card(int device, gemmlab_card *card) {
  int major, minor, sm_count, threads, shared_per_block, shared_per_sm, l2, clock_khz, memory_khz, bus_bits;
  const struct {
    enum cudaDeviceAttr attribute;
    int *value;
  } queries[] = {
      {cudaDevAttrComputeCapabilityMajor, &major},
      {cudaDevAttrComputeCapabilityMinor, &minor},
      {cudaDevAttrMultiProcessorCount, &sm_count},
      {cudaDevAttrMaxThreadsPerMultiProcessor, &threads},
      {cudaDevAttrMaxSharedMemoryPerBlockOptin, &shared_per_block},
      {cudaDevAttrMaxSharedMemoryPerMultiprocessor, &shared_per_sm},
      {cudaDevAttrL2CacheSize, &l2},
      {cudaDevAttrClockRate, &clock_khz},
      {cudaDevAttrMemoryClockRate, &memory_khz},
      {cudaDevAttrGlobalMemoryBusWidth, &bus_bits},
  };
  for (size_t i = 0; i < sizeof queries / sizeof *queries; i++)
    GEMMLAB_TRY_CUDA(cudaDeviceGetAttribute(queries[i].value, queries[i].attribute, device));
  int code_arch;
  GEMMLAB_TRY(gemmlab_code_arch(&code_arch));
  *card = (gemmlab_card){
      .arch = 10 * major + minor,
      .code_arch = code_arch,
      .sm_count = sm_count,
      .threads_per_sm = threads,
      .shared_per_block = (size_t)shared_per_block,
      .shared_per_sm = (size_t)shared_per_sm,
      .l2_bytes = (size_t)l2,
      .clock_ghz = clock_khz * 1e-6,
      .memory_gb_per_s = 2 * (memory_khz * 1e-6) * (bus_bits / 8.0), /* two transfers a clock */
  };
  return GEMMLAB_OK;
}

gemmlab_status gemmlab_current_card(gemmlab_card *card) {
  static gemmlab_card cards[REMEMBERED_DEVICES];
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  if (!card)
    return gemmlab_fail(GEMMLAB_INVALID_ARGUMENT, "the place for the card is NULL");
  int device;
  GEMMLAB_TRY_CUDA(cudaGetDevice(&device));
  if (device >= REMEMBERED_DEVICES)
    return read_card(device, card);
  pthread_mutex_lock(&lock);
  const gemmlab_status status = cards[device].arch ? GEMMLAB_OK : read_card(device, &cards[device]);
  *card = cards[device];
  pthread_mutex_unlock(&lock);
  return status;
}
