// td-amd-legalize: leaves only types and ops that the later passes and LLVM can take. LLVM aborts
// on what it cannot select, so whatever remains has to be refused here, with a location.
//
// Needs:    the middle layer.
// Promises: a dot's operands have one type, and it is an MFMA's input or the accumulator's own.
//           8-bit floats are only moved and converted. math ops work on f32 or f64.
#include "lowering/amd/chip.h"
#include "lowering/amd/passes.h"
#include "lowering/analysis/dot.h"
#include "lowering/analysis/effects.h"
#include "lowering/numerics/formulas.h"
#include "lowering/numerics/in_f32.h"
#include "lowering/numerics/narrow_floats.h"

static void legalize_dot(pass_t *pass, const amd_chip_t *chip, MlirOperation dot) {
  MlirType sum = in_f32_sum(pass->arena, dot);
  ir_builder_t b = ir_builder_before(pass->arena, dot);
  MlirType inputs[2];
  for (int i = 0; i < 2; ++i) {
    inputs[i] = dot_element(dot, i);
    // This chip's own 8-bit floats have another bias than ours.
    if (narrow_is_fp8(inputs[i])) inputs[i] = mlirF16TypeGet(b.context);
  }
  bool is_native =
      IR_SAME(inputs[0], inputs[1]) && amd_find_mfma(chip, b.arena, inputs[0], sum, 16);
  MlirType input = is_native ? inputs[0] : sum;
  for (int i = DOT_LHS; i <= DOT_RHS; ++i)
    mlirOperationSetOperand(dot, i, ir_convert(&b, ir_operand(dot, i), input));
}

static bool needs_f32(MlirOperation op) {
  if (!in_f32_is_arithmetic(op)) return false;
  return formula_is_function(op) || narrow_is_fp8(ir_type(ir_operand(op, 0))) ||
         narrow_is_fp8(ir_type(ir_result(op, 0)));
}

static bool check_op(pass_t *pass, const amd_chip_t *chip, MlirOperation op) {
  if (ir_is(op, OP_TD_PRINT))
    return pass_error(pass, op,
                      "%s cannot print; run the kernel on the cpu target to see its output",
                      chip->name);
  if (!effect_is_atomic(op)) return true;
  MlirType type = ir_pointee(ir_element(ir_type(ir_operand(op, 0))));
  if (ir_bits(type) > 1 && !narrow_is_fp8(type)) return true;
  return pass_error(pass, op, "%s has no atomic operations on %s", chip->name,
                    ir_type_text(pass->arena, type));
}

static bool legalize(pass_t *pass, MlirOperation function) {
  amd_config_t config = amd_config(pass);
  if (!is_power_of_two(config.waves))
    return pass_error(pass, function, "waves must be a power of two, not %d", config.waves);
  in_f32_rounding_folds(pass->arena, function);
  ir_ops_t ops = ir_collect(pass->arena, function, OP_ANY);
  for (int i = 0; i < ops.count; ++i) {
    if (!check_op(pass, config.chip, ops.at[i])) return false;
    if (ir_is(ops.at[i], OP_TD_DOT))
      legalize_dot(pass, config.chip, ops.at[i]);
    else if (needs_f32(ops.at[i]))
      in_f32(pass->arena, ops.at[i]);
  }
  return true;
}

const pass_info_t pass_amd_legalize = {"td-amd-legalize", "Convert or refuse what the chip lacks",
                                       .on_function = legalize};
