// tdkit._runtime: the C runtime as plain functions on capsules. _runtime.pyi has their signatures.
#include "base/dtype.h"
#include "base/targets.h"
#include "python/native/arguments.h"
#include "python/native/handles.h"
#include "python/native/interrupts.h"
#include "python/native/launches.h"

// For PyArg_ParseTuple's "O&".
static int to_device(PyObject *capsule, void *out_handle) {
  const device_t *device = handles_device(capsule);
  if (device) *(td_device_t **)out_handle = device->handle;
  return device != NULL;
}

static int to_address(PyObject *integer, void *out_address) {
  *(void **)out_address = PyLong_AsVoidPtr(integer);
  return !PyErr_Occurred();
}

// Straight to the file, as a GPU's driver does: the calling thread may not be one of Python's.
static void print_line(void *Py_UNUSED(user), const char *line) {
  dprintf(STDOUT_FILENO, "%s\n", line);
}

static PyObject *open_device(PyObject *Py_UNUSED(module), PyObject *args) {
  td_device_options_t options = {
      .size = sizeof options, .print = print_line, .should_stop = interrupts_should_stop};
  int simulate = 0;
  Py_ssize_t unused = 0;
  if (!PyArg_ParseTuple(args, "spiiz#", &options.target, &simulate, &options.ordinal,
                        &options.threads, &options.trace_path, &unused)) {
    return NULL;
  }
  options.simulate = simulate;
  device_t *device = calloc(1, sizeof *device);
  if (!device) return PyErr_NoMemory();
  td_error_t error;
  td_status_t status = td_device_open(&options, &device->handle, &error);
  if (status != TD_OK) {
    free(device);
    return binding_raise(status, &error);
  }
  const char *fixed_count = getenv("TDKIT_NUM_THREADS");
  device->is_host = !strcmp(options.target, TARGET_CPU);
  device->awaits_torch = device->is_host && !options.threads && !(fixed_count && *fixed_count);
  return handles_wrap_device(device);
}

static PyObject *close_device(PyObject *Py_UNUSED(module), PyObject *capsule) {
  device_t *device = PyCapsule_GetPointer(capsule, device_tag);
  if (!device) return NULL;
  td_error_t error = {"a kernel is still running on the device"};
  if (device->launches) return binding_raise(TD_INVALID_ARGUMENT, &error);
  td_status_t status = td_device_close(device->handle, &error);
  device->handle = NULL;
  return binding_none_or_raise(status, &error);
}

static PyObject *device_handle(PyObject *Py_UNUSED(module), PyObject *capsule) {
  const device_t *device = handles_device(capsule);
  return device ? PyLong_FromVoidPtr(device->handle) : NULL;
}

static PyObject *concurrency(PyObject *Py_UNUSED(module), PyObject *capsule) {
  const device_t *device = handles_device(capsule);
  return device ? PyLong_FromLong(td_device_concurrency(device->handle)) : NULL;
}

static void add_counter(void *dict, const char *name, int64_t value) {
  PyObject *number = PyErr_Occurred() ? NULL : PyLong_FromLongLong(value);
  if (number) PyDict_SetItemString(dict, name, number);
  Py_XDECREF(number);
}

static PyObject *counters(PyObject *Py_UNUSED(module), PyObject *capsule) {
  const device_t *device = handles_device(capsule);
  PyObject *dict = device ? PyDict_New() : NULL;
  if (dict) td_device_visit_counters(device->handle, add_counter, dict);
  if (PyErr_Occurred()) Py_CLEAR(dict);
  return dict;
}

static PyObject *map_memory(PyObject *Py_UNUSED(module), PyObject *args) {
  td_device_t *device = NULL;
  void *host = NULL, *address = NULL;
  Py_ssize_t bytes = 0;
  if (!PyArg_ParseTuple(args, "O&O&n", to_device, &device, to_address, &host, &bytes)) return NULL;
  td_error_t error;
  td_status_t status = td_memory_map(device, host, (size_t)bytes, &address, &error);
  return status == TD_OK ? PyLong_FromVoidPtr(address) : binding_raise(status, &error);
}

static PyObject *unmap_memory(PyObject *Py_UNUSED(module), PyObject *args) {
  td_device_t *device = NULL;
  void *host = NULL, *address = NULL;
  Py_ssize_t bytes = 0;
  int was_written = 0;
  if (!PyArg_ParseTuple(args, "O&O&nO&p", to_device, &device, to_address, &host, &bytes, to_address,
                        &address, &was_written)) {
    return NULL;
  }
  td_error_t error;
  td_status_t status = td_memory_unmap(device, host, (size_t)bytes, address, was_written, &error);
  return binding_none_or_raise(status, &error);
}

static PyObject *wrap_stream(PyObject *Py_UNUSED(module), PyObject *args) {
  td_device_t *device = NULL;
  void *native = NULL;
  if (!PyArg_ParseTuple(args, "O&O&", to_device, &device, to_address, &native)) return NULL;
  td_stream_t *stream = NULL;
  td_error_t error;
  td_status_t status = td_stream_wrap(device, native, &stream, &error);
  if (status != TD_OK) return binding_raise(status, &error);
  return handles_wrap_child(stream, stream_tag, PyTuple_GetItem(args, 0));
}

static PyObject *defer_asserts(PyObject *Py_UNUSED(module), PyObject *args) {
  PyObject *capsule = NULL;
  int defers = 0;
  if (!PyArg_ParseTuple(args, "Op", &capsule, &defers)) return NULL;
  td_stream_defer_asserts(PyCapsule_GetPointer(capsule, stream_tag), defers);
  return PyErr_Occurred() ? NULL : Py_NewRef(Py_None);
}

static PyObject *synchronize(PyObject *Py_UNUSED(module), PyObject *capsule) {
  td_stream_t *stream = PyCapsule_GetPointer(capsule, stream_tag);
  if (!stream) return NULL;
  td_error_t error;
  PyThreadState *thread = PyEval_SaveThread();
  td_status_t status = td_stream_synchronize(stream, &error);
  PyEval_RestoreThread(thread);
  return binding_none_or_raise(status, &error);
}

static PyObject *load_kernel(PyObject *Py_UNUSED(module), PyObject *args) {
  td_device_t *device = NULL;
  const char *artifact = NULL;
  Py_ssize_t size = 0;
  if (!PyArg_ParseTuple(args, "O&y#", to_device, &device, &artifact, &size)) return NULL;
  td_kernel_t *kernel = NULL;
  td_error_t error;
  td_status_t status = td_kernel_load(device, artifact, (size_t)size, &kernel, &error);
  if (status != TD_OK) return binding_raise(status, &error);
  return Py_BuildValue("NNN", handles_wrap_child(kernel, kernel_tag, PyTuple_GetItem(args, 0)),
                       binding_text(td_kernel_name(kernel)),
                       PyBool_FromLong(td_kernel_is_checked(kernel)));
}

// The name, kind, dtype and access of each parameter, and the stray access.
static PyObject *signature(PyObject *Py_UNUSED(module), PyObject *capsule) {
  const td_kernel_t *kernel = PyCapsule_GetPointer(capsule, kernel_tag);
  PyObject *rows = kernel ? PyList_New(0) : NULL;
  for (size_t i = 0; rows && i < td_kernel_param_count(kernel); ++i) {
    const td_param_t *param = td_kernel_param(kernel, i);
    PyObject *row = Py_BuildValue("Nisi", binding_text(param->name), param->kind,
                                  td_dtype_name(param->dtype), param->access);
    if (!row || PyList_Append(rows, row) < 0) Py_CLEAR(rows);
    Py_XDECREF(row);
  }
  return rows ? Py_BuildValue("Ni", rows, td_kernel_stray_access(kernel)) : NULL;
}

static PyObject *dtype_names(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args)) {
  PyObject *names = PyList_New(DTYPE_LAST + 1);
  for (int dtype = 0; names && dtype <= DTYPE_LAST; ++dtype) {
    PyList_SetItem(names, dtype, PyUnicode_FromString(td_dtype_name((td_dtype_t)dtype)));
  }
  return names;
}

static PyObject *targets(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args)) {
  PyObject *rows = PyList_New(0);
  for (const target_info_t *t = TARGETS; rows && t->name; ++t) {
    PyObject *row = Py_BuildValue("ssiiNs", t->name, t->torch_device, t->warp_size, t->shared_bytes,
                                  PyBool_FromLong(t->contracts), t->launch_options);
    if (!row || PyList_Append(rows, row) < 0) Py_CLEAR(rows);
    Py_XDECREF(row);
  }
  return rows;
}

static PyObject *version(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args)) {
  return PyUnicode_FromString(td_version());
}

static PyMethodDef functions[] = {
    {"open_device", open_device, METH_VARARGS},
    {"close_device", close_device, METH_O},
    {"device_handle", device_handle, METH_O},
    {"concurrency", concurrency, METH_O},
    {"counters", counters, METH_O},
    {"map_memory", map_memory, METH_VARARGS},
    {"unmap_memory", unmap_memory, METH_VARARGS},
    {"wrap_stream", wrap_stream, METH_VARARGS},
    {"defer_asserts", defer_asserts, METH_VARARGS},
    {"synchronize", synchronize, METH_O},
    {"load_kernel", load_kernel, METH_VARARGS},
    {"signature", signature, METH_O},
    {"launch", (PyCFunction)(void (*)(void))launches_launch, METH_FASTCALL},
    {"create_graph", launches_create_graph, METH_VARARGS},
    {"add_temporary", launches_add_temporary, METH_VARARGS},
    {"run_graph", launches_run_graph, METH_O},
    {"dtype_names", dtype_names, METH_NOARGS},
    {"targets", targets, METH_NOARGS},
    {"version", version, METH_NOARGS},
    {NULL},
};

PyMODINIT_FUNC PyInit__runtime(void) {
  static PyModuleDef module = {PyModuleDef_HEAD_INIT, "tdkit._runtime", .m_methods = functions};
  return arguments_initialize() ? PyModuleDef_Init(&module) : NULL;
}
