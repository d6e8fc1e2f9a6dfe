/* The card and the software around it. Plain data, since it crosses from the worker to its parent. */
#pragma once

#include "gemmlab.h"
#include "harness/measure/result.h"

#define DEFAULT_DEVICE (-1)

typedef struct machine {
  bool has_gpu;
  char why_no_gpu[256];
  char device[256]; /* the card's name; with no GPU, the CPU's */
  char cpu[128];
  char driver[32], cuda[16], cublas[16];
  gemmlab_card card;
  size_t memory_bytes;
} machine;

/* Makes `device` the current one and describes it. This starts CUDA in the calling process. */
void machine_open(machine *machine, int device);

/* Whether that many bytes are free now; if not, skips `result` with the figures. */
bool fits_on_device(double bytes, result *result);
bool fits_on_host(double bytes, result *result);
