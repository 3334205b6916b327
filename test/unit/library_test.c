// What only C can reach of the kernel library: its structs, views, streams and threads.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tdkit/kernels.h>

static _Thread_local td_error_t error;

static void check(bool holds, const char *text, int line) {
  if (holds) return;
  printf("line %d failed: %s\nthe latest error: %s\n", line, text, error.message);
  exit(EXIT_FAILURE);
}
#define CHECK(condition) check(condition, #condition, __LINE__)
#define CHECK_OK(call) CHECK((call) == TD_OK)
#define CHECK_INVALID(call, text) \
  CHECK((call) == TD_INVALID_ARGUMENT && strstr(error.message, text))

enum { KEYS = 40, SIZE = 16, THREADS = 4 };

static td_device_t *cpu;
static td_library_t *library;

static td_tensor_t tokens(float (*data)[SIZE], int64_t count) {
  return td_dense_tensor(data, TD_DTYPE_F32, TD_LAYOUT_STRIDED, 4, (int64_t[]){1, 1, count, SIZE},
                         NULL);
}

typedef struct {
  float q[1][SIZE], k[KEYS][SIZE], v[KEYS][SIZE], out[1][SIZE];
} memory_t;

// The query is zero and key j has the value j, so the result is the mean of the visible j.
static td_attention_t mean_of_keys(memory_t *m) {
  *m = (memory_t){0};
  for (int key = 0; key < KEYS; ++key) m->v[key][0] = (float)key;
  return (td_attention_t){sizeof(td_attention_t), tokens(m->q, 1), tokens(m->k, KEYS),
                          tokens(m->v, KEYS), tokens(m->out, 1)};
}

static void *attend_in_a_window(void *keys) {
  memory_t memory;
  td_attention_t attention = mean_of_keys(&memory);
  attention.window_right = *(int *)keys;
  CHECK_OK(td_attention(library, NULL, &attention, &error));
  CHECK(memory.out[0][0] == (float)(attention.window_right - 1) / 2);
  return NULL;
}

static void threads_may_race_for_one_kernel(void) {
  pthread_t threads[THREADS];
  int windows[THREADS] = {2, 4, 16, 32};
  for (int i = 0; i < THREADS; ++i)
    CHECK(pthread_create(&threads[i], NULL, attend_in_a_window, &windows[i]) == 0);
  for (int i = 0; i < THREADS; ++i) CHECK(pthread_join(threads[i], NULL) == 0);
}

static void streams_and_negative_strides(void) {
  memory_t memory;
  td_attention_t attention = mean_of_keys(&memory);
  attention.window_right = 4;
  attention.v.data = memory.v[KEYS - 1];
  attention.v.strides[2] = -SIZE;
  td_stream_t *stream = NULL;
  CHECK_OK(td_stream_create(cpu, &stream, &error));
  CHECK_OK(td_attention(library, stream, &attention, &error));
  CHECK_OK(td_stream_synchronize(stream, &error));
  td_stream_destroy(stream);
  CHECK(memory.out[0][0] == (39 + 38 + 37 + 36) / 4.0);
}

static void dense_views(void) {
  size_t bytes = 0;
  td_tensor_t nz =
      td_dense_tensor(NULL, TD_DTYPE_F16, TD_LAYOUT_NZ, 3, (int64_t[]){2, 20, 40}, &bytes);
  CHECK(nz.strides[0] == 3 * 32 * 16 && nz.strides[1] == 16 && nz.strides[2] == 32 * 16);
  CHECK(bytes == 2 * 3 * 32 * 16 * 2);
  int64_t huge[] = {1 << 28, 1 << 28, 1 << 28};
  td_tensor_t impossible = td_dense_tensor(NULL, TD_DTYPE_F32, TD_LAYOUT_STRIDED, 3, huge, &bytes);
  CHECK(bytes == 0);
  CHECK_INVALID(td_convert(library, NULL, &impossible, &nz, &error), "from must have rank");
  CHECK_INVALID(td_convert(library, NULL, &nz, NULL, &error), "from has no data");
}

static void bad_arguments(void) {
  memory_t memory;
  const td_attention_t good = mean_of_keys(&memory);
  td_attention_t a;
#define CHECK_REFUSED(change, text) \
  (a = good, (change), CHECK_INVALID(td_attention(library, NULL, &a, &error), text))
  CHECK_REFUSED(a.size = 0, "sizeof(td_attention_t)");
  CHECK_REFUSED(a.out.rank = 0, "out is missing");
  CHECK_REFUSED(a.k.rank = 9, "k must have rank 4, not 9");
  CHECK_REFUSED(a.q.shape[2] = -1, "q must have a length from 0");
  CHECK_REFUSED(a.q.dtype = (td_dtype_t)99, "not an unknown one");
  CHECK_REFUSED(a.v.layout = (td_layout_t)7, "v cannot have layout 7");
  CHECK_REFUSED(a.v.data = (char *)a.v.data + 1, "v is not aligned");
  CHECK_REFUSED(a.out.strides[3] = 0, "out is written");
  CHECK_REFUSED(a.new_k = a.q, "new_k and new_v go together");
  CHECK_REFUSED(a.page_table = a.q, "page_table needs key_lengths");
  CHECK_REFUSED(a.window_left = -1, "window_left is negative");
  CHECK_REFUSED(a.soft_cap = -1, "soft_cap");
  CHECK_INVALID(td_attention(NULL, NULL, &good, &error), "the library is NULL");
  CHECK_INVALID(td_gemm(library, NULL, NULL, &error), "the td_gemm_t is NULL");
  CHECK(td_attention(library, NULL, NULL, NULL) == TD_INVALID_ARGUMENT);
  td_gradients_t gradients = {sizeof gradients};
  CHECK_INVALID(td_attention_backward(library, NULL, &good, &gradients, &error), "needs lse");
  td_library_options_t neither = {sizeof neither};
  CHECK_INVALID(td_library_open(cpu, &neither, &library, &error), "a compiler or a bundle");
}

int main(void) {
  td_library_options_t options = {.size = sizeof options, .compiler = td_kernel_compiler()};
  CHECK_OK(td_device_open(NULL, &cpu, &error));
  CHECK_OK(td_library_open(cpu, &options, &library, &error));
  threads_may_race_for_one_kernel();
  streams_and_negative_strides();
  dense_views();
  bad_arguments();
  td_library_close(library);
  CHECK_OK(td_device_close(cpu, &error));
  puts("tests passed");
  return 0;
}
