#include "python/native/launches.h"

#include <tdkit/graph.h>

#include "python/native/arguments.h"
#include "python/native/handles.h"

// Makes a call with the GIL released. Meanwhile `device` refuses to be closed.
#define WITHOUT_GIL(device, call)                \
  ({                                             \
    ++(device)->launches;                        \
    PyThreadState *thread = PyEval_SaveThread(); \
    td_status_t result = (call);                 \
    PyEval_RestoreThread(thread);                \
    --(device)->launches;                        \
    result;                                      \
  })

// launch(kernel, destination, x, y, z, *args)
enum { LEADING_ARGS = 5, ARGS_ON_STACK = 48 };

typedef struct launch_t {
  device_t *device;
  td_kernel_t *kernel;
  td_stream_t *stream;
  td_graph_t *graph;  // If set, the launch is only recorded there.
  td_task_options_t options;
  td_grid_t grid;
  PyObject *const *objects;
  size_t count;
} launch_t;

static td_status_t submit(const launch_t *launch, const td_arg_t *args, td_error_t *error) {
  if (launch->graph) {
    return td_graph_add(launch->graph, launch->kernel, launch->grid, args, launch->count,
                        &launch->options, error);
  }
  return td_kernel_launch(launch->kernel, launch->stream, launch->grid, args, launch->count, error);
}

static PyObject *convert_and_launch(const launch_t *launch, td_arg_t *args,
                                    td_descriptor_t *descriptors) {
  // With the wrong number of arguments, go straight to the runtime's message about it.
  bool counts_agree = launch->count == td_kernel_param_count(launch->kernel);
  for (size_t i = 0; counts_agree && i < launch->count; ++i) {
    if (!arguments_convert(launch->kernel, i, launch->objects[i], launch->device->is_host,
                           &descriptors[i], &args[i])) {
      return NULL;
    }
  }
  td_error_t error;
  td_status_t status = WITHOUT_GIL(launch->device, submit(launch, args, &error));
  return binding_none_or_raise(status, &error);
}

static PyObject *launch_with_storage(const launch_t *launch) {
  if (launch->count <= ARGS_ON_STACK) {
    td_arg_t args[ARGS_ON_STACK];
    td_descriptor_t descriptors[ARGS_ON_STACK];
    return convert_and_launch(launch, args, descriptors);
  }
  td_arg_t *args = calloc(launch->count, sizeof *args);
  td_descriptor_t *descriptors = calloc(launch->count, sizeof *descriptors);
  PyObject *result =
      args && descriptors ? convert_and_launch(launch, args, descriptors) : PyErr_NoMemory();
  free(descriptors);
  free(args);
  return result;
}

static bool read_axis(PyObject *object, int64_t *out_programs) {
  *out_programs = PyLong_AsLongLong(object);
  return *out_programs != -1 || !PyErr_Occurred();
}

// It is None, a stream, or (graph, label, together).
static bool read_destination(PyObject *object, launch_t *launch) {
  if (object == Py_None) return true;
  if (!PyTuple_Check(object)) {
    launch->stream = PyCapsule_GetPointer(object, stream_tag);
    return launch->stream != NULL;
  }
  PyObject *capsule = NULL;
  int together = 0;
  if (!PyArg_ParseTuple(object, "Oyp", &capsule, &launch->options.label, &together)) return false;
  launch->options.size = sizeof launch->options;
  launch->options.together = together;
  device_t *device = NULL;
  launch->graph = handles_child(capsule, graph_tag, &device);
  return launch->graph != NULL;
}

PyObject *launches_launch(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count) {
  if (count < LEADING_ARGS)
    return PyErr_Format(PyExc_TypeError, "launch needs a kernel and a grid");
  launch_t launch = {.objects = args + LEADING_ARGS, .count = (size_t)(count - LEADING_ARGS)};
  launch.kernel = handles_child(args[0], kernel_tag, &launch.device);
  if (!launch.kernel || !read_destination(args[1], &launch) ||
      !read_axis(args[2], &launch.grid.x) || !read_axis(args[3], &launch.grid.y) ||
      !read_axis(args[4], &launch.grid.z)) {
    return NULL;
  }
  return launch_with_storage(&launch);
}

PyObject *launches_create_graph(PyObject *Py_UNUSED(module), PyObject *args) {
  PyObject *capsule = NULL;
  Py_ssize_t ring_bytes = 0;
  if (!PyArg_ParseTuple(args, "On", &capsule, &ring_bytes)) return NULL;
  const device_t *device = handles_device(capsule);
  if (!device) return NULL;
  td_graph_options_t options = {sizeof options, (size_t)ring_bytes};
  td_graph_t *graph = NULL;
  td_error_t error;
  td_status_t status = td_graph_create(device->handle, &options, &graph, &error);
  if (status != TD_OK) return binding_raise(status, &error);
  return handles_wrap_child(graph, graph_tag, capsule);
}

PyObject *launches_add_temporary(PyObject *Py_UNUSED(module), PyObject *args) {
  PyObject *capsule = NULL;
  Py_ssize_t bytes = 0;
  if (!PyArg_ParseTuple(args, "On", &capsule, &bytes)) return NULL;
  device_t *device = NULL;
  td_graph_t *graph = handles_child(capsule, graph_tag, &device);
  if (!graph) return NULL;
  void *address = NULL;
  td_error_t error;
  td_status_t status =
      WITHOUT_GIL(device, td_graph_temporary(graph, (size_t)bytes, &address, &error));
  return status == TD_OK ? PyLong_FromVoidPtr(address) : binding_raise(status, &error);
}

PyObject *launches_run_graph(PyObject *Py_UNUSED(module), PyObject *capsule) {
  device_t *device = NULL;
  td_graph_t *graph = handles_child(capsule, graph_tag, &device);
  if (!graph) return NULL;
  td_error_t error;
  return binding_none_or_raise(WITHOUT_GIL(device, td_graph_run(graph, &error)), &error);
}
