#include "tools/tune/workload.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/dtype.h"
#include "base/error.h"
#include "base/numbers.h"
#include "td_kernels/host/library.h"

typedef enum { RANDOM, RESULT, COUNTING, LENGTHS } filling_t;

// Makes tensors; its first failure sticks.
typedef struct {
  workload_t *workload;
  const workload_shape_t *shape;
  unsigned short random[3];
  td_status_t status;
  td_error_t *error;
} maker_t;

static uint64_t element(maker_t *maker, td_dtype_t dtype, filling_t filling, size_t index) {
  if (filling == COUNTING) return index;
  if (filling == LENGTHS) return (uint64_t)maker->shape->keys;
  return dtype_encode_float(dtype, (2 * erand48(maker->random)) - 1);
}

static td_status_t fill(maker_t *maker, workload_buffer_t buffer, filling_t filling) {
  char *host = malloc(buffer.bytes);
  if (!host) return error_out_of_memory(maker->error);
  size_t size = dtype_size(buffer.dtype);
  for (size_t i = 0; i < buffer.bytes / size; ++i)
    memcpy(host + (i * size), &(uint64_t){element(maker, buffer.dtype, filling, i)}, size);
  td_status_t status =
      td_memory_write(maker->workload->device, buffer.address, host, buffer.bytes, maker->error);
  free(host);
  return status;
}

static td_tensor_t make(maker_t *maker, td_dtype_t dtype, filling_t filling, int rank,
                        const int64_t *shape) {
  workload_t *workload = maker->workload;
  size_t bytes = 0;
  td_tensor_t tensor = td_dense_tensor(NULL, dtype, TD_LAYOUT_STRIDED, rank, shape, &bytes);
  if (maker->status == TD_OK && !bytes) maker->status = error_out_of_memory(maker->error);
  if (maker->status == TD_OK)
    maker->status = td_memory_allocate(workload->device, bytes, &tensor.data, maker->error);
  if (maker->status != TD_OK) return tensor;
  workload_buffer_t buffer = {tensor.data, bytes, dtype, filling == RESULT};
  VEC_PUSH(workload->arena, &workload->buffers, buffer);
  if (filling != RESULT) maker->status = fill(maker, buffer, filling);
  return tensor;
}

static td_tensor_t make_like(maker_t *maker, filling_t filling, td_tensor_t tensor) {
  return make(maker, tensor.dtype, filling, tensor.rank, tensor.shape);
}

static void make_attention(maker_t *maker) {
  const workload_shape_t *s = maker->shape;
  td_attention_t *a = &maker->workload->attention;
  *a = (td_attention_t){sizeof *a, .bottom_right = true, .causal = s->causal, .splits = 1};
  int64_t pages = s->page_size ? ceil_div(s->keys, s->page_size) : 1;
  int64_t rows[] = {s->batch, s->heads, s->queries, s->head_size};
  int64_t keys[] = {s->batch * pages, s->kv_heads, s->page_size ? s->page_size : s->keys,
                    s->head_size};
  a->q = make(maker, s->dtype, RANDOM, 4, rows);
  a->k = make(maker, s->dtype, RANDOM, 4, keys);
  rows[AXIS_LAST] = keys[AXIS_LAST] = s->value_size;
  a->v = make(maker, s->dtype, RANDOM, 4, keys);
  filling_t output = s->call == CALL_ATTENTION ? RESULT : RANDOM;
  a->out = make(maker, s->dtype, output, 4, rows);
  a->lse = make(maker, TD_DTYPE_F32, output, 3, rows);
  if (!s->page_size) return;
  a->page_table = make(maker, TD_DTYPE_I32, COUNTING, 2, (int64_t[]){s->batch, pages});
  a->key_lengths = make(maker, TD_DTYPE_I32, LENGTHS, 1, rows);
}

static void make_gradients(maker_t *maker) {
  const td_attention_t *a = &maker->workload->attention;
  td_gradients_t *g = &maker->workload->gradients;
  g->size = sizeof *g;
  g->d_out = make_like(maker, RANDOM, a->out);
  g->d_q = make_like(maker, RESULT, a->q);
  g->d_k = make_like(maker, RESULT, a->k);
  g->d_v = make_like(maker, RESULT, a->v);
}

static void make_gemm(maker_t *maker) {
  const workload_shape_t *s = maker->shape;
  td_gemm_t *gemm = &maker->workload->gemm;
  *gemm = (td_gemm_t){sizeof *gemm, .splits = 1};
  gemm->a = make(maker, s->dtype, RANDOM, 3, (int64_t[]){s->batch, s->m, s->k});
  gemm->b = make(maker, s->dtype, RANDOM, 3, (int64_t[]){s->batch, s->k, s->n});
  gemm->c = make(maker, s->dtype, RESULT, 3, (int64_t[]){s->batch, s->m, s->n});
}

td_status_t workload_create(arena_t *arena, td_library_t *library, const workload_shape_t *shape,
                            workload_t *out_workload, td_error_t *error) {
  *out_workload = (workload_t){arena, library->device, shape->call};
  maker_t maker = {out_workload, shape, .error = error};
  (shape->call == CALL_GEMM ? make_gemm : make_attention)(&maker);
  if (shape->call != CALL_BACKWARD) return maker.status;
  make_gradients(&maker);
  RETURN_IF_ERROR(maker.status);
  return td_attention(library, NULL, &out_workload->attention, error);
}

void workload_destroy(workload_t *workload) {
  for (int i = 0; i < workload->buffers.count; ++i)
    td_memory_free(workload->device, workload->buffers.at[i].address);
}

td_status_t workload_run(const workload_t *w, td_library_t *library, td_error_t *error) {
  switch (w->call) {
    case CALL_ATTENTION: return td_attention(library, NULL, &w->attention, error);
    case CALL_BACKWARD:
      return td_attention_backward(library, NULL, &w->attention, &w->gradients, error);
    default: return td_gemm(library, NULL, &w->gemm, error);
  }
}

static double value_at(const char *elements, td_dtype_t dtype, size_t index) {
  uint64_t bits = 0;
  memcpy(&bits, elements + (index * dtype_size(dtype)), dtype_size(dtype));
  return dtype_decode_float(dtype, bits);
}

// The error allowed, relative to the largest element: a few roundings of a narrow type, or the
// error of a long sum in f32.
static double tolerance(td_dtype_t dtype) {
  if (dtype == TD_DTYPE_F32) return 1e-4;
  return dtype == TD_DTYPE_F16 ? 4e-3 : 3e-2;
}

static td_status_t compare(const char *got, workload_buffer_t want, td_error_t *error) {
  double largest = 0;
  double worst = 0;
  for (size_t i = 0; i < want.bytes / dtype_size(want.dtype); ++i) {
    double expected = value_at(want.address, want.dtype, i);
    double actual = value_at(got, want.dtype, i);
    if (isfinite(expected)) largest = fmax(largest, fabs(expected));
    if (actual != expected) worst = isnan(actual) ? INFINITY : fmax(worst, fabs(actual - expected));
  }
  if (worst <= tolerance(want.dtype) * largest) return TD_OK;
  return error_set(error, TD_INTERNAL, "WRONG RESULT: off by %g among values up to %g", worst,
                   largest);
}

static td_status_t check_with(const workload_t *workload, td_library_t *library,
                              const workload_t *reference, char *host, td_error_t *error) {
  VEC_FOR_EACH(buffer, workload->buffers) {
    if (!buffer.is_result) continue;
    memset(host, 0xff, buffer.bytes);  // A NaN in every type.
    RETURN_IF_ERROR(td_memory_write(workload->device, buffer.address, host, buffer.bytes, error));
  }
  RETURN_IF_ERROR(workload_run(workload, library, error));
  for (int i = 0; i < workload->buffers.count; ++i) {
    workload_buffer_t buffer = workload->buffers.at[i];
    if (!buffer.is_result) continue;
    RETURN_IF_ERROR(td_memory_read(workload->device, buffer.address, host, buffer.bytes, error));
    RETURN_IF_ERROR(compare(host, reference->buffers.at[i], error));
  }
  return TD_OK;
}

td_status_t workload_check(const workload_t *workload, td_library_t *library,
                           const workload_t *reference, td_error_t *error) {
  int64_t bytes = 1;
  for (int i = 0; i < workload->buffers.count; ++i)
    bytes = max64(bytes, (int64_t)workload->buffers.at[i].bytes);
  char *host = malloc((size_t)bytes);
  if (!host) return error_out_of_memory(error);
  td_status_t status = check_with(workload, library, reference, host, error);
  free(host);
  return status;
}
