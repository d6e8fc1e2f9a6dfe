/* The operands of one problem between guard bands, on the host or on the device. Failures are reported as the
 * library's are, through gemmlab_last_error. */
#pragma once

#include "harness/check/test_data.h"

/* Start from {0}. */
typedef struct operand_set {
  bool on_host;
  buffer buffers[OPERAND_COUNT];
  gemmlab_operands pointers;
  tally *device_tallies;
  void *spare_c;
} operand_set;

double operands_bytes(const gemmlab_problem *problem);

/* Each matrix starts `offset` elements past a 256-byte boundary. On failure the set is left empty. */
gemmlab_status operands_allocate(operand_set *set, const gemmlab_problem *problem, int offset, bool guarded,
                                 bool on_host);
void operands_free(operand_set *set);

/* A second C on the device, laid out like the first and never judged. NULL if there is no room for one. */
void *operands_spare_c(operand_set *set);

/* Writes every element of the buffers; on the device, in the order of `stream`. */
gemmlab_status operands_fill(const operand_set *set, const test_data *data, gemmlab_stream stream);

/* Judges every element, as it is once the work on `stream` has ended. */
gemmlab_status operands_judge(const operand_set *set, const test_data *data, gemmlab_stream stream,
                              tally *found);

/* Copies a few bytes to the host from the side that the set is on. Leaves zeros if that fails. */
void operands_peek(const operand_set *set, void *to, const void *from, size_t bytes);
