/* A batch's items, or the groups' runs of rows, as single products. */
#pragma once

#include "gemmlab.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef gemmlab_status gemmlab_part_action(const gemmlab_problem *part, const gemmlab_operands *operands,
                                           void *context);

/* Calls `action` for each item, each run that has rows, or else the whole problem, until one call fails.
 * `host_ends` are the groups' ends, in host memory. A run's block scales of A still lie as the whole
 * problem's m has them. */
gemmlab_status gemmlab_for_each_part(const gemmlab_problem *problem, const gemmlab_operands *operands,
                                     const int32_t *host_ends, gemmlab_part_action *action, void *context);

#ifdef __cplusplus
}
#endif
