#include "python/native/binding.h"

static const char *status_name(td_status_t status) {
  switch (status) {
    case TD_INVALID_ARGUMENT: return "invalid_argument";
    case TD_UNSUPPORTED: return "unsupported";
    case TD_UNAVAILABLE: return "unavailable";
    case TD_OUT_OF_MEMORY: return "out_of_memory";
    case TD_IO_ERROR: return "io_error";
    case TD_BAD_ARTIFACT: return "bad_artifact";
    case TD_KERNEL_FAILED: return "kernel_failed";
    case TD_DEVICE_ERROR: return "device_error";
    case TD_CANCELLED: return "cancelled";
    default: return "internal";
  }
}

PyObject *binding_text(const char *text) {
  return PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "backslashreplace");
}

PyObject *binding_raise(td_status_t status, const td_error_t *error) {
  if (PyErr_Occurred()) return NULL;  // A signal handler raised it, and so stopped the call.
  PyObject *module = PyImport_ImportModule("tdkit._error");
  PyObject *type = module ? PyObject_GetAttrString(module, "Error") : NULL;
  PyObject *exception =
      type ? PyObject_CallFunction(type, "Ns", binding_text(error->message), status_name(status))
           : NULL;
  if (exception) PyErr_SetObject(type, exception);
  Py_XDECREF(exception);
  Py_XDECREF(type);
  Py_XDECREF(module);
  return NULL;
}

PyObject *binding_none_or_raise(td_status_t status, const td_error_t *error) {
  return status == TD_OK ? Py_NewRef(Py_None) : binding_raise(status, error);
}
