#include "bench/mlp/backend.h"

#include "bench/mlp/host_kernels.h"
#include "harness/base/complain.h"

#include <stdlib.h>
#include <string.h>

gemmlab_status backend_open(backend *backend, bool on_host) {
  *backend = (struct backend){.on_host = on_host, .stream = on_host ? NULL : cudaStreamPerThread};
  return on_host ? GEMMLAB_OK : gemmlab_current_card(&backend->card);
}

void backend_close(backend *backend) {
  for (size_t i = 0; i < backend->allocation_count; i++) {
    if (backend->on_host)
      free(backend->allocations[i]);
    else
      cudaFree(backend->allocations[i]);
  }
  free(backend->allocations);
  backend->allocations = NULL;
  backend->allocation_count = 0;
}

static gemmlab_status allocate_on_card(void **memory, size_t bytes) {
  const gemmlab_status status = gemmlab_cuda_status(cudaMalloc(memory, bytes), "cudaMalloc");
  size_t free_bytes, all_bytes;
  if (status != GEMMLAB_OUT_OF_MEMORY || cudaMemGetInfo(&free_bytes, &all_bytes) != cudaSuccess)
    return status;
  return gemmlab_fail(status, "it needs %zu more bytes of GPU memory, and %zu are free", bytes, free_bytes);
}

gemmlab_status backend_allocate(backend *backend, void *address, size_t bytes) {
  void *memory = NULL;
  if (!backend->on_host)
    GEMMLAB_TRY(allocate_on_card(&memory, bytes));
  else if (!(memory = calloc(1, bytes)))
    return gemmlab_fail(GEMMLAB_OUT_OF_MEMORY, "it needs %zu more bytes of host memory", bytes);
  backend->allocations = with_room(backend->allocations, backend->allocation_count, sizeof memory);
  backend->allocations[backend->allocation_count++] = memory;
  memcpy(address, &memory, sizeof memory);
  return backend->on_host ? GEMMLAB_OK : backend_zero(backend, memory, bytes);
}

gemmlab_status backend_zero(const backend *backend, void *memory, size_t bytes) {
  if (backend->on_host)
    memset(memory, 0, bytes);
  else
    GEMMLAB_TRY_CUDA(cudaMemsetAsync(memory, 0, bytes, backend->stream));
  return GEMMLAB_OK;
}

gemmlab_status backend_copy_rows(const backend *backend, void *to, size_t to_pitch, const void *from,
                                 size_t from_pitch, size_t row_bytes, size_t rows) {
  if (backend->on_host) {
    for (size_t row = 0; row < rows; row++)
      memcpy((char *)to + row * to_pitch, (const char *)from + row * from_pitch, row_bytes);
    return GEMMLAB_OK;
  }
  GEMMLAB_TRY_CUDA(
      cudaMemcpy2DAsync(to, to_pitch, from, from_pitch, row_bytes, rows, cudaMemcpyDefault, backend->stream));
  GEMMLAB_TRY_CUDA(cudaStreamSynchronize(backend->stream));
  return GEMMLAB_OK;
}

gemmlab_status backend_copy(const backend *backend, void *to, const void *from, size_t bytes) {
  return backend_copy_rows(backend, to, bytes, from, bytes, bytes, 1);
}

gemmlab_status backend_copy_matrix(const backend *backend, gemmlab_matrix to, gemmlab_matrix from,
                                   int64_t rows, int64_t columns) {
  return backend_copy_rows(backend, to.data, (size_t)to.ld * sizeof(float), from.data,
                           (size_t)from.ld * sizeof(float), (size_t)columns * sizeof(float), (size_t)rows);
}

gemmlab_status backend_loss(const backend *backend, const gemmlab_loss_task *task, int32_t *hits) {
  if (!backend->on_host)
    return gemmlab_nn_loss(task, hits, &backend->card, backend->stream);
  host_loss(task, hits);
  return GEMMLAB_OK;
}

gemmlab_status backend_load_batch(const backend *backend, const gemmlab_batch_task *task) {
  if (!backend->on_host)
    return gemmlab_nn_load_batch(task, &backend->card, backend->stream);
  host_load_batch(task);
  return GEMMLAB_OK;
}
