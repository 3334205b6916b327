// Reductions and scans, with any combiner and any number of operands.
#include <math.h>

#include "lowering/analysis/scalars.h"
#include "lowering/cpu/emit/emitter.h"

enum { CHAINS = 4 };  // Independent accumulators, to cover the combiner's latency.

// Runs the combiner on registers of any width. `left` is overwritten with the outcome.
static void combine(emitter_t *e, MlirOperation op, MlirValue *left, const MlirValue *right) {
  MlirBlock body = ir_body(op, 0);
  int count = ir_operand_count(op);
  for (int i = 0; i < count; ++i) {
    ir_map(&e->scalars, ir_argument(body, i), left[i]);
    ir_map(&e->scalars, ir_argument(body, count + i), right[i]);
  }
  int panel_axis = e->panel.axis;
  emit_block(e, body);
  e->panel.axis = panel_axis;
  for (int i = 0; i < count; ++i)
    left[i] = emit_splat(e, scalar_of(e, ir_operand(ir_terminator(op, 0), i)),
                         (int)ir_element_count(ir_type(left[i])));
}

static ir_values_t sources_at(emitter_t *e, MlirOperation op, const point_t *point) {
  ir_values_t values = ir_operands(e->b->arena, op);
  for (int i = 0; i < values.count; ++i) values.at[i] = emit_value(e, values.at[i], point);
  return values;
}

// For the usual combiners of floats, whose order we may change. Null for others.
static MlirValue identity_of(emitter_t *e, MlirOperation op, int lanes) {
  MlirOperation only = scalar_combiner(op);
  MlirType type = register_type(e, ir_type(ir_operand(op, 0)), lanes);
  if (ir_is(only, OP_ADDF)) return ir_float(e->b, type, -0.0);
  if (ir_is(only, OP_MAXIMUMF)) return ir_float(e->b, type, -INFINITY);
  if (ir_is(only, OP_MINIMUMF)) return ir_float(e->b, type, INFINITY);
  if (IR_IS_ANY(only, OP_MAXNUMF, OP_MINNUMF)) return ir_float(e->b, type, NAN);
  return IR_NO_VALUE;
}

// Combines the vectors along the reduced axis, starting at `first`.
static ir_values_t combine_vectors(emitter_t *e, MlirOperation op, const point_t *first) {
  int axis = (int)ir_int_attr(op, "axis", 0);
  int64_t size = ir_size(ir_type(ir_operand(op, 0)), axis);
  int64_t step = axis == first->lane_axis ? first->lanes : 1;
  MlirValue identity = size > step ? identity_of(e, op, first->lanes) : IR_NO_VALUE;
  nest_t nest = {.point = *first};

  if (!IR_EXISTS(identity)) {
    nest.carried = sources_at(e, op, first);
    if (size == step) return nest.carried;
    nest_open(e, &nest, axis, (span_t){{.constant = step}, size - step}, step);
    combine(e, op, nest.carried.at, sources_at(e, op, &nest.point).at);
    nest_close(e, &nest);
    return nest.carried;
  }

  int chains = (int)min64(CHAINS, largest_power_of_two_in(size / step));
  for (int i = 0; i < chains; ++i) VEC_PUSH(e->b->arena, &nest.carried, identity);
  nest_open(e, &nest, axis, (span_t){.count = size}, step * chains);
  for (int i = 0; i < chains; ++i) {
    point_t point = point_moved(nest.point, axis, i * step);
    combine(e, op, &nest.carried.at[i], sources_at(e, op, &point).at);
  }
  nest_close(e, &nest);
  for (int width = chains / 2; width > 0; width /= 2)
    for (int i = 0; i < width; ++i)
      combine(e, op, &nest.carried.at[i], &nest.carried.at[i + width]);
  return nest.carried;
}

static MlirValue half_of(emitter_t *e, MlirValue vector, int half) {
  int count = (int)ir_element_count(ir_type(vector)) / 2;
  if (count == 1) return llvm_lane(e->b, vector, ir_i32(e->b, half));
  int32_t picks[MAX_LANES];
  for (int lane = 0; lane < count; ++lane) picks[lane] = (half * count) + lane;
  return llvm_shuffle(e->b, vector, vector, count, picks);
}

static void combine_lanes(emitter_t *e, MlirOperation op, MlirValue *values) {
  MlirValue *upper = ARENA_NEW(e->b->arena, MlirValue, ir_operand_count(op));
  while (ir_rank(ir_type(values[0]))) {
    for (int i = 0; i < ir_operand_count(op); ++i) {
      upper[i] = half_of(e, values[i], 1);
      values[i] = half_of(e, values[i], 0);
    }
    combine(e, op, values, upper);
  }
}

void emit_reduce(emitter_t *e, MlirOperation op) {
  int lane_axis = (int)ir_int_attr(op, CPU_VECTOR_AXIS, NO_AXIS);
  bool is_across_lanes = lane_axis == ir_int_attr(op, "axis", 0);
  nest_t nest = nest_over_vectors(e, ir_type(ir_result(op, 0)), axes_to_result(op, 0, lane_axis));
  point_t first = point_in_operand(op, 0, &nest.point);
  if (is_across_lanes) {
    first.lane_axis = lane_axis;
    first.lanes = cpu_lanes_for(&e->machine, ir_size(ir_type(ir_operand(op, 0)), lane_axis));
  }
  ir_values_t values = combine_vectors(e, op, &first);
  if (is_across_lanes) combine_lanes(e, op, values.at);
  keep_results(e, op, &nest.point, values);
  nest_close(e, &nest);
}

void emit_scan(emitter_t *e, MlirOperation op) {
  MlirType type = ir_type(ir_result(op, 0));
  int axis = (int)ir_int_attr(op, "axis", 0);
  int64_t last = ir_size(type, axis) - 1;
  bool is_reversed = ir_has_attr(op, "reverse");
  int lane_axis = (int)ir_int_attr(op, CPU_VECTOR_AXIS, NO_AXIS);
  nest_t outer = nest_with(lane_axis, cpu_lanes_for(&e->machine, ir_size(type, lane_axis)));
  nest_open_tile(e, &outer, type, 1U << axis);

  nest_t inner = {.point = point_moved(outer.point, axis, is_reversed ? last : 0)};
  inner.carried = sources_at(e, op, &inner.point);
  keep_results(e, op, &inner.point, inner.carried);
  nest_open_between(e, &inner, axis, ir_i64(e->b, 1), ir_i64(e->b, last + 1), 1);
  MlirValue *position = &inner.point.at[axis].dynamic;
  if (is_reversed) *position = ir_sub(e->b, ir_i64(e->b, last), *position);
  combine(e, op, inner.carried.at, sources_at(e, op, &inner.point).at);
  keep_results(e, op, &inner.point, inner.carried);
  nest_close(e, &inner);
  nest_close(e, &outer);
}
