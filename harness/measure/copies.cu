#include "common/launch.cuh"
#include "harness/measure/copies.h"

namespace {

constexpr int64_t ALIGNMENT = 512; // as cudaMalloc aligns the originals
constexpr int THREADS = 256, BLOCKS_PER_SM = 8;
constexpr double SHARE_OF_FREE_MEMORY = 0.9;

// The blocks of one blockIdx.y compare one copy.
__global__ void mark_different(const uint4 *copies, size_t vectors, bool *differs) {
  const uint4 *copy = copies + blockIdx.y * vectors;
  unsigned difference = 0;
  for (size_t i = size_t{blockIdx.x} * THREADS + threadIdx.x; i < vectors; i += size_t{gridDim.x} * THREADS) {
    const uint4 first = copies[i], own = copy[i];
    difference |= (first.x ^ own.x) | (first.y ^ own.y) | (first.z ^ own.z) | (first.w ^ own.w);
  }
  if (difference != 0)
    differs[blockIdx.y] = true;
}

char *buffer_in(const operand_copies *copies, int copy, int buffer) {
  return copies->memory + copy * copies->stride + copies->offsets[buffer];
}

// The marks of copies_compare follow the last copy.
bool *marks_of(const operand_copies *copies) {
  return reinterpret_cast<bool *>(buffer_in(copies, copies->count, 0));
}

gemmlab_status copy_bytes(void *to, const void *from, size_t bytes) {
  if (bytes == 0)
    return GEMMLAB_OK;
  return gemmlab_cuda_status(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, cudaStreamPerThread),
                             "copying the operands");
}

} // namespace

gemmlab_status copies_create(operand_copies *copies, const device_buffer originals[COPIED_BUFFERS],
                             int wanted) {
  *copies = {};
  for (int i = 0; i < COPIED_BUFFERS; i++) {
    copies->originals[i] = originals[i];
    copies->offsets[i] = copies->stride;
    copies->stride += round_up(static_cast<int64_t>(originals[i].bytes), ALIGNMENT);
  }
  size_t free_bytes, total_bytes;
  GEMMLAB_TRY_CUDA(cudaMemGetInfo(&free_bytes, &total_bytes));
  const auto room = static_cast<size_t>(SHARE_OF_FREE_MEMORY * static_cast<double>(free_bytes));
  const size_t count = std::min<size_t>(wanted, room / copies->stride);
  if (count < 2)
    return GEMMLAB_OK;
  GEMMLAB_TRY(gemmlab_cuda_status(cudaMalloc(&copies->memory, count * copies->stride + GEMMLAB_MOST_COPIES),
                                  "allocating copies of the operands"));
  copies->count = static_cast<int>(count);
  return copies_fill(copies);
}

void copies_destroy(operand_copies *copies) {
  if (copies->memory)
    cudaFree(copies->memory);
  *copies = {};
}

gemmlab_operands copies_operands(const operand_copies *copies, const gemmlab_operands *operands, int copy) {
  const auto moved = [&](const void *pointer, int buffer) {
    return buffer_in(copies, copy, buffer) +
           (static_cast<const char *>(pointer) - static_cast<const char *>(copies->originals[buffer].memory));
  };
  gemmlab_operands own = *operands;
  own.a = moved(operands->a, 0);
  own.b = moved(operands->b, 1);
  own.c = moved(operands->c, 2);
  if (own.bias)
    own.bias = moved(operands->bias, 3);
  if (own.group_ends)
    own.group_ends = reinterpret_cast<const int32_t *>(moved(operands->group_ends, 4));
  if (own.scale_a) {
    own.scale_a = reinterpret_cast<const float *>(moved(operands->scale_a, 5));
    own.scale_b = reinterpret_cast<const float *>(moved(operands->scale_b, 6));
  }
  return own;
}

gemmlab_status copies_fill(const operand_copies *copies) {
  for (int i = 0; i < COPIED_BUFFERS; i++)
    GEMMLAB_TRY(copy_bytes(buffer_in(copies, 0, i), copies->originals[i].memory, copies->originals[i].bytes));
  for (int filled = 1; filled < copies->count; filled *= 2)
    GEMMLAB_TRY(copy_bytes(buffer_in(copies, filled, 0), copies->memory,
                           std::min(filled, copies->count - filled) * copies->stride));
  return GEMMLAB_OK;
}

gemmlab_status copies_spoil_originals(const operand_copies *copies) {
  for (const device_buffer &original : copies->originals)
    if (original.bytes > 0)
      GEMMLAB_TRY_CUDA(cudaMemsetAsync(original.memory, 0xff, original.bytes, cudaStreamPerThread));
  return GEMMLAB_OK;
}

gemmlab_status copies_fetch(const operand_copies *copies, int copy) {
  for (int i = 0; i < COPIED_BUFFERS; i++)
    GEMMLAB_TRY(
        copy_bytes(copies->originals[i].memory, buffer_in(copies, copy, i), copies->originals[i].bytes));
  return GEMMLAB_OK;
}

gemmlab_status copies_compare(const operand_copies *copies, int count, bool differs[GEMMLAB_MOST_COPIES]) {
  gemmlab_card card;
  GEMMLAB_TRY(gemmlab_current_card(&card));
  GEMMLAB_TRY_CUDA(cudaMemsetAsync(marks_of(copies), 0, count, cudaStreamPerThread));
  const dim3 grid(ceil_div(int64_t{card.sm_count} * BLOCKS_PER_SM, count), count);
  GEMMLAB_TRY(launch(mark_different, {.grid = grid, .block = THREADS}, card, cudaStreamPerThread,
                     reinterpret_cast<const uint4 *>(copies->memory), copies->stride / sizeof(uint4),
                     marks_of(copies)));
  GEMMLAB_TRY(copy_bytes(differs, marks_of(copies), count));
  return gemmlab_cuda_status(cudaStreamSynchronize(cudaStreamPerThread), "comparing the operands' copies");
}
