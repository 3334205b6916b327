// The functions of tdkit._runtime that launch kernels, at once or as a graph.
#ifndef TDKIT_PYTHON_NATIVE_LAUNCHES_H
#define TDKIT_PYTHON_NATIVE_LAUNCHES_H

#include "python/native/binding.h"

PyObject *launches_launch(PyObject *module, PyObject *const *args, Py_ssize_t count);
PyObject *launches_create_graph(PyObject *module, PyObject *args);
PyObject *launches_add_temporary(PyObject *module, PyObject *args);
PyObject *launches_run_graph(PyObject *module, PyObject *capsule);

#endif  // TDKIT_PYTHON_NATIVE_LAUNCHES_H
