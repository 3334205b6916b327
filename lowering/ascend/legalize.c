// td-ascend-legalize: rewrites arithmetic into what the cores can do, and refuses the rest before
// any work is spent on it.
//
// Needs:    the middle layer.
// Promises: floats are computed in f32 and only stored narrower. The math functions left are exp,
//           log, sqrt, abs, copysign and the roundings. Dots have types that the cube has. Tensors
//           are compared by one ordered test or its negation, and selected by a tensor.
#include <string.h>

#include "lowering/analysis/dot.h"
#include "lowering/analysis/effects.h"
#include "lowering/ascend/expansions.h"
#include "lowering/ascend/passes.h"
#include "lowering/numerics/formulas.h"
#include "lowering/numerics/in_f32.h"

// Refusals.

static bool is_foreign(MlirType type) {
  return ir_is_float(type) && ir_bits(type) != 16 && ir_bits(type) != 32;
}

static bool check_atomic(pass_t *pass, MlirOperation op) {
  const char *kind = effect_atomic_kind(op);
  MlirType type = ir_pointee(ir_element(ir_type(ir_operand(op, 0))));
  if (ir_is(op, OP_TD_ATOMIC_CAS))
    return pass_error(pass, op, "ascend910b has no atomic compare-and-swap");
  if (strcmp(kind, "add") != 0)
    return pass_error(pass, op, "ascend910b has no atomic '%s': it can only add", kind);
  if (!ir_is_float(type) && ir_bits(type) != 32)
    return pass_error(pass, op, "ascend910b cannot add %d-bit integers atomically", ir_bits(type));
  if (!ir_is_unused(op))
    return pass_error(pass, op, "an atomic add on ascend910b does not return the old value");
  return true;
}

static bool check(pass_t *pass, MlirOperation op) {
  for (int i = -ir_result_count(op); i < ir_operand_count(op); ++i) {
    MlirType type = ir_type(i < 0 ? ir_result(op, -i - 1) : ir_operand(op, i));
    if (is_foreign(type) && !ir_is(op, OP_CONSTANT))
      return pass_error(pass, op, "ascend910b has no %s",
                        ir_type_text(pass->arena, ir_element(type)));
  }
  if (ir_is(op, OP_TD_PRINT)) return pass_error(pass, op, "ascend910b kernels cannot print");
  if (effect_is_atomic(op)) return check_atomic(pass, op);
  if (ir_is(op, OP_TD_DOT) && ir_is_int(ir_type(ir_operand(op, 0))) &&
      (ir_bits(ir_type(ir_operand(op, 0))) != 8 || ir_bits(ir_type(ir_operand(op, 1))) != 8 ||
       ir_bits(ir_type(ir_operand(op, 2))) != 32))
    return pass_error(pass, op, "the only integer dot of ascend910b is i8 by i8 into i32");
  return true;
}

static bool check_function_is_known(pass_t *pass, MlirOperation op) {
  if (!formula_is_function(op) || IR_IS_ANY(op, OP_EXP, OP_LOG, OP_SQRT, OP_ABSF, OP_FLOOR, OP_CEIL,
                                            OP_TRUNC, OP_ROUNDEVEN, OP_COPYSIGN))
    return true;
  return pass_error(pass, op, "ascend910b has no instruction for '%s'",
                    ir_is(op, OP_TD_LIBM) ? ir_string_attr(op, "name") : ir_name(op));
}

// Narrow floats.

static void widen_arithmetic(arena_t *arena, MlirOperation op) {
  bool is_dot = ir_is(op, OP_TD_DOT);
  if (is_dot && IR_SAME(dot_element(op, DOT_LHS), dot_element(op, DOT_RHS)))
    in_f32_sum(arena, op);
  else if (is_dot || in_f32_is_arithmetic(op))
    in_f32(arena, op);
}

// The pass.

static void rewrite_each(arena_t *arena, MlirOperation function, op_t kind,
                         void (*rewrite)(arena_t *, MlirOperation)) {
  ir_ops_t ops = ir_collect(arena, function, kind);
  for (int i = 0; i < ops.count; ++i) rewrite(arena, ops.at[i]);
}

static bool check_each(pass_t *pass, MlirOperation function,
                       bool (*is_legal)(pass_t *, MlirOperation)) {
  ir_ops_t ops = ir_collect(pass->arena, function, OP_ANY);
  for (int i = 0; i < ops.count; ++i)
    if (!is_legal(pass, ops.at[i])) return false;
  return true;
}

static bool legalize(pass_t *pass, MlirOperation function) {
  if (!check_each(pass, function, check)) return false;
  in_f32_rounding_folds(pass->arena, function);
  rewrite_each(pass->arena, function, OP_TD_REDUCE, in_f32_fold);  // The vector unit reduces f32.
  rewrite_each(pass->arena, function, OP_ANY, widen_arithmetic);
  ascend_expand_best_numbers(pass->arena, function);
  rewrite_each(pass->arena, function, OP_ANY, ascend_expand);
  return check_each(pass, function, check_function_is_known);
}

const pass_info_t pass_ascend_legalize = {"td-ascend-legalize",
                                          "Rewrite arithmetic into what the Ascend cores have",
                                          .on_function = legalize};
