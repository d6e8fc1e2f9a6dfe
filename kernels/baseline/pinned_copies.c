#include "baseline/pinned_copies.h"

#include <stdalign.h>
#include <string.h>

struct gemmlab_pinned {
  gemmlab_pinned *next;
  size_t size;
  alignas(16) char bytes[];
};

/* Equal bytes are kept once, so capturing the same calls again takes no more memory. */
static gemmlab_status pin(gemmlab_pinned **list, const void *bytes, size_t size, void **pinned) {
  while (*list && ((*list)->size != size || memcmp((*list)->bytes, bytes, size) != 0))
    list = &(*list)->next;
  if (!*list) {
    gemmlab_pinned *made;
    enum cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed; /* or the capture forbids allocating */
    GEMMLAB_TRY_CUDA(cudaThreadExchangeStreamCaptureMode(&mode));
    const cudaError_t allocated = cudaMallocHost((void **)&made, sizeof *made + size);
    GEMMLAB_TRY_CUDA(cudaThreadExchangeStreamCaptureMode(&mode));
    GEMMLAB_TRY(gemmlab_cuda_status(allocated, "allocating pinned memory"));
    *made = (gemmlab_pinned){.size = size};
    memcpy(made->bytes, bytes, size);
    *list = made;
  }
  *pinned = (*list)->bytes;
  return GEMMLAB_OK;
}

/* CUDA 13 gave both calls a parameter for the edges' data. */
#if CUDART_VERSION >= 13000
#define WITH_EDGES(nodes) nodes, NULL
#else
#define WITH_EDGES(nodes) nodes
#endif

static bool has_type(cudaGraphNode_t node, enum cudaGraphNodeType wanted) {
  enum cudaGraphNodeType type;
  return node && cudaGraphNodeGetType(node, &type) == cudaSuccess && type == wanted;
}

gemmlab_status gemmlab_pin_last_copy(gemmlab_pinned **list, cudaStream_t stream) {
  enum cudaStreamCaptureStatus capture;
  const cudaGraphNode_t *last;
  size_t count = 0;
  GEMMLAB_TRY_CUDA(cudaStreamGetCaptureInfo(stream, &capture, NULL, NULL, WITH_EDGES(&last), &count));
  if (capture != cudaStreamCaptureStatusActive || count != 1)
    return GEMMLAB_OK;
  cudaGraphNode_t node = *last;
  if (has_type(node, cudaGraphNodeTypeKernel))
    GEMMLAB_TRY_CUDA(cudaGraphNodeGetDependencies(*last, WITH_EDGES(&node), &count));
  if (!has_type(node, cudaGraphNodeTypeMemcpy))
    return GEMMLAB_OK;
  struct cudaMemcpy3DParms copy;
  struct cudaPointerAttributes source;
  GEMMLAB_TRY_CUDA(cudaGraphMemcpyNodeGetParams(node, &copy));
  GEMMLAB_TRY_CUDA(cudaPointerGetAttributes(&source, copy.srcPtr.ptr));
  if (source.type != cudaMemoryTypeUnregistered)
    return GEMMLAB_OK;
  GEMMLAB_TRY(pin(list, copy.srcPtr.ptr, copy.extent.width, &copy.srcPtr.ptr));
  GEMMLAB_TRY_CUDA(cudaGraphMemcpyNodeSetParams(node, &copy));
  return GEMMLAB_OK;
}

void gemmlab_free_pinned(gemmlab_pinned *list) {
  while (list) {
    gemmlab_pinned *next = list->next;
    cudaFreeHost(list);
    list = next;
  }
}
