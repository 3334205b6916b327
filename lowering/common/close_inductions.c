// td-close-inductions: rewrites offsets and pointers that a loop advances by a fixed amount as
// functions of its index. Analyses then see through them, and iterations stop depending on each
// other for their addresses.
//
// Needs:    td-expand-descriptors, so that carried descriptors are scalars.
// Promises: every value is the same, wrap-around included. What the loop no longer needs to carry
//           it passes on unchanged, for canonicalisation to remove.
#include "lowering/common/access.h"
#include "lowering/common/loop.h"
#include "lowering/common/passes.h"

// The additions that lead from a carried value to the one yielded in its place.
typedef struct {
  MlirValue amount;
  bool subtracts;
} increment_t;

typedef VEC(increment_t) increments_t;

static bool find_increments(arena_t *arena, MlirOperation loop, MlirValue carried, MlirValue next,
                            increments_t *increments) {
  while (!IR_SAME(next, carried)) {
    MlirOperation op = ir_producer(next);
    if (!IR_IS_ANY(op, "arith.addi", "arith.subi", "td.add_ptr")) return false;
    if (!ir_is_inside(op, loop)) return false;
    int amount = 1;
    if (!loop_hoist(arena, loop, ir_operand(op, amount))) {
      amount = 0;
      if (!ir_is(op, "arith.addi") || !loop_hoist(arena, loop, ir_operand(op, amount)))
        return false;
    }
    VEC_PUSH(arena, increments, (increment_t){ir_operand(op, amount), ir_is(op, "arith.subi")});
    next = ir_operand(op, 1 - amount);
  }
  return increments->count > 0;
}

// A point in a loop: the iterations completed, and that number times the step. Both are unsigned.
typedef struct {
  MlirValue trips, distance, step;
} progress_t;

static progress_t progress_inside(ir_builder_t *b, MlirOperation loop) {
  MlirValue step = ir_operand(loop, LOOP_STEP);
  MlirValue distance = ir_sub(b, loop_index(loop), ir_operand(loop, LOOP_FROM));
  return (progress_t){ir_binary(b, "arith.divui", distance, step), distance, step};
}

static progress_t progress_after(ir_builder_t *b, MlirOperation loop) {
  MlirValue from = ir_operand(loop, LOOP_FROM);
  MlirValue to = ir_operand(loop, LOOP_TO);
  MlirValue step = ir_binary_int(b, "arith.maxsi", ir_operand(loop, LOOP_STEP), 1);
  MlirValue last = ir_binary(b, "arith.divui", ir_add_int(b, ir_sub(b, to, from), -1), step);
  MlirValue runs = ir_cmpi(b, IR_SLT, from, to);
  MlirValue trips = ir_select(b, runs, ir_add_int(b, last, 1), ir_zero(b, ir_type(step)));
  return (progress_t){trips, ir_mul(b, trips, step), step};
}

// amount * trips, `bits` wide. An offset that keeps pace with the index needs no division, which
// leaves it a linear function of the index.
static MlirValue total(ir_builder_t *b, MlirValue amount, int bits, progress_t progress) {
  MlirType like = ir_type(amount);
  if (bits == ir_bits(ir_type(progress.step))) {
    MlirOperation splat = ir_producer_if(amount, "td.splat");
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
  bool is_pointer = ir_is_ptr(ir_element(ir_type(value)));
  for (int i = 0; i < increments.count; ++i) {
    MlirValue sum = total(b, increments.at[i].amount, ir_bits(ir_type(value)), progress);
    if (is_pointer) {
      value = access_advance(b, value, sum);
    } else {
      value = increments.at[i].subtracts ? ir_sub(b, value, sum) : ir_add(b, value, sum);
    }
  }
  return value;
}

static void close_induction(arena_t *arena, MlirOperation loop, int position) {
  MlirValue carried = ir_argument(ir_body(loop, 0), 1 + position);
  MlirValue initial = ir_operand(loop, LOOP_FIRST_INITIAL + position);
  MlirOperation yield = ir_terminator(loop, 0);
  increments_t increments = {0};
  if (!find_increments(arena, loop, carried, ir_operand(yield, position), &increments)) return;
  ir_builder_t b = ir_builder_at_start(arena, ir_body(loop, 0), mlirOperationGetLocation(loop));
  mlirValueReplaceAllUsesOfWith(carried,
                                advanced(&b, initial, increments, progress_inside(&b, loop)));
  mlirOperationSetOperand(yield, position, carried);
  b = ir_builder_after(arena, loop);
  MlirValue final = advanced(&b, initial, increments, progress_after(&b, loop));
  mlirValueReplaceAllUsesOfWith(ir_result(loop, position), final);
}

static bool close_inductions(pass_t *pass, MlirOperation function) {
  ir_ops_t loops = ir_collect_inner_first(pass->arena, function, "scf.for");
  for (int i = 0; i < loops.count; ++i) {
    if (!loop_is_counted(loops.at[i])) continue;
    loop_hoist_scalars(pass->arena, loops.at[i]);
    for (int j = 0; j < ir_result_count(loops.at[i]); ++j)
      close_induction(pass->arena, loops.at[i], j);
  }
  return true;
}

const pass_info_t pass_close_inductions = {
    "td-close-inductions", "Compute carried offsets and pointers from the loop index",
    .on_function = close_inductions};
