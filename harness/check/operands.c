#include "harness/check/operands.h"

#include "common/problem.h"
#include "common/status.h"
#include "harness/check/operands_device.h"

#include <stdlib.h>

enum {
  ALIGNMENT = 256,
  LEADING_GUARD = 256, /* elements; a multiple of the alignment in every type */
  /* A tile that overhangs the last row should land in the guard band, where it does no harm. */
  GUARD_ROWS = 128,
  MOST_GUARD = 1 << 18,
  WORTH_THREADS = 1 << 16,
};

static buffer matrix_of(gemmlab_type type, int64_t rows, int64_t columns, bool transposed, int64_t ld,
                        int64_t items, int64_t stride) {
  return (buffer){.type = type,
                  .rows = transposed ? columns : rows,
                  .columns = transposed ? rows : columns,
                  .ld = ld,
                  .items = stride ? items : 1,
                  .stride = items > 1 ? stride : 0};
}

static buffer scales_of(const gemmlab_problem *p, bool of_b) {
  const gemmlab_scale_layout layout = gemmlab_scales_of(p, of_b);
  const int64_t items = layout.matrix_step ? layout.count / layout.matrix_step : 1;
  const int64_t k_blocks = ceil_div(p->k, GEMMLAB_SCALE_BLOCK);
  int64_t rows = 1, columns = layout.count / items, ld = columns;
  if (p->scaling == GEMMLAB_SCALING_BLOCK) {
    rows = of_b ? ceil_div(p->n, GEMMLAB_SCALE_BLOCK) : k_blocks;
    columns = of_b ? k_blocks : p->m;
    ld = of_b ? layout.line_step : layout.k_step;
  }
  return matrix_of(GEMMLAB_F32, rows, columns, false, ld, items, layout.matrix_step);
}

/* With no memory, start or length yet, and no items if the problem does not use it. */
static buffer layout_of(const gemmlab_problem *p, matrix_name matrix) {
  const int64_t items = gemmlab_item_count(p);
  if (matrix == MATRIX_A)
    return matrix_of(p->type, p->m, p->k, p->trans_a, p->lda, items, p->stride_a);
  if (matrix == MATRIX_B)
    return matrix_of(p->type, p->k, p->n, p->trans_b, p->ldb, gemmlab_b_count(p), p->stride_b);
  if (matrix == MATRIX_C)
    return matrix_of(gemmlab_c_type(p), p->m, p->n, false, p->ldc, items, p->stride_c);
  if (matrix == BIAS && p->bias)
    return matrix_of(gemmlab_c_type(p), 1, p->n, false, p->n, 1, 0);
  if (matrix == GROUP_ENDS && p->groups > 0)
    return matrix_of(GEMMLAB_I32, 1, p->groups, false, p->groups, 1, 0);
  if (matrix >= SCALE_A && gemmlab_scaling_of(p) != GEMMLAB_SCALING_DEFAULT)
    return scales_of(p, matrix == SCALE_B);
  return (buffer){0};
}

/* In floating point, since the sizes that a user may type overflow 64 bits. */
static double elements_spanned(const buffer *layout) {
  const double later_items =
      items_interleave(layout) ? 0 : (double)(layout->items - 1) * (double)layout->stride;
  return later_items + (double)layout->rows * (double)layout->ld;
}

static buffer buffer_of(const gemmlab_problem *problem, matrix_name matrix, int offset, bool guarded) {
  buffer made = layout_of(problem, matrix);
  if (made.items == 0)
    return made;
  made.start = (guarded ? LEADING_GUARD : 0) + offset;
  made.length = made.start + (int64_t)elements_spanned(&made);
  if (guarded)
    made.length += (matrix < BIAS ? smaller(GUARD_ROWS * made.ld, MOST_GUARD) : 0) + LEADING_GUARD;
  return made;
}

double operands_bytes(const gemmlab_problem *problem) {
  double bytes = 0;
  for (matrix_name matrix = 0; matrix < OPERAND_COUNT; matrix++) {
    const buffer layout = layout_of(problem, matrix);
    bytes += (elements_spanned(&layout) + (matrix < BIAS ? MOST_GUARD : 0)) *
             (double)gemmlab_type_size(layout.type);
  }
  return bytes;
}

static gemmlab_status allocate(void **memory, size_t bytes, bool on_host) {
  if (!on_host)
    return gemmlab_cuda_status(cudaMalloc(memory, bytes), "allocating the operands");
  if (posix_memalign(memory, ALIGNMENT, bytes) != 0)
    return gemmlab_fail(GEMMLAB_OUT_OF_MEMORY, "no host memory for an operand of %zu bytes", bytes);
  return GEMMLAB_OK;
}

static gemmlab_status allocate_all(operand_set *set, const gemmlab_problem *problem, int offset,
                                   bool guarded) {
  void *starts[OPERAND_COUNT] = {0};
  for (matrix_name matrix = 0; matrix < OPERAND_COUNT; matrix++) {
    buffer *each = &set->buffers[matrix];
    *each = buffer_of(problem, matrix, offset, guarded);
    if (each->items == 0)
      continue;
    const size_t size = gemmlab_type_size(each->type);
    GEMMLAB_TRY(allocate(&each->memory, (size_t)each->length * size, set->on_host));
    starts[matrix] = (char *)each->memory + (size_t)each->start * size;
  }
  set->pointers = (gemmlab_operands){.a = starts[MATRIX_A],
                                     .b = starts[MATRIX_B],
                                     .c = starts[MATRIX_C],
                                     .bias = starts[BIAS],
                                     .group_ends = starts[GROUP_ENDS],
                                     .scale_a = starts[SCALE_A],
                                     .scale_b = starts[SCALE_B]};
  if (set->on_host)
    return GEMMLAB_OK;
  return allocate((void **)&set->device_tallies, MOST_DEVICE_TALLIES * sizeof(tally), false);
}

gemmlab_status operands_allocate(operand_set *set, const gemmlab_problem *problem, int offset, bool guarded,
                                 bool on_host) {
  *set = (operand_set){.on_host = on_host};
  const gemmlab_status status = allocate_all(set, problem, offset, guarded);
  if (status != GEMMLAB_OK)
    operands_free(set);
  return status;
}

void operands_free(operand_set *set) {
  for (matrix_name matrix = 0; matrix < OPERAND_COUNT; matrix++)
    if (set->on_host)
      free(set->buffers[matrix].memory);
    else if (set->buffers[matrix].memory)
      cudaFree(set->buffers[matrix].memory);
  if (set->device_tallies)
    cudaFree(set->device_tallies);
  if (set->spare_c)
    cudaFree(set->spare_c);
  *set = (operand_set){0};
}

void *operands_spare_c(operand_set *set) {
  const buffer *c = &set->buffers[MATRIX_C];
  const size_t size = gemmlab_type_size(c->type);
  if (set->on_host ||
      (!set->spare_c && allocate(&set->spare_c, (size_t)c->length * size, false) != GEMMLAB_OK))
    return NULL;
  return (char *)set->spare_c + (size_t)c->start * size;
}

static void fill_on_host(const test_data *data, matrix_name matrix) {
  const test_data set = *data;
  const int64_t length = set.buffers[matrix].length;
#pragma omp parallel for firstprivate(set) if (length > WORTH_THREADS)
  for (int64_t index = 0; index < length; index++)
    fill_element(&set, matrix, index);
}

gemmlab_status operands_fill(const operand_set *set, const test_data *data, gemmlab_stream stream) {
  if (!set->on_host)
    return fill_on_device(data, stream);
  for (matrix_name matrix = 0; matrix < OPERAND_COUNT; matrix++)
    fill_on_host(data, matrix);
  return GEMMLAB_OK;
}

static void judge_on_host(const test_data *data, matrix_name matrix, tally *found) {
  const int64_t length = data->buffers[matrix].length;
#pragma omp parallel if (length > WORTH_THREADS)
  {
    tally own = empty_tally();
#pragma omp for nowait
    for (int64_t index = 0; index < length; index++)
      judge_element(data, matrix, index, &own);
#pragma omp critical(operand_tallies)
    merge_tally(found, &own);
  }
}

gemmlab_status operands_judge(const operand_set *set, const test_data *data, gemmlab_stream stream,
                              tally *found) {
  *found = empty_tally();
  if (set->on_host) {
    for (matrix_name matrix = 0; matrix < OPERAND_COUNT; matrix++)
      judge_on_host(data, matrix, found);
    return GEMMLAB_OK;
  }
  tally parts[MOST_DEVICE_TALLIES];
  int count;
  const char *const doing = "running the kernel";
  GEMMLAB_TRY(judge_on_device(data, set->device_tallies, &count, stream));
  GEMMLAB_TRY(gemmlab_cuda_status(cudaMemcpyAsync(parts, set->device_tallies, (size_t)count * sizeof(tally),
                                                  cudaMemcpyDeviceToHost, stream),
                                  doing));
  GEMMLAB_TRY(gemmlab_cuda_status(cudaStreamSynchronize(stream), doing));
  for (int i = 0; i < count; i++)
    merge_tally(found, &parts[i]);
  return GEMMLAB_OK;
}

void operands_peek(const operand_set *set, void *to, const void *from, size_t bytes) {
  if (set->on_host)
    memcpy(to, from, bytes);
  else if (cudaMemcpy(to, from, bytes, cudaMemcpyDeviceToHost) != cudaSuccess)
    memset(to, 0, bytes);
}
