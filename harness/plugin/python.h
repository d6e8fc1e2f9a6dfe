/* The Python on the user's PATH, loaded into this process at run time. Only its stable ABI is used, so the
 * build needs none of its headers, and any version will do. */
#pragma once

#include "gemmlab.h"

#include <sys/types.h>

typedef struct PyObject PyObject;

/* Most take a NULL object, and then fail with the exception that is already set. */
#define PYTHON_FUNCTIONS(F)                                                                                  \
  F(wchar_t *, Py_DecodeLocale, (const char *text, size_t *length))                                          \
  F(void, Py_SetProgramName, (const wchar_t *name))                                                          \
  F(void, Py_InitializeEx, (int installs_signal_handlers))                                                   \
  F(void, Py_DecRef, (PyObject * object))                                                                    \
  F(PyObject *, Py_BuildValue, (const char *format, ...))                                                    \
  F(int, PyArg_Parse, (PyObject * object, const char *format, ...))                                          \
  F(PyObject *, Py_CompileString, (const char *source, const char *path, int start))                         \
  F(PyObject *, PyImport_ExecCodeModuleEx, (const char *name, PyObject *code, const char *path))             \
  F(PyObject *, PyImport_ImportModule, (const char *name))                                                   \
  F(PyObject *, PySys_GetObject, (const char *name))                                                         \
  F(PyObject *, PyObject_GetAttrString, (PyObject * object, const char *name))                               \
  F(PyObject *, PyObject_CallObject, (PyObject * function, PyObject * arguments))                            \
  F(PyObject *, PyObject_CallMethod, (PyObject * object, const char *name, const char *format, ...))         \
  F(PyObject *, PyObject_Str, (PyObject * object))                                                           \
  F(int, PyObject_HasAttrString, (PyObject * object, const char *name))                                      \
  F(PyObject *, PyTuple_GetItem, (PyObject * tuple, ssize_t index))                                          \
  F(PyObject *, PyDict_GetItem, (PyObject * dictionary, PyObject * key))                                     \
  F(int, PyDict_SetItem, (PyObject * dictionary, PyObject * key, PyObject * value))                          \
  F(PyObject *, PyCapsule_New, (void *pointer, const char *name, void (*destroy)(PyObject *)))               \
  F(PyObject *, PyUnicode_DecodeFSDefault, (const char *text))                                               \
  F(void, PyErr_Clear, (void))                                                                               \
  F(void, PyErr_Fetch, (PyObject * *type, PyObject * *value, PyObject * *traceback))                         \
  F(void, PyErr_NormalizeException, (PyObject * *type, PyObject * *value, PyObject * *traceback))            \
  F(int, PyException_SetTraceback, (PyObject * value, PyObject * traceback))                                 \
  F(void, PyErr_Display, (PyObject * type, PyObject * value, PyObject * traceback))

/* Usable after python_start. */
extern struct python_functions {
#define DECLARE(result, name, parameters) result(*name) parameters; /* NOLINT(bugprone-macro-parentheses) */
  PYTHON_FUNCTIONS(DECLARE)
#undef DECLARE
} py;

/* Once for a process, which then keeps the interpreter's lock. GEMMLAB_NO_DEVICE if there is no Python to
 * load. */
gemmlab_status python_start(void);

/* The program that it stands for, such as /home/me/.venv/bin/python3. */
const char *python_program(void);

/* Runs the file as a module, with its folder on the import path. NULL sets an exception. */
PyObject *python_import_file(const char *path);

/* str(object.name), or str(object) for a NULL name; empty if that fails. Sets no exception. */
typedef struct python_text {
  char text[512];
} python_text;
python_text python_text_of(PyObject *object, const char *name);

/* Clears the exception, and gives it in one line: "ValueError: too large". */
python_text python_take_exception(bool shows_traceback);
