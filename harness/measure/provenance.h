/* The columns that say where a row came from. */
#pragma once

#include "harness/csv/csv_writer.h"
#include "harness/measure/machine.h"
#include "harness/measure/result.h"

#define PROVENANCE_COLUMNS                                                                                   \
  "format,device,cpu,driver,cuda,cublas,commit,seed,environment,clock_mhz,throttled,rated_mhz"

/* `timing` may be NULL. */
void put_provenance(csv_writer *csv, const machine *machine, uint64_t seed, const timing *timing);

/* What a cuBLAS row says about emulation on a card of this architecture; NULL if there is nothing to say. */
const char *emulation_remark(int arch, gemmlab_type type);

/* Warns of each environment variable that changes what cuBLAS computes. */
void warn_of_environment(void);
