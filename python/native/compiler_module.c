// tdkit._compiler: td_compile. It is a module of its own so that LLVM is loaded only when needed.
#include "python/native/binding.h"

#include <dlfcn.h>
#include <tdkit/compiler.h>

#include "base/cpu_features.h"

static PyObject *run_compiler(const char *source, size_t size,
                              const td_compile_options_t *options) {
  td_compilation_t *compilation = NULL;
  td_error_t error;
  PyThreadState *thread = PyEval_SaveThread();
  td_status_t status = td_compile(source, size, options, &compilation, &error);
  PyEval_RestoreThread(thread);
  if (status != TD_OK) return binding_raise(status, &error);
  size_t output_size = 0;
  const char *output = td_compilation_output(compilation, &output_size);
  PyObject *result = Py_BuildValue("y#N", output, (Py_ssize_t)output_size,
                                   binding_text(td_compilation_report(compilation)));
  td_compilation_destroy(compilation);
  return result;
}

static PyObject *compile(PyObject *Py_UNUSED(module), PyObject *args) {
  td_compile_options_t options = {.size = sizeof options};
  const char *source = NULL;
  Py_ssize_t size = 0;
  int optimize = 1;
  PyObject *settings = NULL;
  if (!PyArg_ParseTuple(args, "y#yspzzO!", &source, &size, &options.source_name, &options.target,
                        &optimize, &options.entry, &options.stage, &PyTuple_Type, &settings)) {
    return NULL;
  }
  Py_ssize_t count = PyTuple_Size(settings), read = 0;
  const char **texts = (const char **)PyMem_Calloc((size_t)count, sizeof *texts);
  if (!texts) return PyErr_NoMemory();
  while (read < count && PyArg_Parse(PyTuple_GetItem(settings, read), "s", &texts[read])) ++read;
  options.optimization = optimize ? TD_OPTIMIZE_FULL : TD_OPTIMIZE_NONE;
  options.settings = texts;
  options.setting_count = (size_t)count;
  PyObject *result = read == count ? run_compiler(source, (size_t)size, &options) : NULL;
  PyMem_Free((void *)texts);
  return result;
}

static PyObject *library_path(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args)) {
  Dl_info info;
  if (dladdr((const void *)td_compile, &info)) return PyUnicode_DecodeFSDefault(info.dli_fname);
  return binding_raise(TD_INTERNAL, &(td_error_t){"cannot locate the compiler library"});
}

static PyObject *host_features(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args)) {
  return PyUnicode_FromString(cpu_features_format(cpu_features_of_host(), "").text);
}

static PyMethodDef functions[] = {
    {"compile", compile, METH_VARARGS},
    {"library_path", library_path, METH_NOARGS},
    {"host_features", host_features, METH_NOARGS},
    {NULL},
};

PyMODINIT_FUNC PyInit__compiler(void) {
  static PyModuleDef module = {PyModuleDef_HEAD_INIT, "tdkit._compiler", .m_methods = functions};
  return PyModuleDef_Init(&module);
}
