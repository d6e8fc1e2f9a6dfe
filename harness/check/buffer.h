/* Where the elements of an operand lie in the memory that holds it. */
#pragma once

#include "harness/check/element.h"

/* A guard band, the rows of each item as they are stored, and another guard band. Counts are in elements. An
 * operand that the problem does not use has a length of 0. */
typedef struct buffer {
  void *memory;
  gemmlab_type type;
  int64_t start, length;
  int64_t rows, columns, ld;
  int64_t items, stride; /* one item, if it is shared or the problem is plain */
} buffer;

typedef struct position {
  int64_t item, row, column; /* as stored */
  bool inside;               /* not in a guard band, the padding of a row or a gap between items */
} position;

/* Such items stand side by side in each row, as the heads of attention do. */
HOST_DEVICE bool items_interleave(const buffer *in) { return in->items > 1 && in->stride < in->ld; }

HOST_DEVICE position position_of(const buffer *in, int64_t index) {
  position at = {0, 0, 0, false};
  int64_t offset = index - in->start;
  if (offset < 0 || in->ld == 0)
    return at;
  if (in->items > 1) {
    at.item = (items_interleave(in) ? offset % in->ld : offset) / in->stride;
    offset -= at.item * in->stride;
  }
  at.row = offset / in->ld;
  at.column = offset - at.row * in->ld;
  at.inside = at.item < in->items && at.row < in->rows && at.column < in->columns;
  return at;
}

HOST_DEVICE int64_t index_of(const buffer *in, position at) {
  return in->start + at.item * in->stride + at.row * in->ld + at.column;
}

/* One past the last element of the last item. */
HOST_DEVICE int64_t end_of(const buffer *in) {
  const position last = {in->items - 1, in->rows - 1, in->columns, false};
  return index_of(in, last);
}
