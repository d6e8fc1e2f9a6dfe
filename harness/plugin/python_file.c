/* A Python file: functions that take PyTorch tensors, and fill C or return it. */
#include "harness/plugin/python_file.h"

#include "common/scales.h"
#include "common/status.h"
#include "harness/base/clock.h"
#include "harness/base/features.h"
#include "harness/base/text.h"
#include "harness/measure/worker.h"
#include "harness/plugin/loaded.h"
#include "harness/plugin/pytorch.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* For importing, and for the first call on a shape, in which Triton compiles and tunes. */
#define PREPARING_LIMIT_S 600.0

enum { TENSOR_A, TENSOR_B, TENSOR_C, TENSOR_SCALE_A, TENSOR_SCALE_B, TENSOR_COUNT };

typedef struct call_form {
  const char *text;
  int count, tensors[TENSOR_COUNT];
  bool returns_result;
} call_form;

static const call_form RETURNS = {"(a, b) returns C", 2, {TENSOR_A, TENSOR_B}, true},
                       FILLS = {"(a, b, c) fills c", 3, {TENSOR_A, TENSOR_B, TENSOR_C}, false},
                       SCALES_AND_RETURNS = {"(a, b, scale_a, scale_b) returns C",
                                             4,
                                             {TENSOR_A, TENSOR_B, TENSOR_SCALE_A, TENSOR_SCALE_B},
                                             true},
                       FILLS_THIRD = {"(a, b, c, scale_a, scale_b) fills c",
                                      5,
                                      {TENSOR_A, TENSOR_B, TENSOR_C, TENSOR_SCALE_A, TENSOR_SCALE_B},
                                      false},
                       FILLS_LAST = {"(a, b, scale_a, scale_b, c) fills c",
                                     5,
                                     {TENSOR_A, TENSOR_B, TENSOR_SCALE_A, TENSOR_SCALE_B, TENSOR_C},
                                     false};

typedef struct python_function {
  PyObject *callable;
  const call_form *form;
} python_function;

typedef struct python_job {
  PyObject *tensors; /* tuples of them by their addresses, so that making them is not timed */
  bool has_run;
} python_job;

static call_purpose purpose;

void python_set_purpose(call_purpose new_purpose) { purpose = new_purpose; }

/* ---- Off the clock ---- */

static double begin_preparing(void) {
  worker_grant(PREPARING_LIMIT_S);
  return monotonic_s();
}

static void end_preparing(double start_s) { worker_grant(monotonic_s() - start_s - PREPARING_LIMIT_S); }

/* ---- Calling ---- */

static gemmlab_status fail_by_exception(const gemmlab_job *job, cudaStream_t stream) {
  const gemmlab_problem *p = &job->problem;
  enum cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
  const bool is_alive =
      cudaStreamIsCapturing(stream, &capture) == cudaSuccess &&
      (capture != cudaStreamCaptureStatusNone || cudaStreamSynchronize(stream) == cudaSuccess);
  /* Code that objects to being captured is timed in another way, and has done no wrong. */
  const bool declines = purpose == CALLS_PROBED && is_alive;
  const python_text exception =
      python_take_exception(!declines && purpose != CALLS_SAMPLED && capture == cudaStreamCaptureStatusNone);
  if (declines)
    complain("%s was not probed at %" PRId64 "x%" PRId64 "x%" PRId64 ", where it raised %s",
             job->strategy->name, p->m, p->n, p->k, exception.text);
  return gemmlab_fail(declines ? GEMMLAB_UNSUPPORTED : GEMMLAB_CUDA_ERROR, "it raised %s", exception.text);
}

static strided_matrix matrix_of(const void *data, int64_t rows, int64_t columns, int64_t ld,
                                bool by_columns) {
  return (strided_matrix){data, {rows, columns}, {by_columns ? 1 : ld, by_columns ? ld : 1}};
}

/* In the shapes that torch._scaled_mm takes: the operand's, with a side of 1 where the scale does not change.
 */
static PyObject *scales_view(const gemmlab_problem *p, const float *scales, bool of_b) {
  const gemmlab_scale_layout layout = gemmlab_scales_of(p, of_b);
  const int64_t lines = layout.line_step ? ceil_div(of_b ? p->n : p->m, 1 << layout.line_shift) : 1;
  const int64_t blocks = layout.k_step ? ceil_div(p->k, GEMMLAB_SCALE_BLOCK) : 1;
  const int64_t line_step = layout.line_step ? layout.line_step : 1;
  const int64_t k_step = layout.k_step ? layout.k_step : of_b ? lines : 1;
  return pytorch_view(GEMMLAB_F32, of_b ? (strided_matrix){scales, {blocks, lines}, {k_step, line_step}}
                                        : (strided_matrix){scales, {lines, blocks}, {line_step, k_step}});
}

static PyObject *make_tensors(const gemmlab_job *job, const gemmlab_operands *operands) {
  const function_view view = view_of(job, operands);
  const gemmlab_problem *p = &view.problem;
  const bool by_columns = owner_of(job)->plugin->request.entry.layout.column_major;
  PyObject *a =
      pytorch_view(p->type, matrix_of(view.operands.a, p->m, p->k, p->lda, by_columns || p->trans_a));
  PyObject *b =
      a ? pytorch_view(p->type, matrix_of(view.operands.b, p->k, p->n, p->ldb, by_columns || p->trans_b))
        : NULL;
  PyObject *c =
      b ? pytorch_view(gemmlab_c_type(p), matrix_of(view.operands.c, p->m, p->n, p->ldc, by_columns)) : NULL;
  if (!p->scaling)
    return py.Py_BuildValue("(NNN)", a, b, c);
  PyObject *scale_a = c ? scales_view(p, view.operands.scale_a, false) : NULL;
  PyObject *scale_b = scale_a ? scales_view(p, view.operands.scale_b, true) : NULL;
  return py.Py_BuildValue("(NNNNN)", a, b, c, scale_a, scale_b);
}

/* The job keeps the reference. */
static PyObject *tensors_for(const gemmlab_job *job, const gemmlab_operands *operands) {
  const python_job *state = job->state;
  PyObject *key = py.Py_BuildValue("(nnn)", (ssize_t)operands->a, (ssize_t)operands->b, (ssize_t)operands->c);
  PyObject *tensors = must_have(key) ? py.PyDict_GetItem(state->tensors, key) : NULL;
  if (!tensors && (tensors = make_tensors(job, operands))) {
    py.PyDict_SetItem(state->tensors, key, tensors);
    py.Py_DecRef(tensors);
  }
  py.Py_DecRef(key);
  return tensors;
}

/* copy_ would convert or broadcast in silence. */
static gemmlab_status check_likeness(PyObject *result, PyObject *c) {
  static const char *const traits[] = {"dtype", "shape", "device"};
  for (size_t i = 0; i < sizeof traits / sizeof *traits; i++) {
    const python_text found = python_text_of(result, traits[i]), wanted = python_text_of(c, traits[i]);
    if (strcmp(found.text, wanted.text) != 0)
      return gemmlab_fail(GEMMLAB_INVALID_ARGUMENT, "its result has the %s %s, and C has %s", traits[i],
                          found.text, wanted.text);
  }
  return GEMMLAB_OK;
}

static void note_output_type(const gemmlab_job *job, PyObject *result) {
  const python_text dtype = python_text_of(result, "dtype");
  settle_output(owner_of(job)->plugin, job->problem.type,
                strcmp(dtype.text, "torch.float32") == 0   ? GEMMLAB_F32
                : strcmp(dtype.text, "torch.float16") == 0 ? GEMMLAB_F16
                                                           : GEMMLAB_BF16);
}

static gemmlab_status deliver(const gemmlab_job *job, PyObject *returned, PyObject *c, cudaStream_t stream) {
  if (!py.PyObject_HasAttrString(returned, "__dlpack__"))
    return gemmlab_fail(GEMMLAB_INVALID_ARGUMENT, "it takes no c, so it must return a tensor, not %.80s",
                        python_text_of(returned, "__class__").text);
  PyObject *result = pytorch_tensor_of(returned);
  if (result && purpose == CALLS_SAMPLED)
    note_output_type(job, result);
  gemmlab_status status = result ? check_likeness(result, c) : fail_by_exception(job, stream);
  if (status == GEMMLAB_OK) {
    PyObject *copied =
        py.PyObject_CallMethod(c, "copy_", "(N)", py.PyObject_CallMethod(result, "detach", NULL));
    status = copied ? GEMMLAB_OK : fail_by_exception(job, stream);
    py.Py_DecRef(copied);
  }
  py.Py_DecRef(result);
  return status;
}

static gemmlab_status call_function(const gemmlab_job *job, const gemmlab_operands *operands,
                                    cudaStream_t stream) {
  const python_function *function = (const python_function *)owner_of(job)->functions + job->problem.type;
  PyObject *tensors = pytorch_use_stream(stream) ? tensors_for(job, operands) : NULL;
  if (!tensors)
    return fail_by_exception(job, stream);
  const call_form *form = function->form;
  PyObject *given[TENSOR_COUNT] = {0};
  for (int i = 0; i < form->count; i++)
    given[i] = py.PyTuple_GetItem(tensors, form->tensors[i]);
  PyObject *arguments = py.Py_BuildValue(&"OOOOO"[TENSOR_COUNT - form->count], given[0], given[1], given[2],
                                         given[3], given[4]);
  PyObject *returned = py.PyObject_CallObject(function->callable, must_have(arguments));
  gemmlab_status status = returned ? GEMMLAB_OK : fail_by_exception(job, stream);
  if (returned && form->returns_result && purpose != CALLS_TIMED)
    status = deliver(job, returned, py.PyTuple_GetItem(tensors, TENSOR_C), stream);
  py.Py_DecRef(returned);
  py.Py_DecRef(arguments);
  return status;
}

static gemmlab_status run_function(const gemmlab_job *job, const gemmlab_operands *operands,
                                   cudaStream_t stream) {
  python_job *state = job->state;
  if (state->has_run || owner_of(job)->plugin->request.timeout_is_named)
    return call_function(job, operands, stream);
  state->has_run = true;
  const double start_s = begin_preparing();
  const gemmlab_status status = call_function(job, operands, stream);
  end_preparing(start_s);
  return status;
}

static gemmlab_status plan_function(gemmlab_job *job) {
  GEMMLAB_TRY(refuse_for_function(job, true, false, false));
  python_job *state = must_have(malloc(sizeof *state));
  *state = (python_job){.tensors = must_have(py.Py_BuildValue("{}"))};
  job->state = state;
  return GEMMLAB_OK;
}

static void release_function(gemmlab_job *job) {
  python_job *state = job->state;
  py.Py_DecRef(state->tensors);
  free(state);
}

/* ---- Loading ---- */

static bool can_take(PyObject *signature, const call_form *form) {
  PyObject *bound =
      py.PyObject_CallMethod(signature, "bind", &"iiiii"[TENSOR_COUNT - form->count], 0, 0, 0, 0, 0);
  py.PyErr_Clear();
  py.Py_DecRef(bound);
  return bound;
}

/* NULL if none fits. Where parameters have defaults, or c could be third or last, their names decide. */
static const call_form *form_of(PyObject *signature, gemmlab_type type) {
  const python_text parameters = python_text_of(signature, NULL);
  const char *scale = gemmlab_is_8_bit(type) ? strcasestr(parameters.text, "scale") : NULL;
  int before_scale = 0;
  for (const char *at = parameters.text; scale && at < scale; at++)
    before_scale += *at == ',';
  const call_form *const named[] = {before_scale == 2 ? &SCALES_AND_RETURNS : &FILLS_THIRD, &FILLS_LAST};
  for (int i = 0; scale && i < 2; i++)
    if (can_take(signature, named[i]))
      return named[i];
  const call_form *const counted[] = {&RETURNS, &FILLS, &SCALES_AND_RETURNS, &FILLS_THIRD};
  for (int i = 0; i < (gemmlab_is_8_bit(type) ? 4 : 2); i++)
    if (can_take(signature, counted[i]))
      return counted[i];
  return NULL;
}

/* A built-in such as torch.matmul has no signature to look at, and is given (a, b). */
static gemmlab_status read_function(python_function *function, const char *name, gemmlab_type type) {
  if (!py.PyObject_HasAttrString(function->callable, "__call__"))
    return gemmlab_fail(GEMMLAB_INVALID_ARGUMENT, "%s is not a function", name);
  PyObject *signature =
      py.PyObject_CallMethod(py.PyImport_ImportModule("inspect"), "signature", "(O)", function->callable);
  py.PyErr_Clear();
  function->form = signature ? form_of(signature, type) : &RETURNS;
  gemmlab_status status = GEMMLAB_OK;
  if (!function->form)
    status = gemmlab_fail(
        GEMMLAB_INVALID_ARGUMENT,
        "%s takes %.200s; it must take (a, b, c) and fill c, or take (a, b) and return the product%s", name,
        python_text_of(signature, NULL).text,
        gemmlab_is_8_bit(type) ? ", with scale_a and scale_b after those or without" : "");
  py.Py_DecRef(signature);
  return status;
}

static gemmlab_status adopt_function(loaded_plugin *loaded, PyObject *module, const char *name,
                                     gemmlab_type type, FILE *reading) {
  python_function *function = (python_function *)loaded->functions + type;
  function->callable = py.PyObject_GetAttrString(module, name);
  py.PyErr_Clear();
  if (!function->callable)
    return GEMMLAB_OK;
  GEMMLAB_TRY(read_function(function, name, type));
  loaded->strategy.types |= GEMMLAB_TYPE_BIT(type);
  loaded->returning_types |= function->form->returns_result ? GEMMLAB_TYPE_BIT(type) : 0;
  const bool takes_scales = function->form->count > FILLS.count;
  settle_scales(loaded->plugin, type, takes_scales);
  fprintf(reading, "  %s%s, %s\n%s", name, function->form->text, gemmlab_type_name(type),
          scales_reading(GEMMLAB_TYPE_BIT(type), takes_scales));
  return GEMMLAB_OK;
}

static unsigned types_of_entry(const plugin_request *request) {
  const unsigned named = type_in_name(request->entry.name);
  if (named)
    return named;
  return request->types ? request->types : GEMMLAB_TYPE_BIT(GEMMLAB_F32);
}

static unsigned types_defined_in(const char *text) {
  if (strstr(text, "import *") || strstr(text, "globals") || strstr(text, "setattr"))
    return 0;
  unsigned types = 0;
  for (gemmlab_type type = 0; type < GEMMLAB_TYPE_END; type++) {
    char name[16], definition[32];
    snprintf(name, sizeof name, "gemm_%s", gemmlab_type_name(type));
    snprintf(definition, sizeof definition, "\ndef %s(", name);
    if (strstr(text, definition) || strstr(text, definition + 1) == text)
      types |= GEMMLAB_TYPE_BIT(type);
    else if (strstr(text, name))
      return 0;
  }
  return types;
}

unsigned python_skim_types(const plugin_request *request) {
  if (request->entry.name)
    return types_of_entry(request);
  char *text = text_of_file(request->path);
  const unsigned types = text ? types_defined_in(text) : 0;
  free(text);
  return types;
}

static gemmlab_status adopt_functions(loaded_plugin *loaded, PyObject *module, FILE *reading) {
  const plugin_request *request = &loaded->plugin->request;
  const char *entry = request->entry.name;
  const unsigned types = entry ? types_of_entry(request) : EVERY_TYPE;
  for (gemmlab_type type = 0; type < GEMMLAB_TYPE_END; type++) {
    char name[16];
    snprintf(name, sizeof name, "gemm_%s", gemmlab_type_name(type));
    if (types & GEMMLAB_TYPE_BIT(type))
      GEMMLAB_TRY(adopt_function(loaded, module, entry ? entry : name, type, reading));
  }
  if (loaded->strategy.types != 0)
    return GEMMLAB_OK;
  return entry ? gemmlab_fail(GEMMLAB_UNKNOWN_STRATEGY, "it has no function %s", entry)
               : gemmlab_fail(GEMMLAB_UNKNOWN_STRATEGY,
                              "it has no function " SHORT_FORMS "; name "
                              "one that takes (a, b) or (a, b, c), as in --entry matmul --types f16");
}

static gemmlab_status read_multiples(int64_t multiples[3], PyObject *module) {
  PyObject *declared = py.PyObject_GetAttrString(module, "gemm_multiples");
  py.PyErr_Clear();
  const bool is_fine =
      !declared || py.PyArg_Parse(declared, "(lll)", multiples, multiples + 1, multiples + 2);
  py.PyErr_Clear();
  py.Py_DecRef(declared);
  return is_fine ? GEMMLAB_OK
                 : gemmlab_fail(GEMMLAB_INVALID_ARGUMENT, "gemm_multiples must be three whole numbers");
}

static gemmlab_status import_file(const plugin_request *request, PyObject **module) {
  GEMMLAB_TRY(pytorch_start());
  if ((*module = python_import_file(request->path)))
    return GEMMLAB_OK;
  const python_text exception = python_take_exception(true);
  const bool lacks_package = strstr(exception.text, "ModuleNotFoundError") == exception.text;
  return gemmlab_fail(lacks_package ? GEMMLAB_NO_DEVICE : GEMMLAB_INVALID_ARGUMENT, "importing it raised %s",
                      exception.text);
}

gemmlab_status load_python_file(loaded_plugin *loaded, FILE *reading) {
  const plugin_request *request = &loaded->plugin->request;
  if (entry_has_launch(&request->entry))
    return gemmlab_fail(GEMMLAB_INVALID_ARGUMENT, "--grid, --block and --shared-bytes are for CUDA files");
  PyObject *module = NULL;
  const double start_s = begin_preparing();
  const gemmlab_status status = import_file(request, &module);
  end_preparing(start_s);
  GEMMLAB_TRY(status);
  loaded->strategy = (gemmlab_strategy){.version = GEMMLAB_STRATEGY_VERSION,
                                        .flags = GEMMLAB_TAKES_OUT_TYPE | GEMMLAB_TAKES_SCALING,
                                        .run = run_function,
                                        .release = release_function};
  loaded->own_plan = plan_function;
  loaded->functions = must_have(calloc(GEMMLAB_TYPE_END, sizeof(python_function)));
  fprintf(reading, "  with %s and PyTorch %s\n", python_program(), pytorch_version().text);
  GEMMLAB_TRY(adopt_functions(loaded, module, reading));
  return read_multiples(loaded->offer.multiples, module);
}
