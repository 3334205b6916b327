// The call that td-tune measures, with random inputs in a device's memory.
#ifndef TDKIT_TOOLS_TUNE_WORKLOAD_H
#define TDKIT_TOOLS_TUNE_WORKLOAD_H

#include "base/arena.h"
#include "td_kernels/variant.h"

typedef enum { CALL_ATTENTION, CALL_BACKWARD, CALL_GEMM } call_t;

typedef struct {
  call_t call;
  td_dtype_t dtype;
  int32_t batch, heads, kv_heads, queries, keys, head_size, value_size, page_size;
  bool causal;
  int32_t m, n, k;
} workload_shape_t;

typedef struct {
  void *address;
  size_t bytes;
  td_dtype_t dtype;
  bool is_result;
} workload_buffer_t;

typedef struct {
  arena_t *arena;
  td_device_t *device;
  call_t call;
  td_attention_t attention;
  td_gradients_t gradients;
  td_gemm_t gemm;
  VEC(workload_buffer_t) buffers;
} workload_t;

// The inputs depend on the shape alone. Destroy the workload even after a failure.
td_status_t workload_create(arena_t *arena, td_library_t *library, const workload_shape_t *shape,
                            workload_t *out_workload, td_error_t *error);
void workload_destroy(workload_t *workload);

td_status_t workload_run(const workload_t *workload, td_library_t *library, td_error_t *error);

// Runs `workload` on outputs filled with NaN, and compares them with those in `reference`, which is
// on the CPU and has been run.
td_status_t workload_check(const workload_t *workload, td_library_t *library,
                           const workload_t *reference, td_error_t *error);

#endif  // TDKIT_TOOLS_TUNE_WORKLOAD_H
