// What the extension modules share. They keep to Python's stable ABI, so one build serves every
// version from 3.10 on.
#ifndef TDKIT_PYTHON_NATIVE_BINDING_H
#define TDKIT_PYTHON_NATIVE_BINDING_H

#include <Python.h>

#include "base/error.h"

// Raises tdkit.Error. Returns NULL, for the caller to return.
PyObject *binding_raise(td_status_t status, const td_error_t *error);

// None if `status` is TD_OK; otherwise as binding_raise.
PyObject *binding_none_or_raise(td_status_t status, const td_error_t *error);

// A str of text that may not be valid UTF-8, such as a message that quotes its input.
PyObject *binding_text(const char *text);

// The name of a capsule that holds a td_stream_t.
#define BINDING_STREAM_TAG "tdkit.stream"

#endif  // TDKIT_PYTHON_NATIVE_BINDING_H
