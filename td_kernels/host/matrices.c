// The calls on batches of matrices: GEMM, merging and conversion.
#include "base/numbers.h"
#include "base/sized.h"
#include "td_kernels/host/launch.h"

#define MATRIX_AXES AXES("batch size", "row count", "column count")

void plan_add_merge(plan_t *plan, const td_merge_t *merge) {
  td_merge_t m = *merge;
  // After decode there is one query, and the heads make better rows.
  bool is_strided = m.out.layout == TD_LAYOUT_STRIDED && m.parts.layout == TD_LAYOUT_STRIDED;
  if (is_strided && tensor_is_given(&m.part_lses) &&
      m.out.shape[AXIS_TOKEN] < m.out.shape[AXIS_HEAD]) {
    m.parts = tensor_swap_axes(m.parts, 1 + AXIS_HEAD, 1 + AXIS_TOKEN);
    m.part_lses = tensor_swap_axes(m.part_lses, 1 + AXIS_HEAD, 1 + AXIS_TOKEN);
    m.out = tensor_swap_axes(m.out, AXIS_HEAD, AXIS_TOKEN);
    m.lse = tensor_swap_axes(m.lse, AXIS_HEAD, AXIS_TOKEN);
  }
  launch_t *launch = plan_add(plan, KERNEL_MERGE);
  launch_tensor(launch, TENSOR_PARTS, m.parts);
  launch_tensor(launch, TENSOR_PART_LSES, m.part_lses);
  launch_tensor(launch, TENSOR_LSE, m.lse);
  launch_int(launch, SCALAR_SPLITS, m.parts.shape[0]);
  launch_cover(launch, m.out);
}

static td_status_t check_merge(const td_merge_t *merge, td_error_t *error) {
  const int64_t *n = merge->parts.shape;
  unsigned f32 = DTYPE_SET(F32);
  RETURN_IF_ERROR(
      TENSOR_CHECK(error,
                   {"parts",
                    &merge->parts,
                    INPUT,
                    FLOAT_DTYPES,
                    AXES("part count", "batch size", "head count", "length", "head size"),
                    {n[0], n[1], n[2], n[3], n[4]}},
                   {"part_lses",
                    &merge->part_lses,
                    TENSOR_REQUIRED,
                    f32,
                    AXES("part count", "batch size", "head count", "length"),
                    {n[0], n[1], n[2], n[3]}},
                   {"out", &merge->out, OUTPUT, FLOAT_DTYPES, TOKEN_AXES, {n[1], n[2], n[3], n[4]}},
                   {"lse", &merge->lse, TENSOR_WRITTEN, f32, ROW_AXES, {n[1], n[2], n[3]}}));
  return n[4] ? TD_OK : REJECT("the value size of parts is 0");
}

td_status_t td_attention_merge(td_library_t *library, td_stream_t *stream, const td_merge_t *merge,
                               td_error_t *error) {
  td_merge_t m;
  plan_t plan;
  RETURN_IF_ERROR(SIZED_READ(td_merge_t, merge, &m, error));
  RETURN_IF_ERROR(check_merge(&m, error));
  RETURN_IF_ERROR(plan_start(&plan, library, stream, error));
  plan_add_merge(&plan, &m);
  return plan_run(&plan);
}

static td_status_t check_gemm(const td_gemm_t *gemm, td_error_t *error) {
  const td_tensor_t *a = &gemm->a;
  const td_tensor_t *b = &gemm->b;
  RETURN_IF_ERROR(TENSOR_CHECK(error, {"a", a, INPUT, FLOAT_DTYPES, MATRIX_AXES, ANY_SHAPE}));
  int64_t batch = a->shape[0] != 1 ? a->shape[0] : b->shape[0];
  int64_t b_batch = b->shape[0] == 1 ? 1 : batch;
  RETURN_IF_ERROR(TENSOR_CHECK(
      error, {"b", b, INPUT, 1U << a->dtype, MATRIX_AXES, {b_batch, a->shape[2], ANY_SIZE}},
      {"c", &gemm->c, OUTPUT, FLOAT_DTYPES, MATRIX_AXES, {batch, a->shape[1], b->shape[2]}}));
  return gemm->splits >= 0 ? TD_OK : REJECT("splits is negative");
}

td_status_t td_gemm(td_library_t *library, td_stream_t *stream, const td_gemm_t *gemm,
                    td_error_t *error) {
  td_gemm_t g;
  plan_t plan;
  RETURN_IF_ERROR(SIZED_READ(td_gemm_t, gemm, &g, error));
  RETURN_IF_ERROR(check_gemm(&g, error));
  RETURN_IF_ERROR(plan_start(&plan, library, stream, error));
  launch_t *launch = plan_add(&plan, KERNEL_GEMM);
  launch_tensor(launch, TENSOR_A, tensor_with_unit_axis(g.a, 0));
  launch_tensor(launch, TENSOR_B, tensor_with_unit_axis(g.b, 0));
  int64_t depth = g.a.shape[2];
  launch_int(launch, SCALAR_DEPTH, depth);
  td_tensor_t c = tensor_with_unit_axis(g.c, 0);
  launch_cover(launch, c);

  td_grid_t grid = launch->grid(launch, &library->profile->tiles[KERNEL_GEMM]);
  int64_t splits = plan_splits(&plan, g.splits, min64(grid.x, MAX_LENGTH) * grid.y, depth);
  if (splits > 1) {
    td_tensor_t parts =
        plan_workspace(&plan, 4, (int64_t[]){splits, c.shape[1], c.shape[2], c.shape[3]});
    launch_int(launch, SCALAR_SPLITS, splits);
    launch_cover(launch, parts);
    plan_add_merge(&plan, &(td_merge_t){.parts = tensor_with_unit_axis(parts, 1), .out = c});
  }
  return plan_run(&plan);
}

static td_tensor_t with_rank_four(td_tensor_t tensor) {
  while (tensor.rank < 4) tensor = tensor_with_unit_axis(tensor, 0);
  return tensor;
}

td_status_t td_convert(td_library_t *library, td_stream_t *stream, const td_tensor_t *from,
                       const td_tensor_t *to, td_error_t *error) {
  if (!from || from->rank < 2 || from->rank > 4) return REJECT("from must have rank 2, 3 or 4");
  const int64_t *n = from->shape;
  const char *const *axes =
      AXES("outer size", "batch size", "row count", "column count") + (4 - from->rank);
  RETURN_IF_ERROR(TENSOR_CHECK(error, {"from", from, INPUT, FLOAT_DTYPES, axes, ANY_SHAPE},
                               {"to", to, OUTPUT, FLOAT_DTYPES, axes, {n[0], n[1], n[2], n[3]}}));
  plan_t plan;
  RETURN_IF_ERROR(plan_start(&plan, library, stream, error));
  launch_t *launch = plan_add(&plan, KERNEL_CONVERT);
  launch_tensor(launch, TENSOR_A, with_rank_four(*from));
  launch_cover(launch, with_rank_four(*to));
  return plan_run(&plan);
}
