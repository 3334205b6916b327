// Causal prefill attention in the shape of a Llama-3 8B layer: runs it on this CPU, checks it
// against float64 and prints its speed.
//
//   prefill [TOKENS]
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <tdkit/kernels.h>
#include <time.h>

enum { HEADS = 32, KV_HEADS = 8, HEAD_SIZE = 128, CHECKED_ROWS = 64, TIMED_RUNS = 5 };

static td_error_t error;

static void require(td_status_t status) {
  if (status == TD_OK) return;
  fprintf(stderr, "prefill: %s\n", error.message);
  exit(1);
}

static double seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + (1e-9 * (double)now.tv_nsec);
}

static td_tensor_t random_tensor(td_device_t *cpu, int64_t heads, int64_t tokens) {
  size_t bytes = 0;
  td_tensor_t tensor = td_dense_tensor(NULL, TD_DTYPE_F32, TD_LAYOUT_STRIDED, 4,
                                       (int64_t[]){1, heads, tokens, HEAD_SIZE}, &bytes);
  require(td_memory_allocate(cpu, bytes, &tensor.data, &error));
  float *elements = tensor.data;
  for (size_t i = 0; i < bytes / sizeof(float); ++i) elements[i] = (float)((4 * drand48()) - 2);
  return tensor;
}

static const float *row(const td_tensor_t *tensor, int64_t head, int64_t token) {
  return (const float *)tensor->data + (head * tensor->strides[1]) + (token * tensor->strides[2]);
}

// The largest difference between one row of the output and the definition of attention.
static double row_error(const td_attention_t *a, int64_t head, int64_t token) {
  int64_t kv_head = head / (HEADS / KV_HEADS);
  double sum[HEAD_SIZE] = {0};
  double total = 0;
  for (int64_t key = 0; key <= token; ++key) {
    double score = 0;
    for (int i = 0; i < HEAD_SIZE; ++i)
      score += (double)row(&a->q, head, token)[i] * row(&a->k, kv_head, key)[i];
    double weight = exp(score / sqrt(HEAD_SIZE));
    for (int i = 0; i < HEAD_SIZE; ++i) sum[i] += weight * row(&a->v, kv_head, key)[i];
    total += weight;
  }
  double worst = 0;
  for (int i = 0; i < HEAD_SIZE; ++i) {
    double difference = fabs(row(&a->out, head, token)[i] - (sum[i] / total));
    worst = isnan(difference) ? INFINITY : fmax(worst, difference);
  }
  return worst;
}

static double timed_run(td_library_t *library, const td_attention_t *attention) {
  double start = seconds();
  require(td_attention(library, NULL, attention, &error));
  return seconds() - start;
}

int main(int argc, char **argv) {
  char *rest = "";
  int64_t tokens = argc > 1 ? strtoll(argv[1], &rest, 10) : 2048;
  if (argc > 2 || *rest || tokens < 1 || tokens > 1 << 20) {
    fprintf(stderr, "usage: prefill [TOKENS], from 1 to %d\n", 1 << 20);
    return 2;
  }
  td_device_t *cpu = NULL;
  td_library_t *library = NULL;
  td_library_options_t options = {.size = sizeof options, .compiler = td_kernel_compiler()};
  require(td_device_open(NULL, &cpu, &error));
  require(td_library_open(cpu, &options, &library, &error));

  td_attention_t attention = {.size = sizeof attention, .causal = true};
  attention.q = random_tensor(cpu, HEADS, tokens);
  attention.k = random_tensor(cpu, KV_HEADS, tokens);
  attention.v = random_tensor(cpu, KV_HEADS, tokens);
  attention.out = random_tensor(cpu, HEADS, tokens);
  printf("Causal attention in f32: %lld tokens, %d heads of size %d, %d KV heads, %d threads\n",
         (long long)tokens, HEADS, HEAD_SIZE, KV_HEADS, td_device_concurrency(cpu));
  printf("first call  %.0f ms, with compiling or loading\n", 1e3 * timed_run(library, &attention));

  double worst = 0;
  for (int i = 0; i < CHECKED_ROWS; ++i)
    worst = fmax(worst, row_error(&attention, i % HEADS, i * (tokens - 1) / (CHECKED_ROWS - 1)));
  bool is_right = worst <= 2e-5;
  printf("check       %s: largest error %.1e in %d rows against float64\n",
         is_right ? "passed" : "FAILED", worst, CHECKED_ROWS);

  double best = INFINITY;
  for (int i = 0; i < TIMED_RUNS; ++i) best = fmin(best, timed_run(library, &attention));
  double flops = 2.0 * HEADS * HEAD_SIZE * (double)tokens * (double)tokens;
  printf("speed       %.1f ms, %.0f GFLOP/s (best of %d)\n", 1e3 * best, 1e-9 * flops / best,
         TIMED_RUNS);

  td_tensor_t tensors[] = {attention.q, attention.k, attention.v, attention.out};
  for (int i = 0; i < 4; ++i) td_memory_free(cpu, tensors[i].data);
  td_library_close(library);
  require(td_device_close(cpu, &error));
  return is_right ? 0 : 1;
}
