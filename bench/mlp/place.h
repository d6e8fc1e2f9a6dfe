/* Where a network is trained: on the card or on the host. The same calls serve both. */
#pragma once

#include "common/status.h"
#include "nn/nn.h"

/* Owns its allocations. Every copy has ended when its function returns. */
typedef struct place {
  bool on_host;
  gemmlab_card card;
  gemmlab_stream stream;
  void **allocations;
  size_t allocation_count;
} place;

gemmlab_status place_open(place *place, bool on_host);
void place_close(place *place);

/* Stores a pointer to zeroed memory in the pointer that `address` points to. */
gemmlab_status place_allocate(place *place, void *address, size_t bytes);
gemmlab_status place_zero(const place *place, void *memory, size_t bytes);

/* Either side may be the host's. Pitches are in bytes. */
gemmlab_status place_copy_rows(const place *place, void *to, size_t to_pitch, const void *from,
                               size_t from_pitch, size_t row_bytes, size_t rows);
gemmlab_status place_copy(const place *place, void *to, const void *from, size_t bytes);
gemmlab_status place_copy_matrix(const place *place, gemmlab_matrix to, gemmlab_matrix from, int64_t rows,
                                 int64_t columns);

gemmlab_status place_loss(const place *place, const gemmlab_loss_task *task, int32_t *hits);
gemmlab_status place_load_batch(const place *place, const gemmlab_batch_task *task);
