/* Each device has a stream-ordered pool with a limit. All threads, streams and shapes share it, so it holds
 * about as much as the largest product needs.
 *
 * Under capture that would put allocation nodes in the graph, and a graph with those cannot be cloned, nested
 * or instantiated twice. So a capture gets a buffer that lives until its graph and every copy are destroyed.
 * Graphs may run side by side, and therefore share none. */
#include "dropin/workspace.h"

#include "dropin/settings.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>

enum {
  MOST_DEVICES = 64,
  SHARE_OF_CARD = 32,               /* the default limit is the card's memory over this */
  POOL_STEP = 32 << 20,             /* the driver grows a pool by so many bytes */
  BYTES_ALWAYS_KEPT = 192 << 20,    /* once it has grown so far */
  BYTES_FOR_MANY_GRAPHS = 192 << 20 /* one graph alone may take more */
};

typedef struct graph_buffer {
  void *memory;
  size_t bytes;
  unsigned long long capture;
  cudaStream_t stream;
  atomic_bool is_abandoned;
  struct graph_buffer *next;
} graph_buffer;

typedef struct device_memory {
  cudaMemPool_t pool;
  size_t limit, largest_loan, graph_bytes;
  graph_buffer *buffers;
} device_memory;

static device_memory devices[MOST_DEVICES];
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static size_t in_whole_steps(size_t bytes) { return (bytes + POOL_STEP - 1) / POOL_STEP * POOL_STEP; }

static bool make_pool(device_memory *own, int device) {
  size_t free_bytes, card_bytes;
  if (cudaMemGetInfo(&free_bytes, &card_bytes) != cudaSuccess)
    return false;
  own->limit = settings()->memory_mib ? settings()->memory_mib << 20 : card_bytes / SHARE_OF_CARD;
  const struct cudaMemPoolProps properties = {.allocType = cudaMemAllocationTypePinned,
                                              .location = {.type = cudaMemLocationTypeDevice, .id = device},
                                              .maxSize = in_whole_steps(own->limit)};
  cudaMemPool_t pool;
  if (cudaMemPoolCreate(&pool, &properties) != cudaSuccess)
    return false;
  /* Or one of the program's streams could be made to wait for another. */
  cudaMemPoolSetAttribute(pool, cudaMemPoolReuseAllowInternalDependencies, &(int){0});
  own->pool = pool;
  return true;
}

/* The pool gives the rest back whenever the program synchronises. Growing again is slow, and streams that run
 * side by side need more than one loan. */
static void keep_what_is_needed(const device_memory *own) {
  const size_t needed = in_whole_steps(own->largest_loan) + in_whole_steps(own->graph_bytes);
  uint64_t bytes = needed > BYTES_ALWAYS_KEPT ? needed : BYTES_ALWAYS_KEPT;
  cudaMemPoolSetAttribute(own->pool, cudaMemPoolAttrReleaseThreshold, &bytes);
}

/* CUDA calls this from a thread that may make no call of CUDA's. */
static void abandon(void *buffer) { ((graph_buffer *)buffer)->is_abandoned = true; }

static void free_abandoned(device_memory *own, cudaStream_t stream) {
  for (graph_buffer **link = &own->buffers, *buffer; (buffer = *link);) {
    if (!buffer->is_abandoned || cudaFreeAsync(buffer->memory, stream) != cudaSuccess) {
      link = &buffer->next;
      continue;
    }
    own->graph_bytes -= buffer->bytes;
    keep_what_is_needed(own);
    *link = buffer->next;
    free(buffer);
  }
}

static bool is_within_limit(const device_memory *own, size_t bytes) {
  return own->graph_bytes + bytes <= own->limit;
}

static void *allocate(const device_memory *own, size_t bytes, cudaStream_t stream) {
  void *memory;
  return cudaMallocFromPoolAsync(&memory, bytes, own->pool, stream) == cudaSuccess ? memory : NULL;
}

static void *lend_to_stream(device_memory *own, size_t bytes, cudaStream_t stream) {
  free_abandoned(own, stream);
  if (!is_within_limit(own, bytes))
    return NULL;
  /* A loan that is a little larger than the last would get a new block beside that one. */
  void *memory = allocate(own, bytes > POOL_STEP ? in_whole_steps(bytes) : bytes, stream);
  if (memory && bytes > own->largest_loan) {
    own->largest_loan = bytes;
    keep_what_is_needed(own);
  }
  return memory;
}

static bool graphs_have_room(const device_memory *own, unsigned long long capture, size_t bytes) {
  for (const graph_buffer *buffer = own->buffers; buffer; buffer = buffer->next)
    if (buffer->capture != capture && own->graph_bytes + bytes > BYTES_FOR_MANY_GRAPHS)
      return false;
  return is_within_limit(own, bytes);
}

static bool tie_to_graph(graph_buffer *buffer, cudaGraph_t graph) {
  cudaUserObject_t tie;
  if (cudaUserObjectCreate(&tie, buffer, abandon, 1, cudaUserObjectNoDestructorSync) != cudaSuccess) {
    abandon(buffer);
    return false;
  }
  if (cudaGraphRetainUserObject(graph, tie, 1, cudaGraphUserObjectMove) == cudaSuccess)
    return true;
  cudaUserObjectRelease(tie, 1);
  return false;
}

/* Allocates on `aside`, a stream outside the capture. */
static void *add_buffer(device_memory *own, graph_buffer wanted, cudaGraph_t graph, cudaStream_t aside) {
  free_abandoned(own, aside);
  graph_buffer *buffer = graphs_have_room(own, wanted.capture, wanted.bytes) ? malloc(sizeof *buffer) : NULL;
  if (!buffer || !(wanted.memory = allocate(own, wanted.bytes, aside))) {
    free(buffer);
    return NULL;
  }
  wanted.next = own->buffers;
  *buffer = wanted;
  own->buffers = buffer;
  own->graph_bytes += buffer->bytes;
  keep_what_is_needed(own);
  return tie_to_graph(buffer, graph) && cudaStreamSynchronize(aside) == cudaSuccess ? wanted.memory : NULL;
}

static void *lend_to_graph(device_memory *own, size_t bytes, cudaStream_t stream) {
  enum cudaStreamCaptureStatus status;
  unsigned long long capture;
  cudaGraph_t graph;
#if CUDART_VERSION >= 13000
  const cudaError_t error = cudaStreamGetCaptureInfo(stream, &status, &capture, &graph, NULL, NULL, NULL);
#else
  const cudaError_t error = cudaStreamGetCaptureInfo(stream, &status, &capture, &graph, NULL, NULL);
#endif
  if (error != cudaSuccess || status != cudaStreamCaptureStatusActive)
    return NULL;
  /* The products of one stream follow each other in the graph too. */
  for (const graph_buffer *buffer = own->buffers; buffer; buffer = buffer->next)
    if (buffer->capture == capture && buffer->stream == stream && buffer->bytes >= bytes &&
        !buffer->is_abandoned)
      return buffer->memory;
  cudaStream_t aside;
  if (cudaStreamCreateWithFlags(&aside, cudaStreamNonBlocking) != cudaSuccess)
    return NULL;
  void *memory =
      add_buffer(own, (graph_buffer){.bytes = bytes, .capture = capture, .stream = stream}, graph, aside);
  cudaStreamDestroy(aside);
  return memory;
}

workspace borrow_workspace(size_t bytes, int device, cudaStream_t stream) {
  enum cudaStreamCaptureStatus capture;
  if (device >= MOST_DEVICES || cudaStreamIsCapturing(stream, &capture) != cudaSuccess)
    return (workspace){0};
  device_memory *own = &devices[device];
  workspace borrowed = {.belongs_to_graph = capture != cudaStreamCaptureStatusNone};
  pthread_mutex_lock(&lock);
  if (own->pool || make_pool(own, device))
    borrowed.memory = (borrowed.belongs_to_graph ? lend_to_graph : lend_to_stream)(own, bytes, stream);
  pthread_mutex_unlock(&lock);
  return borrowed;
}

void return_workspace(workspace borrowed, cudaStream_t stream) {
  if (borrowed.memory && !borrowed.belongs_to_graph)
    cudaFreeAsync(borrowed.memory, stream);
}
