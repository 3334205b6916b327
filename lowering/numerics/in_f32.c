#include "lowering/numerics/in_f32.h"

#include "lowering/analysis/axes.h"
#include "lowering/analysis/dot.h"
#include "lowering/analysis/flow.h"
#include "lowering/numerics/narrow_floats.h"

static void retype(MlirValue value) {
  MlirType f32 = mlirF32TypeGet(mlirTypeGetContext(ir_type(value)));
  mlirValueSetType(value, ir_with_element(ir_type(value), f32));
}

static void widen_operand(arena_t *arena, MlirOperation op, int operand) {
  MlirValue x = ir_operand(op, operand);
  if (!narrow_is(ir_type(x))) return;
  ir_builder_t b = ir_builder_before(arena, op);
  mlirOperationSetOperand(op, operand, ir_convert(&b, x, ir_f32_type(&b)));
}

bool in_f32_is_arithmetic(MlirOperation op) {
  return ir_has(op, TRAIT_ELEMENTWISE) && !IR_IS_ANY(op, OP_SELECT, OP_BITCAST, OP_EXTF, OP_TRUNCF);
}

// Makes `value` an f32. Its users get it rounded, by an op that is added to `roundings`.
static void widen_value(arena_t *arena, MlirValue value, ir_ops_t *roundings) {
  MlirType narrow = ir_element(ir_type(value));
  if (!narrow_is(narrow)) return;
  retype(value);
  ir_builder_t b = ir_builder_after_value(arena, value);
  MlirValue rounded = ir_convert(&b, value, narrow);
  MlirOperation rounding = ir_producer(rounded);
  mlirValueReplaceAllUsesExcept(value, rounded, 1, &rounding);
  VEC_PUSH(arena, roundings, rounding);
}

static void widen_op(arena_t *arena, MlirOperation op, ir_ops_t *roundings) {
  for (int i = 0; i < ir_operand_count(op); ++i) widen_operand(arena, op, i);
  for (int i = 0; i < ir_result_count(op); ++i) widen_value(arena, ir_result(op, i), roundings);
}

// Users that widen the rounded value again get the exact one.
static void skip_rounding(arena_t *arena, MlirOperation rounding) {
  MlirValue exact = ir_operand(rounding, 0);
  ir_ops_t users = ir_users(arena, ir_result(rounding, 0));
  for (int i = 0; i < users.count; ++i) {
    if (ir_is(users.at[i], OP_EXTF) && IR_SAME(ir_type(ir_result(users.at[i], 0)), ir_type(exact)))
      ir_replace_with(users.at[i], exact);
  }
  if (ir_is_unused(rounding)) mlirOperationDestroy(rounding);
}

void in_f32(arena_t *arena, MlirOperation op) { widen_op(arena, op, &(ir_ops_t){0}); }

MlirType in_f32_sum(arena_t *arena, MlirOperation dot) {
  widen_operand(arena, dot, DOT_ACC);
  widen_value(arena, ir_result(dot, 0), &(ir_ops_t){0});
  return ir_element(ir_type(ir_result(dot, 0)));
}

void in_f32_fold(arena_t *arena, MlirOperation fold) {
  ir_ops_t steps = ir_collect(arena, fold, OP_ANY);
  ir_values_t arguments = ir_arguments(arena, ir_body(fold, 0));
  ir_ops_t roundings = {0};
  for (int i = 0; i < arguments.count; ++i) widen_value(arena, arguments.at[i], &roundings);
  if (!roundings.count) return;
  for (int i = 0; i < steps.count; ++i) {
    MlirOperation op = steps.at[i];
    bool passes_on = IR_IS_ANY(op, OP_SELECT, OP_TD_YIELD, OP_SCF_IF) ||
                     (ir_is(op, OP_SCF_YIELD) && ir_is(ir_parent(op), OP_SCF_IF));
    bool converts = IR_IS_ANY(op, OP_SITOFP, OP_UITOFP);
    if (passes_on || (in_f32_is_arithmetic(op) && !converts)) widen_op(arena, op, &roundings);
  }
  for (int i = 0; i < roundings.count; ++i) skip_rounding(arena, roundings.at[i]);
  in_f32(arena, fold);
}

static bool rounds(MlirOperation op) {
  return in_f32_is_arithmetic(op) && narrow_is(ir_type(ir_result(op, 0))) &&
         !IR_IS_ANY(op, OP_MAXIMUMF, OP_MINIMUMF, OP_MAXNUMF, OP_MINNUMF);
}

void in_f32_rounding_folds(arena_t *arena, MlirOperation function) {
  static const op_t kinds[] = {OP_TD_REDUCE, OP_TD_SCAN};
  for (int kind = 0; kind < COUNT_OF(kinds); ++kind) {
    ir_ops_t folds = ir_collect(arena, function, kinds[kind]);
    for (int i = 0; i < folds.count; ++i)
      if (flow_contains(arena, folds.at[i], rounds)) in_f32_fold(arena, folds.at[i]);
  }
}
