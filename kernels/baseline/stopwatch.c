#include "baseline/stopwatch.h"

#include <math.h>
#include <stdlib.h>

/* Kernels that start early need dozens of launches to reach their steady pace. In shorter graphs the shortest
 * of them would not rank as they do in the benchmark. */
enum { QUICK_MOST_CALLS = 256, QUICK_SAMPLES = 3 };
#define QUICK_SAMPLE_US 150.0

/* A graph keeps the address, not the bytes, and ordinary host memory may be a stack that is gone by then. */
static bool copies_from_pageable(cudaGraphNode_t node) {
  enum cudaGraphNodeType type;
  struct cudaMemcpy3DParms copy;
  struct cudaPointerAttributes source;
  return cudaGraphNodeGetType(node, &type) == cudaSuccess && type == cudaGraphNodeTypeMemcpy &&
         cudaGraphMemcpyNodeGetParams(node, &copy) == cudaSuccess &&
         cudaPointerGetAttributes(&source, copy.srcPtr.ptr) == cudaSuccess &&
         source.type == cudaMemoryTypeUnregistered;
}

static gemmlab_status check_nodes(cudaGraph_t captured, size_t count) {
  cudaGraphNode_t *nodes = (cudaGraphNode_t *)calloc(count, sizeof(cudaGraphNode_t));
  if (!nodes)
    return gemmlab_fail(GEMMLAB_OUT_OF_MEMORY, "no host memory to list a graph's nodes");
  gemmlab_status status = gemmlab_cuda_status(cudaGraphGetNodes(captured, nodes, &count), "listing a graph");
  for (size_t i = 0; i < count && status == GEMMLAB_OK; i++)
    if (copies_from_pageable(nodes[i]))
      status = gemmlab_fail(GEMMLAB_UNSUPPORTED, "a call copies from pageable host memory");
  free((void *)nodes);
  return status;
}

static gemmlab_status instantiate(cudaGraph_t captured, int calls, cudaGraphExec_t *graph) {
  size_t nodes = 0;
  GEMMLAB_TRY_CUDA(cudaGraphGetNodes(captured, NULL, &nodes));
  if (nodes < (size_t)calls)
    return gemmlab_fail(GEMMLAB_UNSUPPORTED, "%d calls put %zu operations on the stream", calls, nodes);
  GEMMLAB_TRY(check_nodes(captured, nodes));
  return gemmlab_cuda_status(cudaGraphInstantiateWithFlags(graph, captured, 0), "instantiating a graph");
}

gemmlab_status gemmlab_capture(gemmlab_call call, int calls, cudaStream_t stream, cudaGraphExec_t *graph) {
  *graph = NULL;
  GEMMLAB_TRY_CUDA(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
  gemmlab_status status = GEMMLAB_OK;
  for (int i = 0; i < calls && status == GEMMLAB_OK; i++)
    status = call.enqueue(call.context);
  cudaGraph_t captured = NULL;
  const cudaError_t ended = cudaStreamEndCapture(stream, &captured);
  if (status == GEMMLAB_OK)
    status = gemmlab_cuda_status(ended, "capturing a graph");
  if (status == GEMMLAB_OK)
    status = instantiate(captured, calls, graph);
  if (captured)
    cudaGraphDestroy(captured);
  if (ended != cudaSuccess)
    cudaGetLastError(); /* reported through the status alone */
  return status;
}

static gemmlab_status replay_between(cudaEvent_t start, cudaEvent_t stop, cudaGraphExec_t graph, bool lead_in,
                                     cudaStream_t stream) {
  if (lead_in)
    GEMMLAB_TRY_CUDA(cudaGraphLaunch(graph, stream));
  GEMMLAB_TRY_CUDA(cudaEventRecord(start, stream));
  GEMMLAB_TRY_CUDA(cudaGraphLaunch(graph, stream));
  GEMMLAB_TRY_CUDA(cudaEventRecord(stop, stream));
  return GEMMLAB_OK;
}

gemmlab_status gemmlab_elapsed_us(cudaEvent_t start, cudaEvent_t stop, double *us) {
  float ms = 0;
  GEMMLAB_TRY_CUDA(cudaEventSynchronize(stop));
  GEMMLAB_TRY_CUDA(cudaEventElapsedTime(&ms, start, stop));
  *us = 1e3 * ms;
  return GEMMLAB_OK;
}

gemmlab_status gemmlab_replay_us(cudaGraphExec_t graph, bool lead_in, cudaStream_t stream, double *us) {
  cudaEvent_t start, stop;
  GEMMLAB_TRY_CUDA(cudaEventCreate(&start));
  gemmlab_status status = gemmlab_cuda_status(cudaEventCreate(&stop), "creating an event");
  if (status == GEMMLAB_OK) {
    status = replay_between(start, stop, graph, lead_in, stream);
    if (status == GEMMLAB_OK)
      status = gemmlab_elapsed_us(start, stop, us);
    cudaEventDestroy(stop);
  }
  cudaEventDestroy(start);
  return status;
}

static gemmlab_status least_us(gemmlab_call call, int calls, int samples, cudaStream_t stream, double *us) {
  cudaGraphExec_t graph;
  GEMMLAB_TRY(gemmlab_capture(call, calls, stream, &graph));
  gemmlab_status status = GEMMLAB_OK;
  *us = INFINITY;
  for (int i = 0; i < samples && status == GEMMLAB_OK; i++) {
    double replay_us = INFINITY;
    status = gemmlab_replay_us(graph, true, stream, &replay_us);
    *us = fmin(*us, replay_us / calls);
  }
  cudaGraphExecDestroy(graph);
  return status;
}

int gemmlab_quick_calls(double call_us) {
  return (int)fmin(ceil(QUICK_SAMPLE_US / call_us), QUICK_MOST_CALLS);
}

gemmlab_status gemmlab_quick_us(gemmlab_call call, cudaStream_t stream, double *us) {
  GEMMLAB_TRY(least_us(call, 1, 1, stream, us));
  if (*us > QUICK_SAMPLES * QUICK_SAMPLE_US)
    return GEMMLAB_OK;
  return least_us(call, gemmlab_quick_calls(*us), QUICK_SAMPLES, stream, us);
}
