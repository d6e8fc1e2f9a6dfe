/* gemmlab's buffers and stream, as PyTorch sees them. */
#pragma once

#include "harness/plugin/python.h"

/* Starts Python and imports PyTorch. GEMMLAB_NO_DEVICE if either is missing, or has no CUDA. */
gemmlab_status pytorch_start(void);

python_text pytorch_version(void);

/* Makes the stream PyTorch's current one, and so Triton's. False sets an exception. */
bool pytorch_use_stream(gemmlab_stream stream);

typedef struct strided_matrix {
  const void *data; /* on the current device */
  int64_t shape[2], strides[2];
} strided_matrix;

/* A tensor on that same memory. NULL sets an exception. */
PyObject *pytorch_view(gemmlab_type type, strided_matrix matrix);

/* A tensor for another library's array, on the same memory; a tensor is given back. NULL sets an exception.
 */
PyObject *pytorch_tensor_of(PyObject *array);
