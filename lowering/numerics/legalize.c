#include "lowering/numerics/legalize.h"

#include <string.h>

#include "lowering/analysis/dot.h"
#include "lowering/analysis/effects.h"
#include "lowering/analysis/flow.h"
#include "lowering/numerics/formulas.h"
#include "lowering/numerics/narrow_floats.h"

// Refusals. LLVM aborts on what it cannot select, so they must come now, with a location.

static bool check_atomic(pass_t *pass, const number_rules_t *rules, MlirOperation op) {
  MlirType type = ir_pointee(ir_element(ir_type(ir_operand(op, 0))));
  int missing = ir_is_float(type) ? rules->missing_atomic_floats : rules->missing_atomic_ints;
  if (ir_bits(type) & missing)
    return pass_error(pass, op, "%s has no atomic operations on %s", rules->target,
                      ir_type_text(pass->arena, type));
  if (!rules->atomics_only_add) return true;
  const char *kind = ir_is(op, OP_TD_ATOMIC_CAS) ? "compare-and-swap" : effect_atomic_kind(op);
  if (strcmp(kind, "add") != 0)
    return pass_error(pass, op, "%s has no atomic '%s': it can only add", rules->target, kind);
  return ir_is_unused(op) ||
         pass_error(pass, op, "an atomic add on %s does not return the old value", rules->target);
}

static bool is_i8_dot(MlirOperation dot) {
  return ir_bits(dot_element(dot, DOT_LHS)) == 8 && ir_bits(dot_element(dot, DOT_RHS)) == 8 &&
         ir_bits(dot_element(dot, DOT_ACC)) == 32;
}

static bool check(pass_t *pass, const number_rules_t *rules, MlirOperation op) {
  int results = ir_result_count(op);
  for (int i = 0; i < results + ir_operand_count(op); ++i) {
    MlirType type =
        ir_element(ir_type(i < results ? ir_result(op, i) : ir_operand(op, i - results)));
    // A constant has no useful location, so its user is blamed.
    if (ir_is_float(type) && (ir_bits(type) & rules->missing_floats) && !ir_is(op, OP_CONSTANT))
      return pass_error(pass, op, "%s has no %s", rules->target, ir_type_text(pass->arena, type));
  }
  if (ir_is(op, OP_TD_PRINT) && !rules->can_print)
    return pass_error(pass, op,
                      "%s cannot print; run the kernel on the cpu target to see its output",
                      rules->target);
  if (ir_is(op, OP_TD_DOT) && rules->has_only_i8_integer_dots &&
      ir_is_int(dot_element(op, DOT_LHS)) && !is_i8_dot(op))
    return pass_error(pass, op, "the only integer dot of %s is i8 by i8 into i32", rules->target);
  return !effect_is_atomic(op) || check_atomic(pass, rules, op);
}

// Widening to f32, in place. What is not a narrow float is left alone.

static void widen_operand(arena_t *arena, MlirOperation op, int operand) {
  MlirValue x = ir_operand(op, operand);
  if (!narrow_is(ir_type(x))) return;
  ir_builder_t b = ir_builder_before(arena, op);
  mlirOperationSetOperand(op, operand, ir_convert(&b, x, ir_f32_type(&b)));
}

// Makes `value` an f32. Its users get it rounded, by an op that is added to `roundings`.
static void widen_value(arena_t *arena, MlirValue value, ir_ops_t *roundings) {
  MlirType narrow = ir_element(ir_type(value));
  if (!narrow_is(narrow)) return;
  ir_builder_t b = ir_builder_after_value(arena, value);
  mlirValueSetType(value, ir_with_element(ir_type(value), ir_f32_type(&b)));
  MlirValue rounded = ir_convert(&b, value, narrow);
  MlirOperation rounding = ir_producer(rounded);
  mlirValueReplaceAllUsesExcept(value, rounded, 1, &rounding);
  VEC_PUSH(arena, roundings, rounding);
}

static void widen_op(arena_t *arena, MlirOperation op, ir_ops_t *roundings) {
  if (IR_IS_ANY(op, OP_SITOFP, OP_UITOFP) &&
      mlirTypeIsABF16(ir_element(ir_type(ir_result(op, 0))))) {
    ir_builder_t b = ir_builder_before(arena, op);
    mlirOperationSetOperand(op, 0,
                            narrow_round_to_odd(&b, ir_operand(op, 0), ir_is(op, OP_SITOFP)));
  }
  for (int i = 0; i < ir_operand_count(op); ++i) widen_operand(arena, op, i);
  for (int i = 0; i < ir_result_count(op); ++i) widen_value(arena, ir_result(op, i), roundings);
}

// Whether `op` computes with its operands, and does not just choose one or convert it to a float.
static bool is_arithmetic(MlirOperation op) {
  return ir_has(op, TRAIT_ELEMENTWISE) &&
         !IR_IS_ANY(op, OP_SELECT, OP_BITCAST, OP_EXTF, OP_TRUNCF, OP_SITOFP, OP_UITOFP);
}

static bool needs_f32(const number_rules_t *rules, MlirOperation op) {
  if (IR_IS_ANY(op, OP_SITOFP, OP_UITOFP)) return rules->has_only_f32;
  return is_arithmetic(op) && (!rules->has_16_bit_arithmetic || formula_is_function(op) ||
                               narrow_is_fp8(ir_type(ir_operand(op, 0))));
}

// Reductions and scans.

static bool rounds_to_narrow(MlirOperation op) {
  return is_arithmetic(op) && narrow_is(ir_type(ir_result(op, 0))) &&
         !IR_IS_ANY(op, OP_MAXIMUMF, OP_MINIMUMF, OP_MAXNUMF, OP_MINNUMF);
}

// Gives the unrounded value to the users that would only widen the rounded one again.
static void skip_rounding(arena_t *arena, MlirOperation rounding) {
  MlirValue exact = ir_operand(rounding, 0);
  ir_ops_t users = ir_users(arena, ir_result(rounding, 0));
  for (int i = 0; i < users.count; ++i) {
    if (ir_is(users.at[i], OP_EXTF) && IR_SAME(ir_type(ir_result(users.at[i], 0)), ir_type(exact)))
      ir_replace_with(users.at[i], exact);
  }
  if (ir_is_unused(rounding)) mlirOperationDestroy(rounding);
}

// Afterwards the combiner rounds only where it converts explicitly.
static void widen_fold(arena_t *arena, MlirOperation fold) {
  ir_ops_t combiner = ir_collect(arena, fold, OP_ANY);
  ir_values_t arguments = ir_arguments(arena, ir_body(fold, 0));
  ir_ops_t roundings = {0};
  for (int i = 0; i < arguments.count; ++i) widen_value(arena, arguments.at[i], &roundings);
  if (!roundings.count) return;
  for (int i = 0; i < combiner.count; ++i) {
    MlirOperation op = combiner.at[i];
    bool forwards = IR_IS_ANY(op, OP_SELECT, OP_TD_YIELD, OP_SCF_IF) ||
                    (ir_is(op, OP_SCF_YIELD) && ir_is(ir_parent(op), OP_SCF_IF));
    if (forwards || is_arithmetic(op)) widen_op(arena, op, &roundings);
  }
  for (int i = 0; i < roundings.count; ++i) skip_rounding(arena, roundings.at[i]);
  widen_op(arena, fold, &roundings);
}

static void widen_folds(arena_t *arena, MlirOperation function, op_t kind, bool even_if_exact) {
  ir_ops_t folds = ir_collect(arena, function, kind);
  for (int i = 0; i < folds.count; ++i)
    if (even_if_exact || flow_contains(arena, folds.at[i], rounds_to_narrow))
      widen_fold(arena, folds.at[i]);
}

// Dots.

// f16 holds every 8-bit float exactly.
static MlirType factor_type(ir_builder_t *b, MlirOperation dot, int operand) {
  MlirType type = dot_element(dot, operand);
  return narrow_is_fp8(type) ? mlirF16TypeGet(b->context) : type;
}

static void legalize_dot(pass_t *pass, const number_rules_t *rules, MlirOperation dot) {
  widen_operand(pass->arena, dot, DOT_ACC);
  widen_value(pass->arena, ir_result(dot, 0), &(ir_ops_t){0});
  if (!rules->has_dot) return;
  ir_builder_t b = ir_builder_before(pass->arena, dot);
  MlirType sum = dot_element(dot, DOT_ACC);
  if (rules->has_dot(pass, dot_element(dot, DOT_LHS), dot_element(dot, DOT_RHS), sum)) return;
  MlirType factor = factor_type(&b, dot, DOT_LHS);
  if (!rules->has_dot(pass, factor, factor_type(&b, dot, DOT_RHS), sum)) factor = sum;
  for (int i = DOT_LHS; i <= DOT_RHS; ++i)
    mlirOperationSetOperand(dot, i, ir_convert(&b, ir_operand(dot, i), factor));
}

// Contraction.

// A product with several users is never contracted: some would see it rounded and some not, and
// then x - max(x) could be positive. Views and casts count as other users, as they may vanish.
static void allow_contractions(arena_t *arena, const number_rules_t *rules,
                               MlirOperation function) {
  ir_builder_t b = ir_builder_before(arena, function);
  ir_ops_t products = ir_collect(arena, function, OP_MULF);
  for (int i = 0; i < products.count; ++i) {
    MlirValue product = ir_result(products.at[i], 0);
    MlirOperation user = ir_only_user(product);
    bool is_sum = IR_IS_ANY(user, OP_ADDF, OP_SUBF);
    if (is_sum) ir_allow_contraction(&b, ir_result(user, 0));
    if (is_sum || (rules->has_fma_to_f16 && ir_is(user, OP_TRUNCF)))
      ir_allow_contraction(&b, product);
  }
}

bool legalize_numbers(pass_t *pass, MlirOperation function, const number_rules_t *rules) {
  ir_builder_t b = ir_builder_before(pass->arena, function);
  MlirAttribute strict = ir_parse_attr(&b, "#arith.fastmath<none>");
  ir_ops_t ops = ir_collect(pass->arena, function, OP_ANY);
  for (int i = 0; i < ops.count; ++i) {
    if (!check(pass, rules, ops.at[i])) return false;
    // The kernel's own flags must not reach LLVM, which would take more freedom than we promise.
    if (ir_has_attr(ops.at[i], "fastmath")) ir_set_attr(ops.at[i], "fastmath", strict);
  }
  widen_folds(pass->arena, function, OP_TD_REDUCE, rules->has_only_f32);
  widen_folds(pass->arena, function, OP_TD_SCAN, false);
  ops = ir_collect(pass->arena, function, OP_ANY);
  for (int i = 0; i < ops.count; ++i) {
    if (ir_is(ops.at[i], OP_TD_DOT)) legalize_dot(pass, rules, ops.at[i]);
    if (needs_f32(rules, ops.at[i])) widen_op(pass->arena, ops.at[i], &(ir_ops_t){0});
  }
  if (rules->has_fma && pass_int_option(pass->settings, "contract", pass->settings->optimise))
    allow_contractions(pass->arena, rules, function);
  return true;
}
