#include "bench/mlp/place.h"

#include "bench/mlp/host_kernels.h"
#include "harness/base/complain.h"

#include <stdlib.h>
#include <string.h>

gemmlab_status place_open(place *place, bool on_host) {
  *place = (struct place){.on_host = on_host, .stream = on_host ? NULL : cudaStreamPerThread};
  return on_host ? GEMMLAB_OK : gemmlab_current_card(&place->card);
}

void place_close(place *place) {
  for (size_t i = 0; i < place->allocation_count; i++) {
    if (place->on_host)
      free(place->allocations[i]);
    else
      cudaFree(place->allocations[i]);
  }
  free(place->allocations);
  place->allocations = NULL;
  place->allocation_count = 0;
}

static gemmlab_status allocate_on_card(void **memory, size_t bytes) {
  const gemmlab_status status = gemmlab_cuda_status(cudaMalloc(memory, bytes), "cudaMalloc");
  size_t free_bytes, all_bytes;
  if (status != GEMMLAB_OUT_OF_MEMORY || cudaMemGetInfo(&free_bytes, &all_bytes) != cudaSuccess)
    return status;
  return gemmlab_fail(status, "it needs %zu more bytes of GPU memory, and %zu are free", bytes, free_bytes);
}

gemmlab_status place_allocate(place *place, void *address, size_t bytes) {
  void *memory = NULL;
  if (!place->on_host)
    GEMMLAB_TRY(allocate_on_card(&memory, bytes));
  else if (!(memory = calloc(1, bytes)))
    return gemmlab_fail(GEMMLAB_OUT_OF_MEMORY, "it needs %zu more bytes of host memory", bytes);
  place->allocations = with_room(place->allocations, place->allocation_count, sizeof memory);
  place->allocations[place->allocation_count++] = memory;
  memcpy(address, &memory, sizeof memory);
  return place->on_host ? GEMMLAB_OK : place_zero(place, memory, bytes);
}

gemmlab_status place_zero(const place *place, void *memory, size_t bytes) {
  if (place->on_host)
    memset(memory, 0, bytes);
  else
    GEMMLAB_TRY_CUDA(cudaMemsetAsync(memory, 0, bytes, place->stream));
  return GEMMLAB_OK;
}

gemmlab_status place_copy_rows(const place *place, void *to, size_t to_pitch, const void *from,
                               size_t from_pitch, size_t row_bytes, size_t rows) {
  if (place->on_host) {
    for (size_t row = 0; row < rows; row++)
      memcpy((char *)to + row * to_pitch, (const char *)from + row * from_pitch, row_bytes);
    return GEMMLAB_OK;
  }
  GEMMLAB_TRY_CUDA(
      cudaMemcpy2DAsync(to, to_pitch, from, from_pitch, row_bytes, rows, cudaMemcpyDefault, place->stream));
  GEMMLAB_TRY_CUDA(cudaStreamSynchronize(place->stream));
  return GEMMLAB_OK;
}

gemmlab_status place_copy(const place *place, void *to, const void *from, size_t bytes) {
  return place_copy_rows(place, to, bytes, from, bytes, bytes, 1);
}

gemmlab_status place_copy_matrix(const place *place, gemmlab_matrix to, gemmlab_matrix from, int64_t rows,
                                 int64_t columns) {
  return place_copy_rows(place, to.data, (size_t)to.ld * sizeof(float), from.data,
                         (size_t)from.ld * sizeof(float), (size_t)columns * sizeof(float), (size_t)rows);
}

gemmlab_status place_loss(const place *place, const gemmlab_loss_task *task, int32_t *hits) {
  if (!place->on_host)
    return gemmlab_nn_loss(task, hits, &place->card, place->stream);
  host_loss(task, hits);
  return GEMMLAB_OK;
}

gemmlab_status place_load_batch(const place *place, const gemmlab_batch_task *task) {
  if (!place->on_host)
    return gemmlab_nn_load_batch(task, &place->card, place->stream);
  host_load_batch(task);
  return GEMMLAB_OK;
}
