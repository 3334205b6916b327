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

#define MASK_RULE(body) \
  "func.func @rule(%b: i32, %h: i32, %q: i32, %k: i32) -> i1 {\n" body "\nreturn %seen : i1 }"

// The rule leaves the odd keys. Of the blocks of 8 keys, the first is partial and the last is full.
static void rules_and_block_masks(void) {
  memory_t memory;
  td_attention_t a = mean_of_keys(&memory);
  a.mask_rule = MASK_RULE("%seen = arith.trunci %k : i32 to i1");
  int32_t one = 1, first = 0, last = 4;
  const int64_t ones[] = {1, 1, 1, 1};
  a.partial_counts = a.full_counts =
      td_dense_tensor(&one, TD_DTYPE_I32, TD_LAYOUT_STRIDED, 3, ones, NULL);
  a.partial_blocks = td_dense_tensor(&first, TD_DTYPE_I32, TD_LAYOUT_STRIDED, 4, ones, NULL);
  a.full_blocks = td_dense_tensor(&last, TD_DTYPE_I32, TD_LAYOUT_STRIDED, 4, ones, NULL);
  CHECK_INVALID(td_attention(library, NULL, &a, &error), "positive block_queries");
  a.block_queries = a.block_keys = 8;
  CHECK_OK(td_attention(library, NULL, &a, &error));
  CHECK((int)((memory.out[0][0] * 12) + 0.5F) == (1 + 3 + 5 + 7) + (8 * 32) + 28);
  a.full_blocks.rank = 0;
  CHECK_INVALID(td_attention(library, NULL, &a, &error), "full_blocks is missing");
}

static void bad_rules(void) {
  memory_t memory;
  const td_attention_t good = mean_of_keys(&memory);
  td_attention_t a;
  CHECK_REFUSED(a.mask_rule = "", "mask_rule");
  CHECK_REFUSED(a.mask_rule = MASK_RULE("%seen = nonsense"), "mask_rule:2");
  CHECK_REFUSED(a.mask_rule = MASK_RULE("%seen = arith.trunci %k : i32 to i64"), "mask_rule:");
  CHECK_REFUSED(a.mask_rule = "func.func private @declared() -> i1", "needs one func.func");
  CHECK_REFUSED(a.mask_rule = MASK_RULE("%x = td.program_id 0\n%seen = arith.constant true"),
                "cannot hold this td.program_id");
  CHECK_REFUSED(a.score_rule = MASK_RULE("%seen = arith.constant true"), "returns one f32");
  CHECK_REFUSED(a.mask_rule = "func.func @f(%b: i1) -> i1 { return %b : i1 }",
                "parameter 1 must be i32, not i1");
  CHECK_REFUSED(a.capture_count = 1, "captures is NULL");
  CHECK_REFUSED(a.capture_count = 17, "at most 16");
  CHECK_REFUSED((a.captures = &a.lse, a.capture_count = 1), "captures[0] must have a rank");

  static char deep[20000];
  memset(deep, '(', sizeof deep - 1);
  a = good;
  a.mask_rule = deep;
  CHECK(td_attention(library, NULL, &a, &error) != TD_OK && strstr(error.message, "256"));

  a = good;
  a.score_rule = "func.func @f(%s: f32) -> f32 { %y = math.cbrt %s : f32 return %y : f32 }";
  float lse = 0;
  a.lse = td_dense_tensor(&lse, TD_DTYPE_F32, TD_LAYOUT_STRIDED, 3, a.q.shape, NULL);
  memory_t d;
  td_gradients_t gradients = {sizeof gradients, a.out, .d_q = tokens(d.q, 1),
                              .d_k = tokens(d.k, KEYS), .d_v = tokens(d.v, KEYS)};
  CHECK_INVALID(td_attention_backward(library, NULL, &a, &gradients, &error),
                "derivative of math.cbrt");
}

int main(void) {
  td_library_options_t options = {.size = sizeof options, .compiler = td_kernel_compiler()};
  CHECK_OK(td_device_open(NULL, &cpu, &error));
  CHECK_OK(td_library_open(cpu, &options, &library, &error));
  threads_may_race_for_one_kernel();
  streams_and_negative_strides();
  dense_views();
  bad_arguments();
  rules_and_block_masks();
  bad_rules();
  td_library_close(library);
  CHECK_OK(td_device_close(cpu, &error));
  puts("tests passed");
  return 0;
}
