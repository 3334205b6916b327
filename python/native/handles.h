// The runtime's handles as capsules.
#ifndef TDKIT_PYTHON_NATIVE_HANDLES_H
#define TDKIT_PYTHON_NATIVE_HANDLES_H

#include "python/native/binding.h"

typedef struct device_t {
  td_device_t *handle;  // NULL once closed.
  bool is_host;
  bool awaits_torch;  // It switches to PyTorch's threads once PyTorch is loaded.
  int launches;       // Those that are running, having released the GIL.
} device_t;

// The capsules' names.
extern const char device_tag[], kernel_tag[], stream_tag[], graph_tag[];

// The capsule owns `device`, which is from malloc.
PyObject *handles_wrap_device(device_t *device);

// For a kernel, a stream or a graph. It keeps its device's capsule alive, as its own context.
PyObject *handles_wrap_child(void *child, const char *tag, PyObject *device);

// The rest return NULL with an exception set if the device is closed.

device_t *handles_device(PyObject *capsule);

// Closing a device leaves None in place of its children.
void *handles_child(PyObject *capsule, const char *tag, device_t **out_device);

#endif  // TDKIT_PYTHON_NATIVE_HANDLES_H
