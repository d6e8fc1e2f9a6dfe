#include "dropin/lt_attributes.h"

#include <cublasLt.h>
#include <pthread.h>
#include <string.h>

/* Both kinds' functions have this form. With no room for the value, it gives the size alone. */
static bool ask(descriptor_kind *kind, void *descriptor, int id, void *value, size_t room, size_t *bytes) {
  cublasStatus_t (*get)(void *, int, void *, size_t, size_t *) = real_address(&kind->get);
  return get && get(descriptor, id, value, room, bytes) == CUBLAS_STATUS_SUCCESS;
}

bool read_attribute(descriptor_kind *kind, void *descriptor, int id, void *value, size_t bytes) {
  return descriptor && ask(kind, descriptor, id, value, bytes, &(size_t){0});
}

static void *fresh_descriptor(descriptor_kind *kind) {
  cublasLtMatrixLayout_t layout = NULL;
  cublasLtMatmulDesc_t operation = NULL;
  if (!real_address(&kind->create) || !real_address(&kind->destroy))
    return NULL;
  if (kind->is_layout)
    REAL(cublasLtMatrixLayoutCreate, &kind->create)(&layout, CUDA_R_32F, 1, 1, 1);
  else
    REAL(cublasLtMatmulDescCreate, &kind->create)(&operation, CUBLAS_COMPUTE_32F, CUDA_R_32F);
  return kind->is_layout ? (void *)layout : (void *)operation;
}

static bool is_among(uint64_t attributes, int id) { return id < 64 && attributes >> id & 1; }

static bool list_defaults(descriptor_kind *kind, void *fresh) {
  for (int id = 0; id < ATTRIBUTE_IDS; id++) {
    attribute_default *next = &kind->unknown[kind->unknown_count];
    if (is_among(kind->known, id) || !ask(kind, fresh, id, NULL, 0, &next->bytes))
      continue;
    if (next->bytes > sizeof next->value || !read_attribute(kind, fresh, id, next->value, next->bytes))
      return false;
    next->id = id;
    kind->unknown_count++;
  }
  return true;
}

static void survey(descriptor_kind *kind) {
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  pthread_mutex_lock(&lock);
  void *fresh = kind->is_surveyed ? NULL : fresh_descriptor(kind);
  if (fresh) {
    kind->has_defaults = list_defaults(kind, fresh);
    cublasStatus_t (*destroy)(void *) = real_address(&kind->destroy);
    destroy(fresh);
  }
  kind->is_surveyed = true;
  pthread_mutex_unlock(&lock);
}

bool has_only_known_attributes(descriptor_kind *kind, void *descriptor, uint64_t also_known) {
  if (!kind->is_surveyed)
    survey(kind);
  for (const attribute_default *usual = kind->unknown; usual < kind->unknown + kind->unknown_count; usual++) {
    if (is_among(also_known, usual->id))
      continue;
    uint8_t value[MOST_ATTRIBUTE_BYTES];
    if (!read_attribute(kind, descriptor, usual->id, value, usual->bytes) ||
        memcmp(value, usual->value, usual->bytes) != 0)
      return false;
  }
  return kind->has_defaults;
}
