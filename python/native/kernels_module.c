// tdkit._kernels: the calls of <tdkit/kernels.h>, with the fields of their structs in a dict.
#include "python/native/binding.h"

#include <tdkit/kernels.h>

static const char library_tag[] = "tdkit.library";

// The arguments of any call.
typedef struct {
  td_attention_t attention;
  td_gradients_t gradients;
  td_merge_t merge;
  td_gemm_t gemm;
  td_tensor_t captures[16];
  td_stream_t *stream;
} call_t;

typedef struct {
  const char *name;
  size_t offset;
  char format;  // For PyArg_Parse; or 'T' for a tensor, '?' for a bool.
} field_t;

// clang-format off
#define FIELD(group, name)                                                                 \
  {#name, offsetof(call_t, group.name), /* NOLINT(bugprone-macro-parentheses): a member */ \
   _Generic(((call_t *)NULL)->group.name,                                                  \
            const char *: 's', td_tensor_t: 'T', bool: '?', double: 'd', int32_t: 'i', int64_t: 'L', uint64_t: 'K')}
#define A(name) FIELD(attention, name)
#define G(name) FIELD(gradients, name)
#define C(index) {"capture" #index, offsetof(call_t, captures[index]), 'T'}
static const field_t attention_fields[] = {
    A(q), A(k), A(v), A(out), A(lse), A(scale), A(causal), A(bottom_right), A(window_left),
    A(window_right), A(window_block), A(soft_cap), A(dropout), A(seed), A(splits), A(row_max),
    A(row_sum), A(query_offsets), A(key_offsets), A(key_lengths), A(page_table), A(new_k), A(new_v),
    A(mask), A(bias), A(dropout_mask), A(alibi_slopes),
    G(d_out), G(d_lse), G(d_q), G(d_k), G(d_v), G(d_bias),
    A(score_rule), A(mask_rule), A(capture_count), A(partial_counts), A(partial_blocks),
    A(full_counts), A(full_blocks), A(block_queries), A(block_keys),
    C(0), C(1), C(2), C(3), C(4), C(5), C(6), C(7), C(8), C(9), C(10), C(11), C(12), C(13), C(14),
    C(15), {NULL}};
static const field_t merge_fields[] = {
    FIELD(merge, parts), FIELD(merge, part_lses), FIELD(merge, out), FIELD(merge, lse), {NULL}};
static const field_t matrix_fields[] = {
    FIELD(gemm, a), FIELD(gemm, b), FIELD(gemm, c), FIELD(gemm, splits), {NULL}};
// clang-format on

// Reads (address, dtype, layout, shape, strides). Too high a rank is left for the call to refuse.
static bool read_tensor(PyObject *tuple, td_tensor_t *tensor) {
  unsigned long long address = 0;
  int dtype = 0;
  int layout = 0;
  PyObject *shape = NULL;
  PyObject *strides = NULL;
  if (!PyArg_ParseTuple(tuple, "KiiO!O!", &address, &dtype, &layout, &PyTuple_Type, &shape,
                        &PyTuple_Type, &strides))
    return false;
  Py_ssize_t rank = PyTuple_Size(shape);
  *tensor = (td_tensor_t){(void *)(uintptr_t)address, (td_dtype_t)dtype, (td_layout_t)layout,
                          (int32_t)rank};
  for (int axis = 0; axis < rank && axis < TD_MAX_RANK && !PyErr_Occurred(); ++axis) {
    PyObject *stride = PyTuple_GetItem(strides, axis);
    if (stride) tensor->strides[axis] = PyLong_AsLongLong(stride);
    if (stride) tensor->shape[axis] = PyLong_AsLongLong(PyTuple_GetItem(shape, axis));
  }
  return !PyErr_Occurred();
}

static bool read_field(const field_t *field, PyObject *value, call_t *call) {
  void *destination = (char *)call + field->offset;
  if (field->format == 'T') return read_tensor(value, destination);
  if (field->format != '?') return PyArg_Parse(value, (char[]){field->format, '\0'}, destination);
  int truth = PyObject_IsTrue(value);
  *(bool *)destination = truth > 0;
  return truth >= 0;
}

static bool read_fields(PyObject *dict, const field_t *fields, call_t *call) {
  PyObject *key = NULL;
  PyObject *value = NULL;
  for (Py_ssize_t position = 0; PyDict_Next(dict, &position, &key, &value);) {
    const char *name = PyUnicode_AsUTF8AndSize(key, NULL);
    if (!name) return false;
    const field_t *field = fields;
    while (field->name && strcmp(field->name, name) != 0) ++field;
    if (!field->name) PyErr_Format(PyExc_TypeError, "unexpected argument '%s'", name);
    if (!field->name || !read_field(field, value, call)) return false;
  }
  return true;
}

typedef td_status_t (*runner_t)(td_library_t *library, const call_t *call, td_error_t *error);

static PyObject *call_function(runner_t run, const field_t *fields, PyObject *args) {
  PyObject *capsule = NULL;
  PyObject *dict = NULL;
  PyObject *stream = Py_None;
  if (!PyArg_ParseTuple(args, "OO!|O", &capsule, &PyDict_Type, &dict, &stream)) return NULL;
  td_library_t *library = PyCapsule_GetPointer(capsule, library_tag);
  call_t call = {
      {sizeof call.attention}, {sizeof call.gradients}, {sizeof call.merge}, {sizeof call.gemm}};
  call.attention.captures = call.captures;
  if (library && stream != Py_None) call.stream = PyCapsule_GetPointer(stream, BINDING_STREAM_TAG);
  if (PyErr_Occurred() || !read_fields(dict, fields, &call)) return NULL;
  td_error_t error;
  PyThreadState *thread = PyEval_SaveThread();
  td_status_t status = run(library, &call, &error);
  PyEval_RestoreThread(thread);
  return binding_none_or_raise(status, &error);
}

// Defines the Python function `name`, which reads `fields` into `call` and passes the remaining
// arguments to `function`.
#define DEFINE_CALL(name, fields, function, ...)                                                \
  static td_status_t run_##name(td_library_t *library, const call_t *call, td_error_t *error) { \
    return function(library, call->stream, __VA_ARGS__, error);                                 \
  }                                                                                             \
  static PyObject *name(PyObject *Py_UNUSED(module), PyObject *args) {                          \
    return call_function(run_##name, fields, args);                                             \
  }
DEFINE_CALL(attention, attention_fields, td_attention, &call->attention)
DEFINE_CALL(attention_backward, attention_fields, td_attention_backward, &call->attention,
            &call->gradients)
DEFINE_CALL(merge, merge_fields, td_attention_merge, &call->merge)
DEFINE_CALL(gemm, matrix_fields, td_gemm, &call->gemm)
DEFINE_CALL(convert, matrix_fields, td_convert, &call->gemm.a, &call->gemm.c)

// The library is never closed: like the shared device that it is on, it lasts for the process.
static PyObject *open_library(PyObject *Py_UNUSED(module), PyObject *device_address) {
  td_device_t *device = PyLong_AsVoidPtr(device_address);
  if (PyErr_Occurred()) return NULL;
  td_library_options_t options = {.size = sizeof options, .compiler = td_kernel_compiler()};
  td_library_t *library = NULL;
  td_error_t error;
  td_status_t status = td_library_open(device, &options, &library, &error);
  return status == TD_OK ? PyCapsule_New(library, library_tag, NULL)
                         : binding_raise(status, &error);
}

static PyMethodDef functions[] = {
    {"open_library", open_library, METH_O},
    {"attention", attention, METH_VARARGS},
    {"attention_backward", attention_backward, METH_VARARGS},
    {"merge", merge, METH_VARARGS},
    {"gemm", gemm, METH_VARARGS},
    {"convert", convert, METH_VARARGS},
    {NULL},
};

PyMODINIT_FUNC PyInit__kernels(void) {
  static PyModuleDef module = {PyModuleDef_HEAD_INIT, "tdkit._kernels", .m_methods = functions};
  return PyModuleDef_Init(&module);
}
