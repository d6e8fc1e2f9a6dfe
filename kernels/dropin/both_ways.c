#include "dropin/both_ways.h"

#include <math.h>
#include <stdlib.h>

static size_t element_size(const gemmlab_problem *problem) { return gemmlab_type_size(type_of_c(problem)); }

static size_t element_count(const gemmlab_problem *problem) {
  return (size_t)(problem->batch * problem->m * problem->n);
}

/* The gaps between C's rows may belong to other streams' work, so they are never written. */
static bool copy_c(const product *product, char *host, bool to_host) {
  const gemmlab_problem *p = &product->problem;
  const size_t size = element_size(p), width = (size_t)p->n * size, pitch = (size_t)p->ldc * size;
  const int64_t pieces = p->stride_c == p->m * p->ldc ? 1 : p->batch;
  const size_t rows = (size_t)(p->batch / pieces * p->m);
  cudaError_t error = cudaSuccess;
  for (int64_t i = 0; i < pieces && error == cudaSuccess; i++, host += rows * width) {
    char *c = (char *)product->operands.c + (size_t)(i * p->stride_c) * size;
    error = to_host
                ? cudaMemcpy2DAsync(host, width, c, pitch, width, rows, cudaMemcpyDefault, product->stream)
                : cudaMemcpy2DAsync(c, pitch, host, width, width, rows, cudaMemcpyDefault, product->stream);
  }
  return cudaStreamSynchronize(product->stream) == cudaSuccess && error == cudaSuccess;
}

static bool fetch_result(const both_ways *both, const product *product, void *host, float *ms) {
  return cudaEventRecord(both->end, product->stream) == cudaSuccess && copy_c(product, host, true) &&
         cudaEventElapsedTime(ms, both->start, both->end) == cudaSuccess;
}

static double largest_difference(const gemmlab_problem *problem, const char *own_c, const char *cublas_c) {
  const gemmlab_type type = type_of_c(problem);
  const size_t size = element_size(problem), bytes = element_count(problem) * size;
  double difference = 0, largest = 0;
  for (size_t at = 0; at < bytes; at += size) {
    const double own = value_at(type, own_c + at), theirs = value_at(type, cublas_c + at);
    if (isfinite(own) && isfinite(theirs)) {
      difference = fmax(difference, fabs(own - theirs));
      largest = fmax(largest, fabs(theirs));
    } else if (own != theirs && !(isnan(own) && isnan(theirs)))
      return INFINITY;
  }
  return difference > 0 ? difference / largest : 0;
}

void both_ways_start(both_ways *both, const product *product) {
  enum cudaStreamCaptureStatus capture;
  if (cudaStreamIsCapturing(product->stream, &capture) != cudaSuccess ||
      capture != cudaStreamCaptureStatusNone || !(both->record = report_next_comparison()))
    return;
  const size_t bytes = element_count(&product->problem) * element_size(&product->problem);
  both->other_c = malloc(bytes);
  both->own_c = malloc(bytes);
  if (!both->other_c || !both->own_c || cudaEventCreate(&both->start) != cudaSuccess ||
      cudaEventCreate(&both->end) != cudaSuccess || !copy_c(product, both->other_c, true) ||
      cudaEventRecord(both->start, product->stream) != cudaSuccess)
    both_ways_finish(both, product, false);
}

bool both_ways_switch(both_ways *both, const product *product) {
  if (!fetch_result(both, product, both->own_c, &both->record->own_ms) ||
      !copy_c(product, both->other_c, false))
    return false;
  cudaEventRecord(both->start, product->stream);
  return true;
}

void both_ways_finish(both_ways *both, const product *product, bool both_ran) {
  call_comparison *record = both->record;
  if (both_ran && fetch_result(both, product, both->other_c, &record->cublas_ms)) {
    record->problem = product->problem;
    record->difference = largest_difference(&product->problem, both->own_c, both->other_c);
    record->is_whole = true;
  }
  if (both->start)
    cudaEventDestroy(both->start);
  if (both->end)
    cudaEventDestroy(both->end);
  free(both->other_c);
  free(both->own_c);
  *both = (both_ways){0};
}
