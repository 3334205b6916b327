// td-close-inductions: puts induction variables in closed form. An offset or pointer that a loop
// advances by a fixed amount becomes a function of the index, which analyses can see through. A
// tensor whose elements all advance by the same, varying amount becomes its initial value plus one
// carried scalar.
//
//   scf.for %k = 0 to %n step 16 iter_args(%p = %p0)       scf.for %k = 0 to %n step 16
//     td.scatter %p, ...                              =>     %p = td.add_ptr %p0, %k
//     scf.yield (td.add_ptr %p, 16)                          td.scatter %p, ...
//
// Needs:    td-expand-descriptors, so that carried descriptors are scalars.
// Promises: every value is the same, wrap-around included. What the loop no longer needs to carry
//           it passes on unchanged, for canonicalisation to remove.
#include "lowering/analysis/access.h"
#include "lowering/analysis/loop.h"
#include "lowering/analysis/scalars.h"
#include "lowering/transforms/passes.h"

// The additions that lead from a carried value to the one yielded in its place.
typedef struct {
  MlirValue amount;
  bool subtracts;
} increment_t;

typedef VEC(increment_t) increments_t;

// Whether `value` can be the amount of an increment, rather than the value that grows.
static bool is_amount(MlirOperation loop, MlirValue value) {
  return loop_is_invariant(loop, value) || IR_EXISTS(ir_producer_if(value, OP_TD_SPLAT));
}

static bool find_increments(arena_t *arena, MlirOperation loop, MlirValue carried, MlirValue next,
                            increments_t *increments) {
  while (!IR_SAME(next, carried)) {
    MlirOperation op = ir_producer(next);
    if (!IR_IS_ANY(op, OP_ADDI, OP_SUBI, OP_TD_ADD_PTR)) return false;
    if (!ir_is_inside(op, loop)) return false;
    int amount = ir_is(op, OP_ADDI) && is_amount(loop, ir_operand(op, 0)) ? 0 : 1;
    if (!is_amount(loop, ir_operand(op, amount))) return false;
    VEC_PUSH(arena, increments, (increment_t){ir_operand(op, amount), ir_is(op, OP_SUBI)});
    next = ir_operand(op, 1 - amount);
  }
  return increments->count > 0;
}

static MlirValue incremented(ir_builder_t *b, MlirValue value, increment_t increment) {
  if (ir_is_ptr(ir_element(ir_type(value)))) return access_advance(b, value, increment.amount);
  return (increment.subtracts ? ir_sub : ir_add)(b, value, increment.amount);
}

// A point in a loop: the iterations completed, and that number times the step. Both are unsigned.
typedef struct {
  MlirValue trips, distance, step;
} progress_t;

static progress_t progress_inside(ir_builder_t *b, MlirOperation loop) {
  MlirValue step = ir_operand(loop, LOOP_STEP);
  MlirValue distance = ir_sub(b, loop_index(loop), ir_operand(loop, LOOP_FROM));
  return (progress_t){ir_binary(b, OP_DIVUI, distance, step), distance, step};
}

static progress_t progress_after(ir_builder_t *b, MlirOperation loop) {
  MlirValue trips = loop_trip_count(b, loop);
  MlirValue step = ir_operand(loop, LOOP_STEP);
  return (progress_t){trips, ir_mul(b, trips, step), step};
}

// amount * trips, `bits` wide. An offset that keeps pace with the index needs no division, which
// leaves it a linear function of the index.
static MlirValue total(ir_builder_t *b, MlirValue amount, int bits, progress_t progress) {
  MlirType like = ir_type(amount);
  if (bits == ir_bits(ir_type(progress.step))) {
    MlirOperation splat = ir_producer_if(amount, OP_TD_SPLAT);
    if (IR_SAME(IR_EXISTS(splat) ? ir_operand(splat, 0) : amount, progress.step)) {
      return ir_splat(b, progress.distance, like);
    }
    int64_t number = 0;
    int64_t step = 0;
    if (ir_match_int(amount, &number) && ir_match_int(progress.step, &step) && step > 0 &&
        number % step == 0) {
      return ir_splat(b, ir_mul_int(b, progress.distance, number / step), like);
    }
  }
  MlirValue trips = ir_splat(b, ir_resize_unsigned(b, progress.trips, bits), like);
  return ir_mul(b, trips, ir_resize_signed(b, amount, bits));
}

static MlirValue advanced(ir_builder_t *b, MlirValue value, increments_t increments,
                          progress_t progress) {
  VEC_FOR_EACH(increment, increments) {
    increment.amount = total(b, increment.amount, ir_bits(ir_type(value)), progress);
    value = incremented(b, value, increment);
  }
  return value;
}

static void compute_from_index(arena_t *arena, MlirOperation loop, int position,
                               increments_t increments) {
  MlirValue carried = loop_carried(loop, position);
  MlirValue initial = loop_initial(loop, position);
  for (int i = 0; i < increments.count; ++i) loop_hoist(arena, loop, increments.at[i].amount);
  ir_builder_t b = ir_builder_inside(arena, loop);
  MlirValue current = advanced(&b, initial, increments, progress_inside(&b, loop));
  mlirValueReplaceAllUsesOfWith(carried, current);
  mlirOperationSetOperand(ir_terminator(loop, 0), position, carried);
  b = ir_builder_after(arena, loop);
  MlirValue final = advanced(&b, initial, increments, progress_after(&b, loop));
  mlirValueReplaceAllUsesOfWith(ir_result(loop, position), final);
}

// Retypes the tensor `value` as a scalar distance from `initial`. Its users get initial + distance.
static void turn_into_distance(ir_builder_t *b, MlirValue value, MlirValue initial) {
  ir_ops_t users = ir_users(b->arena, value);
  mlirValueSetType(value, ir_int_type(b, ir_bits(ir_type(initial))));
  MlirValue sum = incremented(b, initial, (increment_t){ir_splat(b, value, ir_type(initial))});
  VEC_FOR_EACH(user, users) mlirOperationReplaceUsesOfWith(user, value, sum);
}

static void carry_distance(arena_t *arena, MlirOperation loop, int position,
                           increments_t increments) {
  ir_builder_t b = ir_builder_before(arena, ir_terminator(loop, 0));
  for (int i = 0; i < increments.count; ++i) {
    increments.at[i].amount = scalar_filling(&b, increments.at[i].amount);
    if (!IR_EXISTS(increments.at[i].amount)) return;
  }
  MlirValue distance = loop_carried(loop, position);
  MlirValue initial = loop_initial(loop, position);
  ir_builder_t inside = ir_builder_inside(arena, loop);
  ir_builder_t after = ir_builder_after(arena, loop);
  ir_builder_t before = ir_builder_before(arena, loop);
  turn_into_distance(&inside, distance, initial);
  turn_into_distance(&after, ir_result(loop, position), initial);
  mlirOperationSetOperand(loop, LOOP_FIRST_INITIAL + position, ir_zero(&before, ir_type(distance)));
  VEC_FOR_EACH(increment, increments) {
    increment.amount = ir_resize_signed(&b, increment.amount, ir_bits(ir_type(distance)));
    distance = incremented(&b, distance, increment);
  }
  mlirOperationSetOperand(ir_terminator(loop, 0), position, distance);
}

static void close_induction(arena_t *arena, MlirOperation loop, int position) {
  MlirValue carried = loop_carried(loop, position);
  MlirValue next = loop_next(loop, position);
  increments_t increments = {0};
  if (!find_increments(arena, loop, carried, next, &increments)) return;
  bool is_invariant = true;
  for (int i = 0; i < increments.count; ++i) {
    is_invariant &= loop_is_invariant(loop, increments.at[i].amount);
  }
  (is_invariant ? compute_from_index : carry_distance)(arena, loop, position, increments);
}

static bool close_inductions(pass_t *pass, MlirOperation function) {
  VEC_FOR_EACH(loop, ir_collect_inner_first(pass->arena, function, OP_SCF_FOR)) {
    if (!loop_is_counted(loop)) continue;
    loop_hoist_scalars(pass->arena, loop);
    for (int j = 0; j < ir_result_count(loop); ++j) close_induction(pass->arena, loop, j);
  }
  return true;
}

const pass_info_t pass_close_inductions = {
    "td-close-inductions", "Compute carried offsets and pointers from the loop index",
    .on_function = close_inductions};
