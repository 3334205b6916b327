// td.reduce, with any combiner and any number of operands.
#include <math.h>

#include "lowering/analysis/scalars.h"
#include "lowering/cpu/emit/emitter.h"

void fold_combine(emitter_t *e, MlirOperation op, MlirValue *left, const MlirValue *right) {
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

ir_values_t fold_sources(emitter_t *e, MlirOperation op, const point_t *point) {
  return emit_values(e, ir_operands(e->b->arena, op), point);
}

// Null for all but the usual combiners.
static MlirValue identity_of(emitter_t *e, MlirOperation op, int lanes) {
  MlirType type = register_type(e, ir_type(ir_operand(op, 0)), lanes);
  int64_t lowest = (int64_t)(UINT64_MAX << (ir_bits(type) - 1));
  switch (ir_bits(type) == 1 ? OP_NONE : ir_kind(scalar_combiner(op))) {
    case OP_ADDF: return ir_float(e->b, type, -0.0);
    case OP_MAXIMUMF: return ir_float(e->b, type, -INFINITY);
    case OP_MINIMUMF: return ir_float(e->b, type, INFINITY);
    case OP_MAXNUMF:
    case OP_MINNUMF: return ir_float(e->b, type, NAN);
    case OP_ADDI: return ir_zero(e->b, type);
    case OP_MAXSI: return ir_int(e->b, type, lowest);
    case OP_MINSI: return ir_int(e->b, type, ~lowest);
    default: return IR_NO_VALUE;
  }
}

// Takes in the `count` equal vectors from `start` on, of which it computes only one.
static MlirValue combine_uniform(emitter_t *e, MlirOperation op, MlirValue total, point_t point,
                                 MlirValue start, MlirValue count) {
  ir_builder_t *b = e->b;
  point.at[ir_int_attr(op, "axis", 0)] = (index_t){start};
  MlirOperation branch = ir_if_begin(b, ir_cmpi_int(b, IR_SGT, count, 0));
  MlirValue rest = fold_sources(e, op, &point).at[0];
  if (IR_IS_ANY(scalar_combiner(op), OP_ADDF, OP_ADDI))
    rest = ir_mul(b, rest,
                  emit_splat(e, ir_convert(b, count, ir_element(ir_type(rest))), point.lanes));
  MlirValue combined = total;
  fold_combine(e, op, &combined, &rest);
  ir_else(b, &branch, IR_VALUES(combined));
  return ir_if_end(b, branch, IR_VALUES(total)).at[0];
}

// Combines the vectors along the reduced axis, starting at `first`.
static ir_values_t combine_vectors(emitter_t *e, MlirOperation op, const point_t *first) {
  int axis = (int)ir_int_attr(op, "axis", 0);
  int operands = ir_operand_count(op);
  int64_t size = ir_size(ir_type(ir_operand(op, 0)), axis);
  int64_t step = axis == first->lane_axis ? first->lanes : 1;
  MlirValue identity = size > step ? identity_of(e, op, first->lanes) : IR_NO_VALUE;
  // Without an identity, each chain costs two copies of the operands' code.
  bool wants_chains = IR_EXISTS(identity) || (step > 1 && size / step > 2 * (int64_t)REDUCE_CHAINS);
  int64_t chains = wants_chains ? min64(REDUCE_CHAINS, largest_power_of_two_in(size / step)) : 1;

  nest_t nest = {.point = *first};
  for (int64_t chain = 0; chain < chains; ++chain) {
    point_t point = point_moved(*first, axis, chain * step);
    ir_values_t initial = IR_EXISTS(identity) ? IR_VALUES(identity) : fold_sources(e, op, &point);
    for (int i = 0; i < operands; ++i) VEC_PUSH(e->b->arena, &nest.carried, initial.at[i]);
  }
  int64_t done = IR_EXISTS(identity) ? 0 : chains * step;
  if (done == size) return nest.carried;
  span_t rest = {{.constant = done}, size - done};
  MlirOperation uniform = ir_producer_if(ir_operand(op, 0), OP_CPU_UNIFORM_FROM);
  if (IR_EXISTS(uniform)) rest.live = scalar_of(e, ir_operand(uniform, 1));
  nest_open(e, &nest, axis, rest, step * chains);
  for (int64_t chain = 0; chain < chains; ++chain) {
    point_t point = point_moved(nest.point, axis, chain * step);
    fold_combine(e, op, &nest.carried.at[chain * operands], fold_sources(e, op, &point).at);
  }
  nest_close(e, &nest);

  MlirValue *totals = nest.carried.at;
  for (int64_t width = chains / 2; width > 0; width /= 2)
    for (int64_t chain = 0; chain < width; ++chain)
      fold_combine(e, op, &totals[chain * operands], &totals[(chain + width) * operands]);
  if (IR_EXISTS(uniform)) {
    MlirValue left = ir_sub(e->b, ir_i64(e->b, size), rest.live);
    totals[0] = combine_uniform(e, op, totals[0], *first, rest.live,
                                ir_binary_int(e->b, OP_DIVUI, left, step));
  }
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
    fold_combine(e, op, values, upper);
  }
}

void emit_reduce(emitter_t *e, MlirOperation op) {
  int lane_axis = (int)ir_int_attr(op, CPU_VECTOR_AXIS, NO_AXIS);
  bool is_across_lanes = lane_axis == ir_int_attr(op, "axis", 0);
  if (ir_result_count(op) == 1 && ir_is_tensor(ir_type(ir_result(op, 0))))
    e->filling = buffer_for(e, ir_result(op, 0));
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
