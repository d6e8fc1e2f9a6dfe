/* Stands in for gemmlab's kernels and for the CUDA runtime, inside the interposer. Arguments are checked by
 * the library's own code. Like the split kernels, an f32 plan for `best` needs a workspace as large as A and
 * B. */
#include "common/scales.h"
#include "common/status.h"
#include "tests/dropin/stand_ins.h"

#include <stdatomic.h>

static atomic_long live_plans, plans_made;
static atomic_size_t device_bytes;
static _Thread_local enum cudaStreamCaptureMode capture_mode = cudaStreamCaptureModeGlobal;

struct gemmlab_plan {
  gemmlab_problem problem;
  bool is_fma;
};

gemmlab_status gemmlab_current_card(gemmlab_card *card) {
  *card = (gemmlab_card){.code_arch = getenv("IS_AMPERE") ? 80 : 90};
  return GEMMLAB_OK;
}

const gemmlab_strategy *gemmlab_strategy_find(const char *name) {
  static const gemmlab_strategy best = {.arithmetic = "varies"}, best_fma = {.arithmetic = "fma"};
  return strcmp(name, "best") == 0 ? &best : strcmp(name, "best_fma") == 0 ? &best_fma : NULL;
}

gemmlab_status gemmlab_plan_create_with_options(gemmlab_plan **plan, const gemmlab_strategy *strategy,
                                                int variant, const gemmlab_problem *problem,
                                                const gemmlab_plan_options *options) {
  CHECK(variant == GEMMLAB_ANY_VARIANT && options->caller_workspace);
  GEMMLAB_TRY(gemmlab_check_problem(problem));
  *plan = malloc(sizeof **plan);
  const bool is_fma = strcmp(strategy->arithmetic, "fma") == 0;
  **plan = (gemmlab_plan){*problem, is_fma || (problem->type == GEMMLAB_F32 && problem->batch > 1)};
  live_plans++;
  plans_made++;
  return GEMMLAB_OK;
}

void gemmlab_plan_destroy(gemmlab_plan *plan) {
  live_plans -= plan != NULL;
  free(plan);
}

const char *gemmlab_plan_arithmetic(const gemmlab_plan *plan) { return plan->is_fma ? "fma" : "tensor"; }

size_t gemmlab_plan_workspace_bytes(const gemmlab_plan *plan) {
  const gemmlab_problem *p = &plan->problem;
  return p->type == GEMMLAB_F32 && !plan->is_fma ? (size_t)((p->m + p->n) * p->k) * sizeof(float) : 0;
}

static cudaDataType stored_as(gemmlab_type type) {
  return type == GEMMLAB_F64    ? CUDA_R_64F
         : type == GEMMLAB_F16  ? CUDA_R_16F
         : type == GEMMLAB_BF16 ? CUDA_R_16BF
         : type == GEMMLAB_E4M3 ? CUDA_R_8F_E4M3
         : type == GEMMLAB_I8   ? CUDA_R_8I
         : type == GEMMLAB_I32  ? CUDA_R_32I
                                : CUDA_R_32F;
}

/* A host_array is smaller than one block. */
static int64_t step_of(gemmlab_scale_layout scales) { return gemmlab_scale_index(scales, 0, 1, 0); }

static void compute(const gemmlab_problem *p, const gemmlab_operands *operands, double added_error) {
  const cudaDataType inputs = stored_as(p->type), output = stored_as(gemmlab_c_type(p));
  const view c = view_of(output, operands->c, true, p->ldc, p->stride_c);
  multiply_on_host(
      (host_product){gemmlab_item_count(p), p->m, p->n, p->k, operands->scalars->alpha,
                     p->beta != 0 ? operands->scalars->beta : 0,
                     view_of(inputs, operands->a, !p->trans_a, p->lda, p->stride_a),
                     view_of(inputs, operands->b, !p->trans_b, p->ldb, p->stride_b), c,
                     (view){output, operands->bias, .across = 1}, c, p->activation == GEMMLAB_RELU,
                     p->activation == GEMMLAB_GELU,
                     (view){CUDA_R_32F, operands->scale_a, .down = step_of(gemmlab_scales_of_a(p))},
                     (view){CUDA_R_32F, operands->scale_b, .across = step_of(gemmlab_scales_of_b(p))}});
  if (added_error != 0)
    store(output, operands->c, 0, load(output, operands->c, 0) + added_error);
}

gemmlab_status gemmlab_plan_run(gemmlab_plan *plan, const gemmlab_operands *operands, gemmlab_stream stream) {
  const gemmlab_problem *p = &plan->problem;
  GEMMLAB_TRY(gemmlab_check_operands(p, operands));
  const size_t needed = gemmlab_plan_workspace_bytes(plan);
  CHECK(needed == 0 || (operands->workspace_bytes >= needed && *(size_t *)operands->workspace >= needed));
  if (gemmlab_a_extent(p) <= ELEMENTS && gemmlab_b_extent(p) <= ELEMENTS && gemmlab_c_extent(p) <= ELEMENTS)
    compute(p, operands, stream->run_status == GEMMLAB_OK ? stream->added_error : 1);
  stream->runs++;
  stream->type = p->type;
  stream->is_fma = plan->is_fma;
  stream->workspace = operands->workspace;
  stream->live_plans = live_plans, stream->plans_made = plans_made, stream->device_bytes = device_bytes;
  return stream->run_status;
}

// clang-format off
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
#pragma GCC diagnostic ignored "-Wunused-parameter"
#define DONE(effect) { effect; return cudaSuccess; }
#define MAY_WAIT(stream) CHECK(capture_mode == cudaStreamCaptureModeRelaxed && !(stream)->capturing)

cudaError_t cudaGetDevice(int *device) DONE(*device = 0)
cudaError_t cudaGetLastError(void) DONE()
const char *cudaGetErrorString(cudaError_t error) { return ""; }
cudaError_t cudaMemGetInfo(size_t *free_bytes, size_t *bytes) DONE(*free_bytes = *bytes = (size_t)80 << 30)
cudaError_t cudaMemPoolCreate(cudaMemPool_t *pool, const struct cudaMemPoolProps *asked) DONE(*pool = malloc(1))
cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t pool, enum cudaMemPoolAttr name, void *value) DONE()

/* A block is just its size. */
cudaError_t cudaMallocFromPoolAsync(void **memory, size_t bytes, cudaMemPool_t pool, cudaStream_t stream)
  DONE(MAY_WAIT(stream); *memory = malloc(sizeof bytes); device_bytes += *(size_t *)*memory = bytes)
cudaError_t cudaFreeAsync(void *memory, cudaStream_t stream)
  DONE(MAY_WAIT(stream); device_bytes -= *(size_t *)memory; *(size_t *)memory = 0)
cudaError_t cudaMemcpy2DAsync(void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t width,
                              size_t rows, enum cudaMemcpyKind kind, cudaStream_t stream)
  DONE(MAY_WAIT(stream); for (size_t i = 0; i < rows; i++)
         memcpy((char *)to + i * to_pitch, (const char *)from + i * from_pitch, width))

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *made, unsigned flags) DONE(*made = calloc(1, sizeof **made))
cudaError_t cudaStreamDestroy(cudaStream_t stream) DONE(free(stream))
cudaError_t cudaStreamSynchronize(cudaStream_t stream) DONE(MAY_WAIT(stream))
cudaError_t cudaEventCreate(cudaEvent_t *event) DONE(*event = malloc(1))
cudaError_t cudaEventDestroy(cudaEvent_t event) DONE(free(event))
cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) DONE(MAY_WAIT(stream))
cudaError_t cudaEventElapsedTime(float *ms, cudaEvent_t start, cudaEvent_t end) DONE(*ms = 1)

cudaError_t cudaThreadExchangeStreamCaptureMode(enum cudaStreamCaptureMode *mode)
  DONE(const enum cudaStreamCaptureMode before = capture_mode; capture_mode = *mode; *mode = before)
cudaError_t cudaStreamIsCapturing(cudaStream_t stream, enum cudaStreamCaptureStatus *status)
  DONE(*status = stream->capturing ? cudaStreamCaptureStatusActive : cudaStreamCaptureStatusNone)
cudaError_t cudaStreamGetCaptureInfo(cudaStream_t stream, enum cudaStreamCaptureStatus *status,
                                     unsigned long long *capture, cudaGraph_t *graph, const cudaGraphNode_t **nodes,
#if CUDART_VERSION >= 13000
                                     const cudaGraphEdgeData **edges,
#endif
                                     size_t *count)
  DONE(cudaStreamIsCapturing(stream, status); *graph = stream->capturing; *capture = (*graph)->capture)
cudaError_t cudaUserObjectCreate(cudaUserObject_t *tie, void *context, cudaHostFn_t destroy, unsigned count,
                                 unsigned flags)
  DONE(*tie = malloc(sizeof **tie); (*tie)->context = context; (*tie)->destroy = destroy)
cudaError_t cudaUserObjectRelease(cudaUserObject_t tie, unsigned count) DONE(tie->destroy(tie->context))
cudaError_t cudaGraphRetainUserObject(cudaGraph_t graph, cudaUserObject_t tie, unsigned count, unsigned flags)
  DONE(CHECK(graph->tie_count < MOST_TIES); graph->ties[graph->tie_count++] = *tie; free(tie))
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
