#include "python/native/handles.h"

#include <tdkit/graph.h>

#include "python/native/torch_threads.h"

const char device_tag[] = "tdkit.device", kernel_tag[] = "tdkit.kernel",
           stream_tag[] = BINDING_STREAM_TAG, graph_tag[] = "tdkit.graph";

static void *raise_closed(void) {
  static const td_error_t closed = {"the device is closed"};
  return binding_raise(TD_INVALID_ARGUMENT, &closed);
}

static void destroy_device(PyObject *capsule) {
  device_t *device = PyCapsule_GetPointer(capsule, device_tag);
  td_device_close(device->handle, NULL);
  free(device);
}

PyObject *handles_wrap_device(device_t *device) {
  return PyCapsule_New(device, device_tag, destroy_device);
}

static void destroy_child(PyObject *capsule) {
  PyObject *parent = PyCapsule_GetContext(capsule);
  const char *tag = PyCapsule_GetName(capsule);
  void *child = PyCapsule_GetPointer(capsule, tag);
  if (tag == kernel_tag) td_kernel_destroy(child);
  if (tag == stream_tag) td_stream_destroy(child);
  if (tag == graph_tag) td_graph_destroy(child);
  Py_DECREF(parent);
}

PyObject *handles_wrap_child(void *child, const char *tag, PyObject *device) {
  PyObject *capsule = PyCapsule_New(child, tag, destroy_child);
  if (capsule) PyCapsule_SetContext(capsule, Py_NewRef(device));
  return capsule;
}

device_t *handles_device(PyObject *capsule) {
  device_t *device = PyCapsule_GetPointer(capsule, device_tag);
  if (device && !device->handle) return raise_closed();
  const td_parallel_for_t *hook = device && device->awaits_torch ? torch_threads() : NULL;
  if (hook) {
    td_device_set_parallel_for(device->handle, hook, NULL);
    device->awaits_torch = false;
  }
  return device;
}

void *handles_child(PyObject *capsule, const char *tag, device_t **out_device) {
  if (capsule == Py_None) return raise_closed();
  void *child = PyCapsule_GetPointer(capsule, tag);
  *out_device = child ? handles_device(PyCapsule_GetContext(capsule)) : NULL;
  return *out_device ? child : NULL;
}
