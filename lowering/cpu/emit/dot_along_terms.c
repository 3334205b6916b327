// cpu.dot with vectors along the terms: each element of the result is the inner product of two
// rows that are used as they lie. A few elements are computed together, and share the shuffles that
// add up their lanes.
#include "lowering/analysis/dot.h"
#include "lowering/cpu/emit/dot.h"

// `low` and `high` side by side consist of groups of `group` lanes. Adds the halves of each group,
// and returns the first `lanes` lanes of that.
static MlirValue fold_groups(emitter_t *e, MlirValue low, MlirValue high, int group, int lanes) {
  if (lanes == 1)
    return ir_add(e->b, llvm_lane(e->b, low, ir_i32(e->b, 0)),
                  llvm_lane(e->b, low, ir_i32(e->b, 1)));
  int half = group / 2;
  int32_t picks[2][MAX_LANES];
  for (int lane = 0; lane < lanes; ++lane) {
    picks[0][lane] = (lane / half * group) + (lane % half);
    picks[1][lane] = picks[0][lane] + half;
  }
  MlirValue front = llvm_shuffle(e->b, low, high, lanes, picks[0]);
  return ir_add(e->b, front, llvm_shuffle(e->b, low, high, lanes, picks[1]));
}

// Lane i of the result is the sum of the lanes of vectors[i].
static MlirValue sum_lanes(emitter_t *e, ir_values_t vectors, int lanes) {
  for (int group = lanes; group > 1; group /= 2) {
    bool is_single = vectors.count == 1;
    lanes /= is_single ? 2 : 1;
    vectors.count /= is_single ? 1 : 2;
    for (int64_t i = 0; i < vectors.count; ++i)
      vectors.at[i] =
          fold_groups(e, vectors.at[2 * i], vectors.at[(2 * i) + !is_single], group, lanes);
  }
  return vectors.at[0];
}

static MlirValue load_terms(emitter_t *e, const dot_t *dot, int operand, point_t at,
                            MlirValue term) {
  at.lane_axis = operand == DOT_LHS ? 1 : 0;
  at.lanes = (int)dot->unroll;
  at.at[at.lane_axis] = (index_t){term};
  return emit_value(e, ir_operand(dot->op, operand), &at);
}

static void emit_elements(emitter_t *e, const dot_t *dot, const point_t *first) {
  ir_builder_t *b = e->b;
  int rows = dot->block.rows;
  int64_t width = first->lanes;
  ir_values_t sums = {0};
  MlirValue zero = ir_zero(b, register_type(e, dot->result->type, dot->lanes));
  for (int i = 0; i < rows * width; ++i) VEC_PUSH(b->arena, &sums, zero);
  ir_loop_t loop = ir_for_begin(b, ir_i64(b, 0), scalar_of(e, ir_operand(dot->op, DOT_TERM_TO)),
                                ir_i64(b, dot->unroll), sums);
  MlirValue streamed[DOT_MAX_VECTORS];
  for (int i = 0; i < width; ++i)
    streamed[i] =
        load_terms(e, dot, dot->vector_factor, point_moved(*first, dot->lane_axis, i), loop.index);
  for (int row = 0; row < rows; ++row) {
    MlirValue x = load_terms(e, dot, dot->element_factor, point_moved(*first, dot->row_axis, row),
                             loop.index);
    MlirValue *sum = &loop.carried.at[row * width];
    for (int i = 0; i < width; ++i) sum[i] = dot_multiply_add(e, dot, x, streamed[i], sum[i]);
  }
  sums = ir_for_end(b, loop, loop.carried);
  for (int row = 0; row < rows; ++row) {
    point_t at = point_moved(*first, dot->row_axis, row);
    ir_values_t partial = {&sums.at[row * width], (int)width};
    dot_finish(e, dot, &at, sum_lanes(e, partial, dot->lanes));
  }
}

void dot_along_terms(emitter_t *e, const dot_t *dot) {
  MlirValue zero = ir_i64(e->b, 0);
  nest_t nest = nest_with(dot->lane_axis, dot->block.vectors);
  nest_open_between(e, &nest, dot->lane_axis, zero, dot_range_end(e, dot, dot->lane_axis),
                    dot->block.vectors);
  nest_open_between(e, &nest, dot->row_axis, zero, dot_range_end(e, dot, dot->row_axis),
                    dot->block.rows);
  emit_elements(e, dot, &nest.point);
  nest_close(e, &nest);
}
