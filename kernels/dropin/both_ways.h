/* Runs one call by gemmlab and then by cuBLAS, from the same C, and reports the difference and the times. */
#pragma once

#include "dropin/product.h"

typedef struct both_ways {
  call_comparison *record; /* NULL for a call that is not compared */
  void *other_c, *own_c;   /* on the host, without gaps: C before the call and then cuBLAS's; gemmlab's */
  cudaEvent_t start, end;
} both_ways;

/* Before gemmlab's run. Leaves `record` NULL under capture, or if anything is lacking. */
void both_ways_start(both_ways *both, const product *product);

/* Between the two runs: puts C back. False if that cannot be done, and C keeps gemmlab's result. */
bool both_ways_switch(both_ways *both, const product *product);

/* After cuBLAS's run, or to give up. */
void both_ways_finish(both_ways *both, const product *product, bool both_ran);
