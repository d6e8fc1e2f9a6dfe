/* A Python file: functions that take PyTorch tensors, and fill C or return it. */
#include "harness/plugin/python_file.h"

#include "common/problem.h"
#include "common/status.h"
#include "harness/base/clock.h"
#include "harness/base/text.h"
#include "harness/measure/worker.h"
#include "harness/plugin/loaded.h"
#include "harness/plugin/pytorch.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* For importing, and for the first call on a shape, in which Triton compiles and tunes. */
#define PREPARING_LIMIT_S 600.0

typedef struct python_function {
  PyObject *callable;
  bool returns_result;
} python_function;

typedef struct python_job {
  PyObject *tensors; /* (a, b, c) by their addresses, so that making them is not timed */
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
  return py.Py_BuildValue("(NNN)", a, b, c);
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
  output_types *outputs = owner_of(job)->plugin->outputs;
  const bool is_f32 = strcmp(python_text_of(result, "dtype").text, "torch.float32") == 0;
  *(is_f32 ? &outputs->f32 : &outputs->own) |= GEMMLAB_TYPE_BIT(job->problem.type);
}

static gemmlab_status deliver(const gemmlab_job *job, PyObject *returned, PyObject *c, cudaStream_t stream) {
  if (!py.PyObject_HasAttrString(returned, "__dlpack__"))
    return gemmlab_fail(GEMMLAB_INVALID_ARGUMENT, "it takes (a, b), so it must return a tensor, not %.80s",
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
  PyObject *arguments = function->returns_result ? py.Py_BuildValue("(OO)", py.PyTuple_GetItem(tensors, 0),
                                                                    py.PyTuple_GetItem(tensors, 1))
                                                 : py.Py_BuildValue("O", tensors);
  PyObject *returned = py.PyObject_CallObject(function->callable, must_have(arguments));
  gemmlab_status status = returned ? GEMMLAB_OK : fail_by_exception(job, stream);
  if (returned && function->returns_result && purpose != CALLS_TIMED)
    status = deliver(job, returned, py.PyTuple_GetItem(tensors, 2), stream);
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

static bool can_take(PyObject *signature, const char *arguments) {
  PyObject *bound = py.PyObject_CallMethod(signature, "bind", arguments, 0, 0, 0);
  py.PyErr_Clear();
  py.Py_DecRef(bound);
  return bound;
}

/* A built-in such as torch.matmul has no signature to look at, and is given (a, b). */
static gemmlab_status read_function(python_function *function, const char *name) {
  if (!py.PyObject_HasAttrString(function->callable, "__call__"))
    return gemmlab_fail(GEMMLAB_INVALID_ARGUMENT, "%s is not a function", name);
  PyObject *signature =
      py.PyObject_CallMethod(py.PyImport_ImportModule("inspect"), "signature", "(O)", function->callable);
  py.PyErr_Clear();
  function->returns_result = !signature || can_take(signature, "(ii)");
  gemmlab_status status = GEMMLAB_OK;
  if (!function->returns_result && !can_take(signature, "(iii)"))
    status = gemmlab_fail(
        GEMMLAB_INVALID_ARGUMENT,
        "%s takes %.200s; it must take (a, b, c) and fill c, or take (a, b) and return the product", name,
        python_text_of(signature, NULL).text);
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
  GEMMLAB_TRY(read_function(function, name));
  loaded->strategy.types |= GEMMLAB_TYPE_BIT(type);
  loaded->returning_types |= function->returns_result ? GEMMLAB_TYPE_BIT(type) : 0;
  fprintf(reading, "  %s%s, %s\n", name, function->returns_result ? "(a, b) returns C" : "(a, b, c) fills c",
          gemmlab_type_name(type));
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
  for (gemmlab_type type = 0; type < GEMMLAB_TYPE_COUNT; type++) {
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
  const unsigned types = entry ? types_of_entry(request) : GEMMLAB_ALL_TYPES;
  for (gemmlab_type type = 0; type < GEMMLAB_TYPE_COUNT; type++) {
    char name[16];
    snprintf(name, sizeof name, "gemm_%s", gemmlab_type_name(type));
    if (types & GEMMLAB_TYPE_BIT(type))
      GEMMLAB_TRY(adopt_function(loaded, module, entry ? entry : name, type, reading));
  }
  if (loaded->strategy.types != 0)
    return GEMMLAB_OK;
  return entry
             ? gemmlab_fail(GEMMLAB_UNKNOWN_STRATEGY, "it has no function %s", entry)
             : gemmlab_fail(
                   GEMMLAB_UNKNOWN_STRATEGY,
                   "it has no function gemm_f32, gemm_f64, gemm_i32, gemm_tf32, gemm_f16 or gemm_bf16; name "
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
                                        .flags = GEMMLAB_TAKES_OUT_TYPE,
                                        .run = run_function,
                                        .release = release_function};
  loaded->own_plan = plan_function;
  loaded->functions = must_have(calloc(GEMMLAB_TYPE_COUNT, sizeof(python_function)));
  fprintf(reading, "  with %s and PyTorch %s\n", python_program(), pytorch_version().text);
  GEMMLAB_TRY(adopt_functions(loaded, module, reading));
  return read_multiples(loaded->offer.multiples, module);
}
