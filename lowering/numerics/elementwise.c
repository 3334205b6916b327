#include "lowering/numerics/elementwise.h"

#include "lowering/analysis/scalars.h"
#include "lowering/numerics/narrow_floats.h"

static MlirType register_element(const elementwise_t *e, MlirType type) {
  bool is_kept = ir_is_float(type) && ir_bits(type) >= e->narrowest_float;
  return is_kept ? ir_element(type) : ir_int_type(e->b, ir_bits(type));
}

static MlirValue widen(const elementwise_t *e, MlirValue x, MlirType from) {
  MlirValue wide =
      ir_bits(from) == 16 ? e->convert_16_bits(e->target, x, from, ir_f32_type(e->b)) : IR_NO_VALUE;
  return IR_EXISTS(wide) ? wide : narrow_decode(e->b, ir_as_int(e->b, x), from);
}

MlirValue elementwise_convert(const elementwise_t *e, MlirValue x, MlirType from, MlirType to,
                              bool toward_zero) {
  if (IR_SAME(from, to)) return x;
  if (narrow_is(from)) x = widen(e, x, from);
  from = ir_element(ir_type(x));
  if (ir_bits(to) >= ir_bits(from)) return ir_cast(e->b, OP_EXTF, x, to);
  if (!narrow_is(to))
    return toward_zero ? narrow_f64_toward_zero(e->b, x) : ir_cast(e->b, OP_TRUNCF, x, to);
  bool is_common = ir_bits(from) == 32 && ir_bits(to) == 16 && !toward_zero;
  MlirValue rounded = is_common ? e->convert_16_bits(e->target, x, from, to) : IR_NO_VALUE;
  if (!IR_EXISTS(rounded)) rounded = narrow_encode(e->b, x, to, toward_zero);
  return ir_bitcast(e->b, rounded, register_element(e, to));
}

// Null if `op` only has to be repeated on registers.
static MlirValue emit_special(const elementwise_t *e, MlirOperation op, ir_values_t operands) {
  MlirType to = ir_element(ir_type(ir_result(op, 0)));
  MlirValue x = operands.at[0];
  if (IR_IS_ANY(op, OP_TD_SPLAT, OP_TD_PTR_CAST)) return x;
  if (ir_is(op, OP_TD_ADD_PTR)) return scalar_add_to_address(e->b, x, operands.at[1], to);
  if (ir_is(op, OP_BITCAST)) return ir_bitcast(e->b, x, register_element(e, to));
  if (IR_IS_ANY(op, OP_EXTF, OP_TRUNCF))
    return elementwise_convert(e, x, ir_element(ir_type(ir_operand(op, 0))), to,
                               narrow_rounds_toward_zero(op));
  if (!IR_IS_ANY(op, OP_SITOFP, OP_UITOFP) || !narrow_is(to)) return IR_NO_VALUE;
  // By way of f32. That is exact over the whole range of the other narrow floats.
  if (mlirTypeIsABF16(to)) x = narrow_round_to_odd(e->b, x, ir_is(op, OP_SITOFP));
  MlirType f32 = ir_f32_type(e->b);
  return elementwise_convert(e, ir_cast(e->b, ir_kind(op), x, f32), f32, to, false);
}

ir_values_t elementwise_emit(const elementwise_t *e, MlirOperation op, ir_values_t operands) {
  ir_values_t results = ir_results(e->b->arena, op);
  ir_types_t types = ir_types_of(e->b->arena, results);
  results.at[0] = emit_special(e, op, operands);
  if (IR_EXISTS(results.at[0])) return results;
  for (int i = 0; i < types.count; ++i)
    types.at[i] = ir_with_element(ir_type(operands.at[0]), register_element(e, types.at[i]));
  return ir_results(e->b->arena, ir_repeat(e->b, op, operands, types));
}
