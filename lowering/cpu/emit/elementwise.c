// One elementwise op on registers.
#include "lowering/analysis/scalars.h"
#include "lowering/cpu/emit/emitter.h"
#include "lowering/numerics/narrow_floats.h"

static bool converts_in_hardware(const emitter_t *e, MlirType narrow) {
  return mlirTypeIsAF16(narrow) && e->machine.has_f16_conversions;
}

// LLVM would narrow the arithmetic next to a conversion to f16, and then call a library for it.
static MlirValue fenced(emitter_t *e, MlirValue x) {
  return llvm_intrinsic(e->b, "llvm.arithmetic.fence", IR_VALUES(x), ir_type(x));
}

static MlirValue decode(emitter_t *e, MlirValue bits, MlirType narrow) {
  if (!converts_in_hardware(e, narrow)) return narrow_decode(e->b, bits, narrow);
  MlirValue half = ir_bitcast(e->b, bits, narrow);
  return fenced(e, ir_cast(e->b, OP_EXTF, half, ir_f32_type(e->b)));
}

static MlirValue encode(emitter_t *e, MlirValue x, MlirType narrow, bool toward_zero) {
  if (!converts_in_hardware(e, narrow) || toward_zero || ir_bits(ir_type(x)) != 32)
    return narrow_encode(e->b, x, narrow, toward_zero);
  MlirValue half = ir_cast(e->b, OP_TRUNCF, fenced(e, x), narrow);
  return ir_bitcast(e->b, half, ir_int_type(e->b, 16));
}

MlirValue emit_float_conversion(emitter_t *e, MlirValue x, MlirType from, MlirType to,
                                bool toward_zero) {
  if (IR_SAME(from, to)) return x;
  if (narrow_is(from)) x = decode(e, x, from);
  if (narrow_is(to)) return encode(e, x, to, toward_zero);
  if (ir_bits(to) >= ir_bits(ir_type(x))) return ir_cast(e->b, OP_EXTF, x, to);
  return toward_zero ? narrow_f64_toward_zero(e->b, x) : ir_cast(e->b, OP_TRUNCF, x, to);
}

// An integer that f32 has to round may still be finite as bf16, and would be rounded twice.
static MlirValue integer_to_narrow(emitter_t *e, MlirOperation op, MlirValue x, MlirType narrow) {
  bool rounds_twice = ir_bits(ir_type(x)) > 24 && mlirTypeIsABF16(narrow);
  MlirType wide = rounds_twice ? mlirF64TypeGet(e->b->context) : ir_f32_type(e->b);
  return encode(e, ir_cast(e->b, ir_kind(op), x, wide), narrow, false);
}

// Dividing by 0, or the lowest number by -1, has no defined result but must not trap: it happens
// in masked lanes.
static MlirValue harmless_divisor(emitter_t *e, MlirOperation op, MlirValue x, MlirValue divisor) {
  int64_t known = 0;
  if (ir_match_int(divisor, &known) && known > 0) return divisor;
  MlirValue traps = ir_cmpi_int(e->b, IR_EQ, divisor, 0);
  if (IR_IS_ANY(op, OP_DIVSI, OP_REMSI, OP_CEILDIVSI, OP_FLOORDIVSI)) {
    int64_t lowest = (int64_t)(UINT64_MAX << (ir_bits(ir_type(x)) - 1));
    traps = ir_or(
        e->b, traps,
        ir_and(e->b, ir_cmpi_int(e->b, IR_EQ, x, lowest), ir_cmpi_int(e->b, IR_EQ, divisor, -1)));
  }
  return ir_select(e->b, traps, ir_int(e->b, ir_type(divisor), 1), divisor);
}

static ir_values_t same_op_on(emitter_t *e, MlirOperation op, ir_values_t operands) {
  int lanes = (int)ir_element_count(ir_type(operands.at[0]));
  ir_types_t types = ir_types_of(e->b->arena, ir_results(e->b->arena, op));
  for (int i = 0; i < types.count; ++i) types.at[i] = register_type(e, types.at[i], lanes);
  return ir_results(e->b->arena, ir_repeat(e->b, op, operands, types));
}

static MlirValue emit_special(emitter_t *e, MlirOperation op, ir_values_t operands) {
  MlirType from = ir_element(ir_type(ir_operand(op, 0)));
  MlirType to = ir_element(ir_type(ir_result(op, 0)));
  MlirValue x = operands.at[0];
  if (ir_is(op, OP_TD_PTR_CAST)) return x;
  if (ir_is(op, OP_TD_ADD_PTR)) return scalar_add_to_address(e->b, x, operands.at[1], to);
  if (ir_is(op, OP_BITCAST)) return ir_bitcast(e->b, x, register_type(e, to, 1));
  if (IR_IS_ANY(op, OP_EXTF, OP_TRUNCF))
    return emit_float_conversion(e, x, from, to, narrow_rounds_toward_zero(op));
  if (IR_IS_ANY(op, OP_SITOFP, OP_UITOFP) && narrow_is(to)) return integer_to_narrow(e, op, x, to);
  return emit_math(e, op, operands);
}

ir_values_t emit_elementwise(emitter_t *e, MlirOperation op, ir_values_t operands) {
  int lanes = 1;
  for (int i = 0; i < operands.count; ++i)
    lanes = (int)max64(lanes, ir_element_count(ir_type(operands.at[i])));
  for (int i = 0; i < operands.count; ++i) operands.at[i] = emit_splat(e, operands.at[i], lanes);

  MlirValue special = emit_special(e, op, operands);
  if (IR_EXISTS(special)) {
    ir_values_t results = {0};
    VEC_PUSH(e->b->arena, &results, special);
    return results;
  }
  if (ir_has(op, TRAIT_DIVISION))
    operands.at[1] = harmless_divisor(e, op, operands.at[0], operands.at[1]);
  return same_op_on(e, op, operands);
}
