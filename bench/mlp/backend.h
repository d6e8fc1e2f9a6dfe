/* The backend that trains a network: the card or the host. The same calls serve both. */
#pragma once

#include "common/status.h"
#include "nn/nn.h"

/* Owns its allocations. Every copy has ended when its function returns. */
typedef struct backend {
  bool on_host;
  gemmlab_card card;
  gemmlab_stream stream;
  void **allocations;
  size_t allocation_count;
} backend;

gemmlab_status backend_open(backend *backend, bool on_host);
void backend_close(backend *backend);

/* Stores a pointer to zeroed memory in the pointer that `address` points to. */
gemmlab_status backend_allocate(backend *backend, void *address, size_t bytes);
gemmlab_status backend_zero(const backend *backend, void *memory, size_t bytes);

/* Either side may be the host's. Pitches are in bytes. */
gemmlab_status backend_copy_rows(const backend *backend, void *to, size_t to_pitch, const void *from,
                                 size_t from_pitch, size_t row_bytes, size_t rows);
gemmlab_status backend_copy(const backend *backend, void *to, const void *from, size_t bytes);
gemmlab_status backend_copy_matrix(const backend *backend, gemmlab_matrix to, gemmlab_matrix from,
                                   int64_t rows, int64_t columns);

gemmlab_status backend_loss(const backend *backend, const gemmlab_loss_task *task, int32_t *hits);
gemmlab_status backend_load_batch(const backend *backend, const gemmlab_batch_task *task);
