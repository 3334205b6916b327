#include "lowering/analysis/trips.h"

#include "lowering/analysis/access.h"
#include "lowering/analysis/axes.h"
#include "lowering/analysis/dot.h"
#include "lowering/analysis/flow.h"
#include "lowering/analysis/loop.h"
#include "lowering/analysis/scalars.h"

enum { MAX_DEPTH = 512, MAX_BOUND_DEPTH = 6 };

variation_t trips_variation(const trips_t *trips, MlirValue value) {
  const variation_t *known = map_get(&trips->variations, value.ptr);
  return known ? *known : VARIES_NEVER;
}

trips_t trips_of(arena_t *arena, MlirOperation loop) {
  trips_t trips = {loop,   ir_builder_before(arena, loop), IR_NO_VALUE, {arena}, {arena}, {arena},
                   {arena}};
  trips.holds = ir_bool(&trips.b, true);
  ir_map(&trips.firsts, loop_index(loop), ir_operand(loop, LOOP_FROM));
  VEC_FOR_EACH(argument, ir_arguments(arena, ir_body(loop, 0)))
    *MAP_RECORD(&trips.variations, argument.ptr, variation_t) =
        ir_position(argument) ? VARIES_WITH_CARRIED : VARIES_WITH_INDEX;
  IR_FOR_EACH_OP(op, ir_body(loop, 0)) {
    variation_t most = VARIES_NEVER;
    VEC_FOR_EACH(input, flow_inputs(arena, op))
      most = (variation_t)max64(most, trips_variation(&trips, input));
    VEC_FOR_EACH(result, ir_results(arena, op))
      *MAP_RECORD(&trips.variations, result.ptr, variation_t) = most;
  }
  return trips;
}

// Tests in front of the loop.

// The positive constant that `op` divides by; 0 if there is none.
static int64_t divisor_of(MlirOperation op) {
  int64_t divisor = 0;
  if (IR_IS_ANY(op, OP_DIVUI, OP_DIVSI)) ir_match_int(ir_operand(op, 1), &divisor);
  return max64(divisor, 0);
}

MlirValue trips_first(trips_t *trips, MlirValue value) {
  if (!ir_defined_inside(value, trips->loop) || map_get(&trips->firsts, value.ptr))
    return ir_mapped(&trips->firsts, value);
  MlirOperation op = ir_producer(value);
  if (!ir_has(op, TRAIT_CHEAP) || (ir_has(op, TRAIT_DIVISION) && !divisor_of(op)))
    return IR_NO_VALUE;
  for (int i = 0; i < ir_operand_count(op); ++i)
    if (!IR_EXISTS(trips_first(trips, ir_operand(op, i)))) return IR_NO_VALUE;
  ir_clone(&trips->b, op, &trips->firsts);
  return ir_mapped(&trips->firsts, value);
}

void trips_require(trips_t *trips, MlirValue condition) {
  trips->holds = ir_and(&trips->b, trips->holds, condition);
}

// False if `x` is missing or known to differ from `y`.
static bool require_equal(trips_t *trips, MlirValue x, MlirValue y) {
  int64_t left = 0;
  int64_t right = 0;
  if (!IR_EXISTS(x) || !IR_EXISTS(y)) return false;
  if (ir_match_int(x, &left) && ir_match_int(y, &right)) return left == right;
  trips_require(trips, ir_cmpi(&trips->b, IR_EQ, x, y));
  return true;
}

// How many trips follow the first, as an i64 whose product with an i32 cannot overflow.
static MlirValue later_trips(trips_t *trips) {
  ir_builder_t *b = &trips->b;
  MlirValue count = ir_resize_unsigned(b, loop_trip_count(b, trips->loop), 64);
  if (ir_bits(ir_type(loop_index(trips->loop))) > 32)
    trips_require(trips, ir_cmpi_int(b, IR_ULE, count, UINT32_MAX));
  return ir_add_int(b, count, -1);
}

// Indices and pointers. The parts of `start + range` do not walk, but their sum does. So each part
// has a drift: the scalar by which its elements in the next trip exceed those that a longer tensor
// has in their place. `start` drifts by the step, and a range by minus its size. With NO_AXIS, the
// tensor is not made longer. The functions below return null if there is no such scalar.

static MlirValue drift_of(trips_t *trips, MlirValue value, int axis);

static MlirValue no_drift(trips_t *trips, MlirValue value) {
  return ir_zero(&trips->b, ir_int_type(&trips->b, ir_bits(ir_type(value))));
}

static bool is_range(MlirValue value) {
  while (axes_is_view(ir_producer(value))) value = ir_operand(ir_producer(value), 0);
  return ir_is(ir_producer(value), OP_TD_RANGE);
}

// The drift of `value` once it is sign-extended, which is the same unless it wraps around.
static MlirValue widened_drift(trips_t *trips, MlirValue value, int axis, int bits) {
  ir_builder_t *b = &trips->b;
  MlirValue drift = drift_of(trips, value, axis);
  int own_bits = ir_bits(ir_type(value));
  if (!IR_EXISTS(drift) || own_bits == bits) return drift;
  if (ir_equals_int(drift, 0)) return ir_zero(b, ir_int_type(b, bits));
  if (IR_SAME(value, loop_index(trips->loop)) || is_range(value))
    return ir_resize_signed(b, drift, bits);
  if (ir_is_tensor(ir_type(value)))
    return require_equal(trips, drift, no_drift(trips, value)) ? ir_zero(b, ir_int_type(b, bits))
                                                               : IR_NO_VALUE;
  MlirValue first = trips_first(trips, value);
  if (!IR_EXISTS(first)) return IR_NO_VALUE;
  MlirValue gain = ir_mul(b, ir_resize_signed(b, drift, 64), later_trips(trips));
  MlirValue last = ir_add(b, ir_resize_signed(b, first, 64), gain);
  require_equal(trips, last, ir_resize_signed(b, ir_resize_signed(b, last, own_bits), 64));
  return ir_resize_signed(b, drift, bits);
}

// The drift of a scalar that rises by a constant, given that it is never negative and so means the
// same with and without a sign. -1 if it is not such a scalar.
static int64_t unsigned_drift(trips_t *trips, MlirValue value) {
  ir_builder_t *b = &trips->b;
  int64_t drift = 0;
  if (ir_is_tensor(ir_type(value))) return -1;
  MlirValue wide = widened_drift(trips, value, NO_AXIS, 64);
  MlirValue first = trips_first(trips, value);
  if (!IR_EXISTS(wide) || !IR_EXISTS(first) || !ir_match_int(wide, &drift) || drift < 0 ||
      drift > INT32_MAX)
    return -1;
  first = ir_resize_signed(b, first, 64);
  MlirValue last = ir_add(b, first, ir_mul_int(b, later_trips(trips), drift));
  trips_require(trips, ir_cmpi_int(b, IR_SGE, ir_or(b, first, last), 0));
  return drift;
}

// The scalar that fills `value` in every trip, in front of the loop; null if there is none.
static MlirValue fixed_scalar(trips_t *trips, MlirValue value) {
  if (trips_variation(trips, value) != VARIES_NEVER) return IR_NO_VALUE;
  MlirValue scalar = scalar_filling(&trips->b, value);
  return IR_EXISTS(scalar) ? trips_first(trips, scalar) : IR_NO_VALUE;
}

static MlirValue linear_drift(trips_t *trips, MlirOperation op, int axis) {
  ir_builder_t *b = &trips->b;
  int bits = ir_bits(ir_type(ir_result(op, 0)));
  MlirValue x = ir_operand(op, 0);
  if (axes_is_view(op)) return drift_of(trips, x, axes_to_operand(op, 0, axis));
  if (ir_is(op, OP_EXTSI)) return widened_drift(trips, x, axis, bits);
  // A pointer that the loop advanced is computed from the trip's number, index / step.
  int64_t divisor = ir_is(op, OP_EXTUI) ? 1 : divisor_of(op);
  if (divisor) {
    int64_t drift = unsigned_drift(trips, x);
    return drift < 0 || drift % divisor ? IR_NO_VALUE
                                        : ir_int(b, ir_int_type(b, bits), drift / divisor);
  }
  for (int side = 0; side < 2 && ir_is(op, OP_MULI); ++side) {
    MlirValue factor = fixed_scalar(trips, ir_operand(op, side));
    if (!IR_EXISTS(factor)) continue;
    MlirValue drift = drift_of(trips, ir_operand(op, !side), axis);
    return IR_EXISTS(drift) ? ir_mul(b, drift, factor) : IR_NO_VALUE;
  }
  if (!IR_IS_ANY(op, OP_TRUNCI, OP_ADDI, OP_SUBI, OP_TD_ADD_PTR)) return IR_NO_VALUE;
  MlirValue left = drift_of(trips, x, axis);
  if (!IR_EXISTS(left)) return IR_NO_VALUE;
  if (ir_is(op, OP_TRUNCI)) return ir_resize_signed(b, left, bits);
  MlirValue right = widened_drift(trips, ir_operand(op, 1), axis, bits);
  if (!IR_EXISTS(right)) return IR_NO_VALUE;
  return ir_is(op, OP_SUBI) ? ir_sub(b, left, right) : ir_add(b, left, right);
}

// Reads, and the ops that keep an axis.

// Whether `bound` stays at one place in memory while the block moves on by its `size`.
static bool bound_stays(trips_t *trips, MlirValue bound, int64_t size, int depth) {
  MlirOperation op = ir_producer(bound);
  if (IR_IS_ANY(op, OP_MINSI, OP_MAXSI) && depth < MAX_BOUND_DEPTH)
    return bound_stays(trips, ir_operand(op, 0), size, depth + 1) &&
           bound_stays(trips, ir_operand(op, 1), size, depth + 1);
  ir_builder_t *b = &trips->b;
  MlirValue first = trips_first(trips, bound);
  if (!IR_EXISTS(first) || !require_equal(trips, drift_of(trips, bound, NO_AXIS), ir_i64(b, -size)))
    return false;
  MlirValue last = ir_sub(b, first, ir_mul_int(b, later_trips(trips), size));
  trips_require(trips, ir_cmpi(b, IR_SLE, last, first));
  return true;
}

static bool read_walks(trips_t *trips, MlirOperation read, int axis) {
  access_t access = access_of(read);
  int64_t size = access.shape[axis];
  for (int i = ACCESS_ENABLED_OPERAND; i < ir_operand_count(read); ++i) {
    bool is_bound = i == access_lower_operand(access.rank, axis) ||
                    i == access_upper_operand(access.rank, axis);
    if (!is_bound && trips_variation(trips, ir_operand(read, i)) != VARIES_NEVER) return false;
  }
  MlirValue stride = trips_first(trips, access.strides[axis]);
  return IR_EXISTS(stride) &&
         (!access_checks_lower(&access, axis) || bound_stays(trips, access.lower[axis], size, 0)) &&
         (!access_checks_upper(&access, axis) || bound_stays(trips, access.upper[axis], size, 0)) &&
         require_equal(trips, drift_of(trips, access.origin, NO_AXIS),
                       ir_mul_int(&trips->b, stride, size));
}

static bool op_walks(trips_t *trips, MlirOperation op, int axis) {
  // An op from before the loop is repeated inside it, where memory may have changed.
  if (!IR_EXISTS(op) || (!ir_is_inside(op, trips->loop) && !ir_has(op, TRAIT_CHEAP))) return false;
  if (ir_is(op, OP_TILE_READ)) return read_walks(trips, op, axis);
  if (!ir_has(op, TRAIT_ELEMENTWISE) && !axes_is_view(op) &&
      !IR_IS_ANY(op, OP_TD_DOT, OP_TD_GATHER, OP_TD_REDUCE))
    return false;
  ir_values_t inputs = flow_inputs(trips->b.arena, op);
  for (int i = 0; i < inputs.count; ++i) {
    int own = i < ir_operand_count(op) ? axes_to_operand(op, i, axis) : NO_AXIS;
    if (own == NO_AXIS ? trips_variation(trips, inputs.at[i]) != VARIES_NEVER
                       : !trips_walk(trips, inputs.at[i], own))
      return false;
  }
  return true;
}

typedef struct {
  bool is_known;
  MlirValue drift;  // A value that is no index has a drift of `false` if it walks.
} finding_t;

typedef struct {
  finding_t along[1 + IR_MAX_RANK];  // NO_AXIS comes first.
} findings_t;

static MlirValue find_drift(trips_t *trips, MlirValue value, int axis) {
  MlirType type = ir_type(value);
  MlirOperation op = ir_producer(value);
  bool is_index = !ir_is_float(type) && ir_bits(type) > 1;
  MlirValue none = is_index ? no_drift(trips, value) : ir_bool(&trips->b, false);
  if (axis == NO_AXIS ? trips_variation(trips, value) == VARIES_NEVER
                      : IR_EXISTS(ir_constant_of(value)))
    return none;
  if (IR_SAME(value, loop_index(trips->loop))) return ir_operand(trips->loop, LOOP_STEP);
  if (ir_is(op, OP_TD_RANGE)) return ir_i32(&trips->b, -ir_size(type, 0));
  MlirValue drift = is_index && IR_EXISTS(op) ? linear_drift(trips, op, axis) : IR_NO_VALUE;
  return !IR_EXISTS(drift) && axis != NO_AXIS && op_walks(trips, op, axis) ? none : drift;
}

static MlirValue drift_of(trips_t *trips, MlirValue value, int axis) {
  finding_t *finding = &MAP_RECORD(&trips->findings, value.ptr, findings_t)->along[axis - NO_AXIS];
  if (finding->is_known || trips->depth == MAX_DEPTH) return finding->drift;
  ++trips->depth;
  *finding = (finding_t){true, find_drift(trips, value, axis)};
  --trips->depth;
  return finding->drift;
}

bool trips_walk(trips_t *trips, MlirValue value, int axis) {
  if (axis == NO_AXIS || ir_size(ir_type(value), axis) == 1) return false;
  MlirValue drift = drift_of(trips, value, axis);
  return IR_EXISTS(drift) && require_equal(trips, drift, ir_zero(&trips->b, ir_type(drift)));
}

// Merging.

void trips_fold(trips_t *trips, MlirOperation op) { map_set(&trips->folds, op.ptr, op.ptr); }

typedef struct {
  trips_t *trips;
  ir_builder_t *b;
  int64_t count;
  map_t made[1 + IR_MAX_RANK];  // From old values to new ones, by axis. NO_AXIS comes first.
} batch_t;

// The axis along which an operand of `op` is joined, if its result is along `axis`.
static int operand_axis(const batch_t *batch, MlirOperation op, int operand, int axis) {
  if (axis != NO_AXIS || !map_get(&batch->trips->folds, op.ptr))
    return axes_to_operand(op, operand, axis);
  if (ir_is(op, OP_TD_REDUCE)) return (int)ir_int_attr(op, "axis", 0);
  return operand == DOT_ACC ? NO_AXIS : dot_contracted_axis(op, operand);
}

// Emits `value` made longer along `axis`. With NO_AXIS it keeps its shape.
static MlirValue join(batch_t *batch, MlirValue value, int axis) {
  ir_builder_t *b = batch->b;
  map_t *made = &batch->made[axis - NO_AXIS];
  if (map_get(made, value.ptr) ||
      (axis == NO_AXIS && !ir_defined_inside(value, batch->trips->loop)))
    return ir_mapped(made, value);
  MlirOperation op = ir_producer(value);
  ir_shape_t shape = ir_shape(ir_type(value));
  if (axis != NO_AXIS) shape.size[axis] *= batch->count;
  if (axis != NO_AXIS && IR_EXISTS(ir_constant_of(value)))
    return ir_constant(b, ir_tensor_type(shape, ir_element(ir_type(value))), ir_constant_of(value));

  ir_values_t inputs = flow_inputs(b->arena, op);
  map_t captured = {b->arena};
  for (int i = 0; i < inputs.count; ++i) {
    bool is_operand = i < ir_operand_count(op);
    MlirValue input =
        join(batch, inputs.at[i], is_operand ? operand_axis(batch, op, i, axis) : NO_AXIS);
    if (!is_operand) ir_map(&captured, inputs.at[i], input);
    inputs.at[i] = input;
  }
  if (ir_is(op, OP_TILE_READ) && axis != NO_AXIS) {
    access_t access = access_of(op);
    if (!access_checks_upper(&access, axis))
      inputs.at[access_upper_operand(shape.rank, axis)] = ir_i64(b, shape.size[axis]);
  }
  MlirOperation copy = ir_clone(b, op, &captured);
  mlirOperationSetOperands(copy, ir_operand_count(op), inputs.at);
  for (int i = 0; i < ir_result_count(op) && axis != NO_AXIS; ++i)
    mlirValueSetType(ir_result(copy, i),
                     ir_tensor_type(shape, ir_element(ir_type(ir_result(op, i)))));
  ir_map_all(made, ir_results(b->arena, op), ir_results(b->arena, copy));
  return ir_mapped(made, value);
}

ir_values_t trips_merge(trips_t *trips, ir_builder_t *b, int64_t count, MlirValue index,
                        ir_values_t carried) {
  batch_t batch = {trips, b, count};
  for (int i = 0; i < COUNT_OF(batch.made); ++i) batch.made[i] = (map_t){b->arena};
  ir_map(&batch.made[0], loop_index(trips->loop), index);
  for (int i = 0; i < carried.count; ++i)
    ir_map(&batch.made[0], loop_carried(trips->loop, i), carried.at[i]);
  ir_values_t next = {0};
  for (int i = 0; i < carried.count; ++i)
    VEC_PUSH(b->arena, &next, join(&batch, loop_next(trips->loop, i), NO_AXIS));
  return next;
}
