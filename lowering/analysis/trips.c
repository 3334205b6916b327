#include "lowering/analysis/trips.h"

#include "lowering/analysis/access.h"
#include "lowering/analysis/axes.h"
#include "lowering/analysis/flow.h"
#include "lowering/analysis/loop.h"

// Whether `value` is the same in every trip.
static bool is_invariant(trips_t *trips, MlirValue value) {
  if (!ir_defined_inside(value, trips->loop)) return true;
  if (!IR_EXISTS(ir_producer(value))) return false;
  bool *varies = map_get(&trips->varies, value.ptr);
  if (varies) return !*varies;
  varies = MAP_RECORD(&trips->varies, value.ptr, bool);
  VEC_FOR_EACH(input, flow_inputs(trips->arena, ir_producer(value)))
    *varies |= !is_invariant(trips, input);
  return !*varies;
}

// What a scalar gains from one trip to the next: `factor`, times `symbol` if there is one.
typedef struct {
  bool is_known;
  int64_t factor;
  MlirValue symbol;
} slope_t;

static slope_t scaled(slope_t slope, MlirValue by) {
  int64_t number = 0;
  if (!ir_match_int(by, &number))
    return (slope_t){slope.is_known && !IR_EXISTS(slope.symbol), slope.factor, by};
  slope.is_known &= !__builtin_mul_overflow(slope.factor, number, &slope.factor);
  return slope;
}

// Follows an arith.extsi only of the index itself: any other operand might have wrapped around.
static slope_t slope_of(trips_t *trips, MlirValue value) {
  MlirOperation op = ir_producer(value);
  MlirValue index = loop_index(trips->loop);
  if (IR_SAME(value, index) || (ir_is(op, OP_EXTSI) && IR_SAME(ir_operand(op, 0), index)))
    return scaled((slope_t){true, 1}, ir_operand(trips->loop, LOOP_STEP));
  if (ir_is(op, OP_TD_ADD_PTR) && ir_bits(ir_type(ir_operand(op, 1))) < 64) return (slope_t){0};
  for (int side = 0; side < 2 && IR_IS_ANY(op, OP_ADDI, OP_MULI, OP_TD_ADD_PTR); ++side) {
    if (!is_invariant(trips, ir_operand(op, !side))) continue;
    slope_t slope = slope_of(trips, ir_operand(op, side));
    return ir_is(op, OP_MULI) ? scaled(slope, ir_operand(op, !side)) : slope;
  }
  return (slope_t){0};
}

static bool has_slope(trips_t *trips, MlirValue value, slope_t wanted) {
  slope_t slope = slope_of(trips, value);
  return slope.is_known && wanted.is_known && slope.factor == wanted.factor &&
         IR_SAME(slope.symbol, wanted.symbol);
}

static bool read_walks(trips_t *trips, MlirOperation read, int axis) {
  access_t access = access_of(read);
  for (int i = 1; i < ir_operand_count(read); ++i)
    if (!is_invariant(trips, ir_operand(read, i))) return false;
  return !access_checks_lower(&access, axis) && !access_checks_upper(&access, axis) &&
         has_slope(trips, access.origin,
                   scaled((slope_t){true, access.shape[axis]}, access.strides[axis]));
}

// Whether `op` is splat(start) + range(n), where `start` grows by n in each trip.
static bool is_consecutive_range(trips_t *trips, MlirOperation op) {
  for (int side = 0; side < 2 && ir_is(op, OP_ADDI); ++side) {
    MlirOperation start = ir_producer_if(ir_operand(op, side), OP_TD_SPLAT);
    if (IR_EXISTS(start) && ir_is(ir_producer(ir_operand(op, !side)), OP_TD_RANGE))
      return has_slope(trips, ir_operand(start, 0),
                       (slope_t){true, ir_size(ir_type(ir_result(op, 0)), 0)});
  }
  return false;
}

static bool op_walks(trips_t *trips, MlirOperation op, int axis) {
  if (ir_is(op, OP_TILE_READ)) return read_walks(trips, op, axis);
  if (is_consecutive_range(trips, op)) return true;
  if (!ir_has(op, TRAIT_ELEMENTWISE) && !axes_is_view(op) && !ir_is(op, OP_TD_DOT)) return false;
  for (int i = 0; i < ir_operand_count(op); ++i) {
    int own = axes_to_operand(op, i, axis);
    MlirValue operand = ir_operand(op, i);
    if (own == NO_AXIS ? !is_invariant(trips, operand) : !trips_walk(trips, operand, own))
      return false;
  }
  return ir_result_count(op) == 1;
}

bool trips_walk(trips_t *trips, MlirValue value, int axis) {
  if (ir_size(ir_type(value), axis) == 1) return false;
  if (IR_EXISTS(ir_constant_of(value)) && ir_is(ir_producer(value), OP_CONSTANT)) return true;
  uint32_t *known = MAP_RECORD(&trips->walks, value.ptr, uint32_t);  // A bit for each axis.
  if (!(*known >> axis & 1) && op_walks(trips, ir_producer(value), axis)) *known |= 1U << axis;
  return *known >> axis & 1;
}

trips_batch_t trips_batch(trips_t *trips, ir_builder_t *b, MlirValue index, int count) {
  trips_batch_t batch = {trips, b, count};
  for (int i = 0; i < COUNT_OF(batch.made); ++i) batch.made[i] = (map_t){b->arena};
  ir_map(&batch.made[0], loop_index(trips->loop), index);
  return batch;
}

// With NO_AXIS, this is the value in the batch's first trip.
MlirValue trips_join(trips_batch_t *batch, MlirValue value, int axis) {
  ir_builder_t *b = batch->b;
  map_t *made = &batch->made[axis - NO_AXIS];
  MlirOperation op = ir_producer(value);
  if (map_get(made, value.ptr) ||
      (axis == NO_AXIS && !ir_defined_inside(value, batch->trips->loop)))
    return ir_mapped(made, value);
  ir_shape_t shape = ir_shape(ir_type(value));
  if (axis != NO_AXIS) shape.size[axis] *= batch->count;
  MlirType type = ir_tensor_type(shape, ir_element(ir_type(value)));
  if (ir_is(op, OP_CONSTANT) && axis != NO_AXIS) return ir_constant(b, type, ir_constant_of(value));

  ir_values_t inputs = flow_inputs(b->arena, op);
  map_t captured = {b->arena};
  for (int i = 0; i < inputs.count; ++i) {
    bool is_operand = i < ir_operand_count(op);
    int own = is_operand && axis != NO_AXIS ? axes_to_operand(op, i, axis) : NO_AXIS;
    MlirValue input = trips_join(batch, inputs.at[i], own);
    if (!is_operand) ir_map(&captured, inputs.at[i], input);
    inputs.at[i] = input;
  }
  if (ir_is(op, OP_TILE_READ) && axis != NO_AXIS)
    inputs.at[access_upper_operand(shape.rank, axis)] = ir_i64(b, shape.size[axis]);
  MlirOperation copy = ir_clone(b, op, &captured);
  mlirOperationSetOperands(copy, ir_operand_count(op), inputs.at);
  mlirValueSetType(ir_result(copy, ir_position(value)), type);
  ir_map_all(made, ir_results(b->arena, op), ir_results(b->arena, copy));
  return ir_mapped(made, value);
}
