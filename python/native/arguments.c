#include "python/native/arguments.h"

#include "base/dtype.h"

static PyObject *data_ptr_name, *is_cpu_name;

bool arguments_initialize(void) {
  data_ptr_name = PyUnicode_InternFromString("data_ptr");
  is_cpu_name = PyUnicode_InternFromString("is_cpu");
  return data_ptr_name && is_cpu_name;
}

// Each conversion returns NULL, or what it expected instead.

static const char *convert_integer(td_dtype_t dtype, PyObject *object, td_arg_t *out_arg) {
  int overflow = 0;
  int64_t value = PyLong_AsLongLongAndOverflow(object, &overflow);
  if (overflow > 0 && dtype == TD_DTYPE_I64) {
    value = (int64_t)PyLong_AsUnsignedLongLong(object);
  } else if (overflow) {
    return "an integer that fits its type";
  }
  *out_arg = td_arg_int(value);
  return value == -1 && PyErr_Occurred() ? "an integer" : NULL;
}

static const char *convert_scalar(td_dtype_t dtype, PyObject *object, td_arg_t *out_arg) {
  if (!dtype_is_float(dtype)) return convert_integer(dtype, object, out_arg);
  *out_arg = td_arg_float(PyFloat_AsDouble(object));
  return PyErr_Occurred() ? "a number" : NULL;
}

static const char *convert_tensor(PyObject *tensor, bool is_host, void **out_address) {
  PyObject *address = PyObject_CallMethodObjArgs(tensor, data_ptr_name, NULL);
  if (!address) return "a tensor";
  *out_address = PyLong_AsVoidPtr(address);
  Py_DECREF(address);
  if (PyErr_Occurred()) return "a tensor";
  PyObject *is_cpu = PyObject_GetAttr(tensor, is_cpu_name);
  if (!is_cpu) PyErr_Clear();  // Without `is_cpu`, trust it to be on the right device.
  bool is_misplaced = is_cpu && (is_cpu == Py_True) != is_host;
  Py_XDECREF(is_cpu);
  if (!is_misplaced) return NULL;
  return is_host ? "a tensor on the CPU" : "a tensor on the device";
}

// Adds to `arg` what `object` says of its elements and its buffer.
static const char *convert_pointer(PyObject *object, bool is_host, void **out_address,
                                   td_arg_t *arg) {
  *out_address = NULL;
  if (object == Py_None) return NULL;
  Py_ssize_t parts = Py_IS_TYPE(object, &PyTuple_Type) ? PyTuple_Size(object) : 0;
  if (parts == 4) {
    arg->buffer = PyLong_AsVoidPtr(PyTuple_GetItem(object, 2));
    arg->buffer_bytes = PyLong_AsSize_t(PyTuple_GetItem(object, 3));
  }
  if (parts == 2 || parts == 4) {
    arg->dtype = (td_dtype_t)PyLong_AsLong(PyTuple_GetItem(object, 1));
    object = PyTuple_GetItem(object, 0);
  }
  if (!PyLong_CheckExact(object)) return convert_tensor(object, is_host, out_address);
  *out_address = PyLong_AsVoidPtr(object);
  return PyErr_Occurred() ? "a tensor or an address" : NULL;
}

// Returns how many integers there were, or -1.
static int read_integers(PyObject *sequence, int64_t values[TD_MAX_RANK]) {
  Py_ssize_t count = PySequence_Size(sequence);
  if (count > TD_MAX_RANK) return -1;
  for (Py_ssize_t i = 0; i < count; ++i) {
    PyObject *item = PySequence_GetItem(sequence, i);
    if (item) values[i] = PyLong_AsLongLong(item);
    Py_XDECREF(item);
    if (PyErr_Occurred()) return -1;
  }
  return (int)count;
}

static const char *convert_descriptor(PyObject *object, bool is_host, td_descriptor_t *descriptor,
                                      td_arg_t *arg) {
  if (!PyTuple_Check(object) || PyTuple_Size(object) != 4) return "a descriptor";
  descriptor->pad_with_nan = PyTuple_GetItem(object, 3) == Py_True;
  descriptor->rank = read_integers(PyTuple_GetItem(object, 1), descriptor->shape);
  if (descriptor->rank < 0 ||
      read_integers(PyTuple_GetItem(object, 2), descriptor->strides) != descriptor->rank) {
    return "a descriptor of at most 5 axes, with an integer extent and stride for each";
  }
  return convert_pointer(PyTuple_GetItem(object, 0), is_host, &descriptor->base, arg);
}

static const char *convert(const td_param_t *param, PyObject *object, bool is_host,
                           td_descriptor_t *storage, td_arg_t *out_arg) {
  if (param->kind == TD_KIND_SCALAR) {
    bool is_buffer = Py_IS_TYPE(object, &PyTuple_Type);
    return is_buffer ? "a scalar" : convert_scalar(param->dtype, object, out_arg);
  }
  if (param->kind == TD_KIND_DESCRIPTOR) {
    *out_arg = td_arg_descriptor(storage, TD_DTYPE_ANY);
    return convert_descriptor(object, is_host, storage, out_arg);
  }
  *out_arg = td_arg_pointer(NULL, TD_DTYPE_ANY);
  void *address = NULL;
  const char *expected = convert_pointer(object, is_host, &address, out_arg);
  out_arg->as.pointer = address;
  return expected;
}

bool arguments_convert(const td_kernel_t *kernel, size_t index, PyObject *object, bool is_host,
                       td_descriptor_t *storage, td_arg_t *out_arg) {
  const td_param_t *param = td_kernel_param(kernel, index);
  const char *expected = convert(param, object, is_host, storage, out_arg);
  if (!expected) return true;
  if (PyErr_Occurred() && !PyErr_ExceptionMatches(PyExc_Exception)) return false;  // Ctrl-C.
  PyErr_Clear();
  td_error_t error;
  error_format(&error, "argument %zu ('%s') of kernel '%s': expected %s", index, param->name,
               td_kernel_name(kernel), expected);
  binding_raise(TD_INVALID_ARGUMENT, &error);
  return false;
}
