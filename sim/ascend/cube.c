// The matrix unit.
#include <string.h>

#include "sim/ascend/cost.h"
#include "sim/ascend/execute.h"
#include "sim/ascend/sync.h"
#include "sim/ascend/tile.h"

enum {
  MAX_EXTENT = 4095,
  IN_ORDER_FRACTALS = 10,  // A smaller product may still be in flight when the next one starts.
};

static void check_operands(npu_machine_t *m, const npu_instruction_t *in) {
  const npu_tile_t *a = in->a;
  const npu_tile_t *b = in->b;
  const npu_tile_t *c = in->dst;
  NPU_REQUIRE(m, a->memory == NPU_L0A && b->memory == NPU_L0B && c->memory == NPU_L0C,
              "multiplies L0A by L0B into L0C");
  npu_require_type(m, a, NPU_FLOATS | NPU_TYPE(NPU_BF16) | NPU_TYPE(NPU_I8));
  npu_require_type(m, b, NPU_TYPE(a->type));
  npu_require_type(m, c, NPU_TYPE(a->type == NPU_I8 ? NPU_I32 : NPU_F32));
  NPU_REQUIRE(m, !in->extra || in->extra->address == c->address, "accumulates only in place");
  NPU_REQUIRE(
      m, a->valid_rows <= MAX_EXTENT && a->valid_cols <= MAX_EXTENT && b->valid_cols <= MAX_EXTENT,
      "takes extents up to %d", MAX_EXTENT);
  // The unit derives the distance between fractals from m, k and n, not from the tiles' types.
  NPU_REQUIRE(m,
              round_up(a->valid_rows, 16) == c->rows &&
                  round_up(a->valid_cols, npu_per_block(a->type)) == a->cols &&
                  round_up(b->valid_cols, 16) == b->cols && a->cols <= b->rows &&
                  b->cols <= c->cols,
              "has m, k, n = %d, %d, %d, which do not round up to its tiles' shapes", a->valid_rows,
              a->valid_cols, b->valid_cols);
}

static void add_product(double *restrict sums, const double *left, const double *right, int k,
                        int n) {
  for (int i = 0; i < k; ++i, right += n) {
    for (int col = 0; col < n; ++col) sums[col] += left[i] * right[col];
  }
}

void npu_matmul(npu_machine_t *m, const npu_instruction_t *in) {
  check_operands(m, in);
  int rows = in->dst->rows;
  int k = in->a->valid_cols;
  int n = in->b->cols;
  npu_issue(m, NPU_PIPE_M, npu_matmul_cost(in->a->type, rows, k, n));
  npu_matrix_t a = npu_reading(m, in->a, npu_part(npu_whole(m, in->a), 0, 0, rows, k));
  npu_matrix_t b = npu_reading(m, in->b, npu_part(npu_whole(m, in->b), 0, 0, k, n));
  npu_matrix_t c = npu_part(npu_whole(m, in->dst), 0, 0, rows, n);
  if (in->extra) npu_reading(m, in->extra, c);
  npu_writing(m, in->dst, c);
  if (rows / 16 * (n / 16) >= IN_ORDER_FRACTALS) npu_retire_in_order(m);

  double *left = m->rows[0];
  double *right = m->rows[1];
  double *sums = m->rows[2];
  for (int i = 0; i < k; ++i) npu_read_row(&b, i, n, right + (size_t)i * n);
  for (int row = 0; row < rows; ++row) {
    if (in->extra) {
      npu_read_row(&c, row, n, sums);
    } else {
      memset(sums, 0, n * sizeof *sums);
    }
    npu_read_row(&a, row, k, left);
    add_product(sums, left, right, k, n);
    npu_write_row(&c, row, n, sums);
  }
}
