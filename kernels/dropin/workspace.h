/* Device memory for the length of one product. The thread's capture mode must be relaxed. */
#pragma once

#include <cuda_runtime_api.h>
#include <stdbool.h>

typedef struct workspace {
  void *memory; /* NULL if there is no room */
  bool belongs_to_graph;
} workspace;

workspace borrow_workspace(size_t bytes, int device, cudaStream_t stream);

/* Once the product is enqueued. */
void return_workspace(workspace borrowed, cudaStream_t stream);
