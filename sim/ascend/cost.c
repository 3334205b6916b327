#include "sim/ascend/cost.h"

// Cycles for each repeat of 256 bytes, and to start and drain.
static const npu_cost_t copy = {1, 24};
static const npu_cost_t with_scalar = {1, 28};
static const npu_cost_t binary = {2, 24};
static const npu_cost_t transcendental = {2, 33};
static const npu_cost_t shift = {2, 6};
static const npu_cost_t gather = {2, 24};
static const npu_cost_t divide = {4, 30};
static const npu_cost_t convert = {2, 32};
static const npu_cost_t compare = {2, 36};
static const npu_cost_t sum_of_repeat = {7, 46};
static const npu_cost_t extreme_of_repeat = {2, 46};
static const npu_cost_t reduce_groups = {1, 35};
static const npu_cost_t spread_to_blocks = {0, 18};

static double gib_per_second(npu_memory_t from, npu_memory_t to) {
  if (from == NPU_GM) return to == NPU_L1 ? 135 : 100.9;
  if (from == NPU_UB) return 188.46;
  if (from == NPU_L0C) return to == NPU_GM ? 70 : 128;
  if (to == NPU_L1) return 32;  // Filling with a constant.
  return to == NPU_L0A ? 441 : 220.5;
}

// The vendor's second table, which it fitted to timings on a 910B3. It has the routes to and from
// global memory. A transfer of `half_rate_bytes` gets half the peak rate.
typedef struct {
  double peak, half_rate_bytes;
} rate_t;

static rate_t fitted_rate(npu_memory_t from, npu_memory_t to) {
  if (from == NPU_GM) return to == NPU_L1 ? (rate_t){28.61, 1107} : (rate_t){247.16, 30643};
  if (to != NPU_GM) return (rate_t){gib_per_second(from, to), 0};
  return from == NPU_UB ? (rate_t){28.19, 1755} : (rate_t){41.25, 29104};
}

npu_cost_t npu_transfer_cost(const npu_machine_t *m, npu_memory_t from, npu_memory_t to,
                             npu_matrix_t moved) {
  rate_t rate = m->has_fitted_rates ? fitted_rate(from, to) : (rate_t){gib_per_second(from, to), 0};
  double bytes_per_cycle = rate.peak * (1 << 30) / (NPU_CLOCK_MHZ * 1e6);
  int row_bytes = round_up(moved.cols * npu_size_of(moved.type), NPU_BLOCK_BYTES);
  return (npu_cost_t){(((double)moved.rows * row_bytes) + rate.half_rate_bytes) / bytes_per_cycle,
                      0};
}

npu_cost_t npu_matmul_cost(npu_type_t type, int m, int k, int n) {
  int fractals = ceil_div(m, 16) * ceil_div(k, npu_per_block(type)) * ceil_div(n, 16);
  return (npu_cost_t){type == NPU_F32 ? 2 * fractals : fractals, 6};
}

bool npu_reduces_by_groups(const npu_instruction_t *in) {
  const npu_tile_t *src = in->a;
  return src->type == NPU_F32 && src->is_static && in->dst->layout == NPU_COL_MAJOR &&
         src->rows * src->cols == 8192 && src->rows >= 8 && src->rows <= 64;
}

bool npu_expands_by_blocks(const npu_instruction_t *in) {
  const npu_tile_t *src = in->a;
  return src->is_static && in->dst->is_static && npu_size_of(src->type) > 1 &&
         src->layout == NPU_COL_MAJOR && src->cols == 1 &&
         in->dst->cols == npu_per_block(src->type);
}

static int repeats_per_row(const npu_tile_t *tile) {
  return ceil_div(tile->valid_cols * npu_size_of(tile->type), NPU_REPEAT_BYTES);
}

// Rows without gaps count as one long row.
static int repeats_of(const npu_tile_t *tile) {
  if (tile->valid_cols != tile->cols) return tile->valid_rows * repeats_per_row(tile);
  return ceil_div(tile->valid_rows * tile->cols * npu_size_of(tile->type), NPU_REPEAT_BYTES);
}

static npu_cost_t times(npu_cost_t rate, int repeats) {
  return (npu_cost_t){rate.busy * repeats, rate.latency};
}

// The cost of `count` steps, each of which must finish before the next, and then of `last`.
static npu_cost_t in_sequence(int count, npu_cost_t step, npu_cost_t last) {
  return (npu_cost_t){count * (step.busy + step.latency) + last.busy, last.latency};
}

static npu_cost_t arith_rate(const npu_instruction_t *in) {
  switch (in->arith) {
    case NPU_DIV: return divide;
    case NPU_SHL:
    case NPU_SHR: return shift;
    case NPU_NOT: return binary;
    case NPU_EXP:
    case NPU_LOG:
    case NPU_SQRT: return transcendental;
    default: return in->a && in->b ? binary : with_scalar;
  }
}

static npu_cost_t row_reduce_cost(const npu_instruction_t *in) {
  const npu_tile_t *src = in->a;
  int rows = src->valid_rows;
  if (npu_reduces_by_groups(in)) {
    npu_cost_t rest =
        in_sequence(1, times(binary, repeats_of(src) / 12), times(reduce_groups, rows / 8));
    return in_sequence(1, times(reduce_groups, repeats_of(src)), rest);
  }
  if (!npu_is_float(src->type)) {  // Added up a block at a time.
    return in_sequence(rows * (ceil_div(src->valid_cols, npu_per_block(src->type)) + 1), binary,
                       binary);
  }
  npu_cost_t last = in->arith == NPU_ADD ? sum_of_repeat : extreme_of_repeat;
  return in_sequence(repeats_per_row(src) - 1, times(binary, rows), times(last, rows));
}

static npu_cost_t row_expand_cost(const npu_instruction_t *in) {
  const npu_tile_t *dst = in->dst;
  if (in->arith == NPU_COPY) {
    if (npu_expands_by_blocks(in)) return spread_to_blocks;
    npu_cost_t row = times(copy, repeats_per_row(dst));
    return in_sequence(dst->valid_rows - 1, row, row);
  }
  bool spreads = in->a->layout == NPU_COL_MAJOR || in->b->layout == NPU_COL_MAJOR;
  return in_sequence(spreads, spread_to_blocks,
                     times(arith_rate(in), dst->valid_rows * repeats_per_row(dst)));
}

npu_cost_t npu_vector_cost(const npu_instruction_t *in) {
  const npu_tile_t *dst = in->dst;
  switch (in->form) {
    case NPU_ELEMENTWISE: {
      npu_cost_t once = times(arith_rate(in), repeats_of(dst));
      return in_sequence(in->arith == NPU_XOR ? 3 : 0, once, once);  // Built of and, or and not.
    }
    case NPU_CONVERT: {
      const npu_tile_t *wider = npu_size_of(dst->type) > npu_size_of(in->a->type) ? dst : in->a;
      return times(convert, repeats_of(wider));
    }
    case NPU_ROW_EXPAND: return row_expand_cost(in);
    case NPU_COL_EXPAND: return times(arith_rate(in), dst->valid_rows * repeats_per_row(dst));
    case NPU_ROW_REDUCE: return row_reduce_cost(in);
    case NPU_COL_REDUCE: {
      npu_cost_t row = times(binary, repeats_per_row(dst));
      return in_sequence(in->a->valid_rows - 1, row, row);
    }
    case NPU_COMPARE: return times(compare, in->a->valid_rows * repeats_per_row(in->a));
    case NPU_SELECT:  // Between two tiles, each row first loads the address of its mask.
      return in_sequence(in->b ? dst->valid_rows : 1, copy,
                         times(binary, dst->valid_rows * repeats_per_row(dst)));
    case NPU_GATHER: {  // Each row's indices are first multiplied by the element's size.
      npu_cost_t row = in_sequence(1, times(with_scalar, repeats_per_row(in->b)),
                                   times(gather, repeats_per_row(dst)));
      return times(row, dst->valid_rows);
    }
    case NPU_TRANSPOSE:
      return in_sequence(1, times(binary, repeats_of(dst)), times(copy, repeats_of(dst)));
    default: return times(copy, repeats_of(dst));
  }
}
