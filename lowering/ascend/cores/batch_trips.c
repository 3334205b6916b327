// td-ascend-batch-trips: makes one trip of a loop do the work of several, since short tiles waste
// the cube and cost a pair of flags each. A dot runs once on a longer tile if it depends on no
// carried value and its operands lie side by side from trip to trip. So does a dot that only adds
// to a running sum. Every other op is repeated for each old trip, on that trip's slice of the
// product.
//
//   scf.for %i step 64                   scf.for %i step 128
//     %k = tile.read [%i] : 64 keys  =>    %k = tile.read [%i] : 128 keys
//     %s = td.dot %q, %k                   %s = td.dot %q, %k
//     use(%s)                              use(td.slice %s at 0), use(td.slice %s at 64)
//
// Needs:    the middle layer, with no bounds on the axis along which the reads advance.
// Promises: carried values go through the same steps in the same order; only a plain sum of dots is
//           reassociated. The old loop takes the trips left over.
#include "lowering/analysis/axes.h"
#include "lowering/analysis/dot.h"
#include "lowering/analysis/loop.h"
#include "lowering/analysis/scalars.h"
#include "lowering/analysis/trips.h"
#include "lowering/ascend/order.h"
#include "lowering/ascend/passes.h"

// If `op` is a dot from zero whose products in consecutive trips lie side by side, the axis along
// which they do. Otherwise NO_AXIS.
static int product_axis(trips_t *trips, MlirOperation op) {
  if (!ir_is(op, OP_TD_DOT) || !scalar_is_zero(ir_operand(op, DOT_ACC))) return NO_AXIS;
  for (int axis = ir_rank(ir_type(ir_result(op, 0))) - 1; axis >= 0; --axis)
    if (trips_walk(trips, ir_result(op, 0), axis)) return axis;
  return NO_AXIS;
}

// Whether `op` is a dot that adds to a carried value which nothing else in the loop sees.
static bool is_plain_sum(trips_t *trips, MlirOperation op) {
  if (!ir_is(op, OP_TD_DOT)) return false;
  MlirValue before = ir_operand(op, DOT_ACC);
  MlirValue after = ir_result(op, 0);
  return !IR_EXISTS(ir_producer(before)) && ir_defined_inside(before, trips->loop) &&
         IR_SAME(after, loop_next(trips->loop, ir_position(before) - 1)) &&
         ir_use_count(before) == 1 && ir_use_count(after) == 1 &&
         trips_walk(trips, ir_operand(op, DOT_LHS), dot_contracted_axis(op, DOT_LHS)) &&
         trips_walk(trips, ir_operand(op, DOT_RHS), dot_contracted_axis(op, DOT_RHS));
}

static MlirValue slice_of_trip(trips_batch_t *batch, MlirValue product, int axis, int trip) {
  int64_t size = ir_size(ir_type(product), axis);
  return ir_slice(batch->b, trips_join(batch, product, axis), axis, trip * size, size);
}

static MlirValue add_all_trips(trips_batch_t *batch, MlirOperation dot, MlirValue sum) {
  MlirValue left = trips_join(batch, ir_operand(dot, DOT_LHS), dot_contracted_axis(dot, DOT_LHS));
  MlirValue right = trips_join(batch, ir_operand(dot, DOT_RHS), dot_contracted_axis(dot, DOT_RHS));
  return IR_CREATE_VALUE(batch->b, OP_TD_DOT, IR_VALUES(left, right, sum), IR_TYPES(ir_type(sum)));
}

// Builds old trip number `trip` of the batch, and returns what it yields.
static ir_values_t build_trip(trips_batch_t *batch, int trip, MlirValue index,
                              ir_values_t carried) {
  trips_t *trips = batch->trips;
  MlirBlock body = ir_body(trips->loop, 0);
  MlirOperation yield = ir_terminator(trips->loop, 0);
  map_t map = {trips->arena};
  ir_map(&map, loop_index(trips->loop), index);
  ir_map_all(&map, ir_values_from(ir_arguments(trips->arena, body), 1), carried);
  IR_FOR_EACH_OP(op, body) {
    batch->b->location = mlirOperationGetLocation(op);
    int axis = product_axis(trips, op);
    if (axis != NO_AXIS) {
      ir_map(&map, ir_result(op, 0), slice_of_trip(batch, ir_result(op, 0), axis, trip));
    } else if (is_plain_sum(trips, op)) {
      MlirValue sum = ir_mapped(&map, ir_operand(op, DOT_ACC));
      ir_map(&map, ir_result(op, 0), trip == 0 ? add_all_trips(batch, op, sum) : sum);
    } else if (!IR_SAME(op, yield)) {
      ir_clone(batch->b, op, &map);
    }
  }
  return ir_mapped_operands(&map, yield);
}

// Erases the short reads that the long ones replaced, and what led to them.
static void erase_unused(arena_t *arena, MlirBlock body) {
  ir_ops_t ops = ir_block_ops(arena, body);
  for (int i = ops.count - 1; i >= 0; --i)
    if (ir_result_count(ops.at[i]) && ir_is_unused(ops.at[i])) mlirOperationDestroy(ops.at[i]);
}

// Builds the batched loop in front of the old one, and makes the old one start where it stops.
static void put_batches_first(trips_t *trips, int64_t step, int count) {
  MlirOperation loop = trips->loop;
  ir_builder_t b = ir_builder_before(trips->arena, loop);
  MlirValue from = ir_operand(loop, LOOP_FROM);
  MlirValue to = ir_binary(&b, OP_MAXSI, ir_operand(loop, LOOP_TO), from);
  MlirValue stride = ir_int(&b, ir_type(from), step * count);
  MlirValue end = ir_sub(&b, to, ir_binary(&b, OP_REMUI, ir_sub(&b, to, from), stride));
  ir_loop_t batches = ir_for_begin(&b, from, end, stride,
                                   ir_values_from(ir_operands(b.arena, loop), LOOP_FIRST_INITIAL));
  trips_batch_t batch = trips_batch(trips, &b, batches.index, count);
  ir_values_t carried = batches.carried;
  for (int trip = 0; trip < count; ++trip)
    carried = build_trip(&batch, trip, ir_add_int(&b, batches.index, trip * step), carried);
  ir_values_t results = ir_for_end(&b, batches, carried);
  erase_unused(b.arena, ir_body(ir_producer(results.at[0]), 0));
  mlirOperationSetOperand(loop, LOOP_FROM, end);
  for (int i = 0; i < results.count; ++i)
    mlirOperationSetOperand(loop, LOOP_FIRST_INITIAL + i, results.at[i]);
}

static bool has_dot_to_batch(trips_t *trips) {
  IR_FOR_EACH_OP(op, ir_body(trips->loop, 0)) {
    if (product_axis(trips, op) != NO_AXIS || is_plain_sum(trips, op)) return true;
  }
  return false;
}

static void batch_loop(pass_t *pass, MlirOperation loop, int count) {
  arena_t *arena = pass->arena;
  int64_t step = 0;
  trips_t trips = {arena, loop, {arena}, {arena}};
  if (!loop_is_counted(loop) || !ir_match_int(ir_operand(loop, LOOP_STEP), &step) || step <= 0 ||
      step > INT32_MAX / count || ir_bits(ir_type(loop_index(loop))) < 32 ||
      ir_result_count(loop) == 0 || flow_contains(arena, loop, order_has_effect) ||
      !has_dot_to_batch(&trips))
    return;
  put_batches_first(&trips, step, count);
  pass_remark(pass, loop, "%d trips run as one", count);
}

static bool batch_trips(pass_t *pass, MlirOperation function) {
  int count = (int)pass_int_option(pass->settings, "batch", 1);
  if (count <= 1) return true;
  VEC_FOR_EACH(loop, ir_collect(pass->arena, function, OP_SCF_FOR)) batch_loop(pass, loop, count);
  return true;
}

const pass_info_t pass_ascend_batch_trips = {"td-ascend-batch-trips",
                                             "Let one trip of a loop do the dots of several",
                                             .on_function = batch_trips};
