#include "harness/plugin/python.h"

#include "common/status.h"
#include "harness/base/complain.h"
#include "harness/base/process.h"

#include <dlfcn.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { PY_FILE_INPUT = 257 };

struct python_functions py;

static char program[PATH_MAX];

const char *python_program(void) { return program; }

static bool read_path(FILE *from, char path[PATH_MAX]) {
  if (!fgets(path, PATH_MAX, from))
    return false;
  path[strcspn(path, "\n")] = '\0';
  return true;
}

/* Only the program itself knows what a shim or a virtual environment leads to. */
static gemmlab_status locate(char library[PATH_MAX]) {
  static const char question[] =
      "import sys, sysconfig; value = sysconfig.get_config_var; print(sys.executable); "
      "print('%s/libpython%s.so.1.0' % (value('LIBDIR'), value('LDVERSION')))";
  FILE *answer = must_have(tmpfile());
  const int status =
      process_run((const char *[]){"python3", "-c", question, NULL}, fileno(answer), STDERR_FILENO);
  const bool found = status == 0 && fseek(answer, 0, SEEK_SET) == 0 && read_path(answer, program) &&
                     read_path(answer, library);
  fclose(answer);
  return found ? GEMMLAB_OK
               : gemmlab_fail(GEMMLAB_NO_DEVICE, "a Python file needs python3, and %s",
                              status == PROCESS_NOT_STARTED ? "there is none on the PATH"
                                                            : "the one on the PATH does not run");
}

static gemmlab_status find_function(void *library, const char *name, void *function) {
  void *found = dlsym(library, name);
  memcpy(function, (void *)&found, sizeof found);
  return found ? GEMMLAB_OK : gemmlab_fail(GEMMLAB_NO_DEVICE, "the library of %s lacks %s", program, name);
}

gemmlab_status python_start(void) {
  static bool started;
  if (started)
    return GEMMLAB_OK;
  char path[PATH_MAX];
  GEMMLAB_TRY(locate(path));
  /* Extension modules expect to find the interpreter's functions in the process. */
  void *library = dlopen(path, RTLD_NOW | RTLD_GLOBAL);
  if (!library)
    return gemmlab_fail(GEMMLAB_NO_DEVICE,
                        "cannot load %s as a library (%s); on Debian and Ubuntu, python3-dev installs that",
                        program, dlerror());
#define FIND(result, name, parameters) GEMMLAB_TRY(find_function(library, #name, (void *)&py.name));
  PYTHON_FUNCTIONS(FIND)
#undef FIND
  /* The interpreter is never shut down, so it must not keep what the user prints. */
  setenv("PYTHONUNBUFFERED", "1", 1);
  /* From the name it finds its virtual environment, as the program would. */
  py.Py_SetProgramName(py.Py_DecodeLocale(program, NULL));
  py.Py_InitializeEx(0);
  started = true;
  return GEMMLAB_OK;
}

static PyObject *compile_file(const char *path) {
  PyObject *file = py.PyObject_CallMethod(py.PyImport_ImportModule("pathlib"), "Path", "(N)",
                                          py.PyUnicode_DecodeFSDefault(path));
  PyObject *bytes = py.PyObject_CallMethod(file, "read_bytes", NULL);
  const char *source;
  PyObject *code =
      bytes && py.PyArg_Parse(bytes, "y", &source) ? py.Py_CompileString(source, path, PY_FILE_INPUT) : NULL;
  py.Py_DecRef(bytes);
  py.Py_DecRef(file);
  return code;
}

PyObject *python_import_file(const char *path) {
  static int imported;
  char whole[PATH_MAX], folder[PATH_MAX], name[32];
  if (!realpath(path, whole))
    snprintf(whole, sizeof whole, "%s", path);
  memcpy(folder, whole, sizeof folder);
  py.Py_DecRef(py.PyObject_CallMethod(py.PySys_GetObject("path"), "insert", "(iN)", 0,
                                      py.PyUnicode_DecodeFSDefault(dirname(folder))));
  snprintf(name, sizeof name, "gemmlab_kernel_%d", imported++);
  PyObject *code = compile_file(whole);
  PyObject *module = code ? py.PyImport_ExecCodeModuleEx(name, code, whole) : NULL;
  py.Py_DecRef(code);
  return module;
}

python_text python_text_of(PyObject *object, const char *name) {
  python_text result = {0};
  PyObject *attribute = name ? py.PyObject_GetAttrString(object, name) : NULL;
  PyObject *string = attribute || !name ? py.PyObject_Str(name ? attribute : object) : NULL;
  const char *text;
  if (string && py.PyArg_Parse(string, "s", &text))
    snprintf(result.text, sizeof result.text, "%s", text);
  py.PyErr_Clear();
  py.Py_DecRef(string);
  py.Py_DecRef(attribute);
  return result;
}

python_text python_take_exception(bool shows_traceback) {
  static python_text last_shown;
  PyObject *type, *value, *traceback;
  py.PyErr_Fetch(&type, &value, &traceback);
  py.PyErr_NormalizeException(&type, &value, &traceback);
  const python_text message = python_text_of(value, NULL);
  python_text line = {0};
  snprintf(line.text, sizeof line.text, "%.80s%s%.400s", python_text_of(type, "__name__").text,
           *message.text ? ": " : "", message.text);
  line.text[strcspn(line.text, "\n")] = '\0';
  /* Hundreds of cases can fail alike. */
  if (shows_traceback && strcmp(line.text, last_shown.text) != 0) {
    if (traceback)
      py.PyException_SetTraceback(value, traceback);
    py.PyErr_Display(type, value, traceback);
    last_shown = line;
  }
  py.Py_DecRef(traceback);
  py.Py_DecRef(value);
  py.Py_DecRef(type);
  return line;
}
