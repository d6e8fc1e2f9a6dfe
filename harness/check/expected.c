#include "harness/check/expected.h"

#include "common/status.h"
#include "harness/check/ordinary.h"
#include "harness/measure/host_memory.h"

#include <stdlib.h>

enum { ON_DEVICE, ON_HOST };

static size_t table_bytes(const draw *values, matrix_name side) {
  return (size_t)(values->vectors[side] * values->depth) * gemmlab_type_size(values->type);
}

static gemmlab_status make_tables(expected *held, draw *values) {
  const size_t bytes =
      table_bytes(values, MATRIX_A) + table_bytes(values, MATRIX_B) + reference_bytes(values);
  if ((double)bytes > host_free_bytes(""))
    return gemmlab_fail(GEMMLAB_OUT_OF_MEMORY, "the host has no %zu bytes free for these inputs", bytes);
  for (matrix_name side = MATRIX_A; side <= MATRIX_B; side++) {
    void **table = &held->tables[side][ON_HOST];
    if (!*table && !(*table = ordinary_table(values, side)))
      return gemmlab_fail(GEMMLAB_OUT_OF_MEMORY, "no host memory for the inputs");
    values->tables[side] = *table;
  }
  return GEMMLAB_OK;
}

static gemmlab_status upload_once(void *copies[2], size_t bytes, gemmlab_stream stream) {
  if (copies[ON_DEVICE])
    return GEMMLAB_OK;
  GEMMLAB_TRY(gemmlab_cuda_status(cudaMalloc(&copies[ON_DEVICE], bytes + 1), "allocating the reference"));
  return gemmlab_cuda_status(
      cudaMemcpyAsync(copies[ON_DEVICE], copies[ON_HOST], bytes, cudaMemcpyHostToDevice, stream),
      "copying the reference");
}

gemmlab_status expected_provide(expected *held, bool on_host, gemmlab_stream stream, draw *values,
                                const reference_cell **cells) {
  if (!held->cells[ON_HOST]) {
    if (values->tabled)
      GEMMLAB_TRY(make_tables(held, values));
    if (!(held->cells[ON_HOST] = reference_compute(values)))
      return gemmlab_fail(GEMMLAB_OUT_OF_MEMORY, "no host memory for the reference");
  }
  if (!on_host)
    GEMMLAB_TRY(upload_once(held->cells, reference_bytes(values), stream));
  *cells = held->cells[on_host];
  for (matrix_name side = MATRIX_A; side <= MATRIX_B && values->tabled; side++) {
    if (!on_host)
      GEMMLAB_TRY(upload_once(held->tables[side], table_bytes(values, side), stream));
    values->tables[side] = held->tables[side][on_host];
  }
  return GEMMLAB_OK;
}

static void free_copies(void *copies[2]) {
  free(copies[ON_HOST]);
  if (copies[ON_DEVICE])
    cudaFree(copies[ON_DEVICE]);
}

void expected_free(expected *held) {
  free_copies(held->tables[MATRIX_A]);
  free_copies(held->tables[MATRIX_B]);
  free_copies(held->cells);
}
