#include "harness/plugin/pytorch.h"

#include "common/status.h"
#include "harness/base/complain.h"

#include <stdlib.h>
#include <string.h>

static PyObject *torch;

gemmlab_status pytorch_start(void) {
  if (torch)
    return GEMMLAB_OK;
  /* CuPy has a current stream of its own. This makes that gemmlab's, whenever the file imports it. */
  setenv("CUPY_CUDA_PER_THREAD_DEFAULT_STREAM", "1", 1);
  GEMMLAB_TRY(python_start());
  PyObject *imported = py.PyImport_ImportModule("torch");
  if (!imported)
    return gemmlab_fail(GEMMLAB_NO_DEVICE, "a Python file needs PyTorch, which %s cannot import (%s)",
                        python_program(), python_take_exception(false).text);
  PyObject *version = py.PyObject_GetAttrString(imported, "version");
  const bool has_cuda = version && strcmp(python_text_of(version, "cuda").text, "None") != 0;
  py.PyErr_Clear();
  py.Py_DecRef(version);
  if (!has_cuda)
    return gemmlab_fail(GEMMLAB_NO_DEVICE, "the PyTorch of %s was built without CUDA", python_program());
  torch = imported;
  return GEMMLAB_OK;
}

python_text pytorch_version(void) { return python_text_of(torch, "__version__"); }

static int current_device(void) {
  int device = 0;
  cudaGetDevice(&device);
  return device;
}

bool pytorch_use_stream(gemmlab_stream stream) {
  static gemmlab_stream current;
  if (stream == current)
    return true;
  PyObject *cuda = py.PyObject_GetAttrString(torch, "cuda");
  PyObject *wrapped = py.PyObject_CallMethod(cuda, "ExternalStream", "(Ki)",
                                             (unsigned long long)(uintptr_t)stream, current_device());
  PyObject *done = wrapped ? py.PyObject_CallMethod(cuda, "set_stream", "(N)", wrapped) : NULL;
  py.Py_DecRef(done);
  py.Py_DecRef(cuda);
  if (done)
    current = stream;
  return done;
}

/* DLPack's DLManagedTensor, followed by what it points to. */
typedef struct dlpack_tensor {
  const void *data;
  int32_t device_type, device, dimensions;
  uint8_t type_code, type_bits;
  uint16_t lanes;
  int64_t *shape, *strides;
  uint64_t byte_offset;
  void *context;
  void (*deleter)(void *self);
  strided_matrix matrix;
} dlpack_tensor;

enum { DLPACK_CUDA = 2, DLPACK_INT = 0, DLPACK_UNSIGNED = 1, DLPACK_FLOAT = 2, DLPACK_BFLOAT = 4 };

PyObject *pytorch_view(gemmlab_type type, strided_matrix matrix) {
  static const uint8_t codes[] = {[GEMMLAB_F32] = DLPACK_FLOAT,     [GEMMLAB_F64] = DLPACK_FLOAT,
                                  [GEMMLAB_I32] = DLPACK_INT,       [GEMMLAB_TF32] = DLPACK_FLOAT,
                                  [GEMMLAB_F16] = DLPACK_FLOAT,     [GEMMLAB_BF16] = DLPACK_BFLOAT,
                                  [GEMMLAB_E4M3] = DLPACK_UNSIGNED, [GEMMLAB_I8] = DLPACK_INT};
  _Static_assert(sizeof codes == GEMMLAB_TYPE_END, "every type has a code");
  dlpack_tensor *tensor = must_have(malloc(sizeof *tensor));
  *tensor = (dlpack_tensor){.data = matrix.data,
                            .device_type = DLPACK_CUDA,
                            .device = current_device(),
                            .dimensions = 2,
                            .type_code = codes[type],
                            .type_bits = (uint8_t)(8 * gemmlab_type_size(type)),
                            .lanes = 1,
                            .shape = tensor->matrix.shape,
                            .strides = tensor->matrix.strides,
                            .deleter = free,
                            .matrix = matrix};
  PyObject *view =
      py.PyObject_CallMethod(torch, "from_dlpack", "(N)", py.PyCapsule_New(tensor, "dltensor", NULL));
  if (type != GEMMLAB_E4M3 || !view)
    return view;
  /* Only recent releases take fp8 through DLPack. */
  PyObject *typed =
      py.PyObject_CallMethod(view, "view", "(N)", py.PyObject_GetAttrString(torch, "float8_e4m3fn"));
  py.Py_DecRef(view);
  return typed;
}

PyObject *pytorch_tensor_of(PyObject *array) {
  return py.PyObject_HasAttrString(array, "data_ptr")
             ? py.Py_BuildValue("O", array)
             : py.PyObject_CallMethod(torch, "from_dlpack", "(O)", array);
}
