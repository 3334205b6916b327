// Python objects as launch arguments. The kernel's signature says what each should be:
//
//   scalar       a number
//   pointer      an object with data_ptr(), an address, None, (address, td_dtype_t), or for a
//                checked kernel (address, td_dtype_t, start of its buffer, bytes of its buffer)
//   descriptor   (pointer, shape, strides, pad_with_nan)
#ifndef TDKIT_PYTHON_NATIVE_ARGUMENTS_H
#define TDKIT_PYTHON_NATIVE_ARGUMENTS_H

#include "python/native/binding.h"

// Returns false if an exception is set.
bool arguments_initialize(void);

// Converts argument number `index`; a descriptor is stored in `storage`. A tensor must be in host
// memory exactly if `is_host`. Returns false with an exception set.
bool arguments_convert(const td_kernel_t *kernel, size_t index, PyObject *object, bool is_host,
                       td_descriptor_t *storage, td_arg_t *out_arg);

#endif  // TDKIT_PYTHON_NATIVE_ARGUMENTS_H
