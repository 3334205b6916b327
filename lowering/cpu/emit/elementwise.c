// What a CPU adds to the shared elementwise emitter: f16 conversions, math functions, and divisions
// that cannot trap.
#include "lowering/numerics/elementwise.h"

#include "lowering/cpu/emit/emitter.h"

// LLVM would narrow the arithmetic next to a conversion to f16, and then call a library for it.
static MlirValue fenced(emitter_t *e, MlirValue x) {
  return llvm_intrinsic(e->b, "llvm.arithmetic.fence", IR_VALUES(x), ir_type(x));
}

static MlirValue convert_f16(void *emitter, MlirValue x, MlirType from, MlirType to) {
  emitter_t *e = emitter;
  if (!e->machine.has_f16_conversions) return IR_NO_VALUE;
  if (mlirTypeIsAF16(from)) return fenced(e, ir_cast(e->b, OP_EXTF, ir_bitcast(e->b, x, from), to));
  return mlirTypeIsAF16(to) ? ir_cast(e->b, OP_TRUNCF, fenced(e, x), to) : IR_NO_VALUE;
}

static elementwise_t shared_emitter(emitter_t *e) {
  return (elementwise_t){e->b, .narrowest_float = 32, convert_f16, e};
}

MlirValue emit_float_conversion(emitter_t *e, MlirValue x, MlirType from, MlirType to,
                                bool toward_zero) {
  elementwise_t shared = shared_emitter(e);
  return elementwise_convert(&shared, x, from, to, toward_zero);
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

ir_values_t emit_elementwise(emitter_t *e, MlirOperation op, ir_values_t operands) {
  int lanes = 1;
  for (int i = 0; i < operands.count; ++i)
    lanes = (int)max64(lanes, ir_element_count(ir_type(operands.at[i])));
  for (int i = 0; i < operands.count; ++i) operands.at[i] = emit_splat(e, operands.at[i], lanes);

  MlirValue function = emit_math(e, op, operands);
  if (IR_EXISTS(function)) {
    ir_values_t results = {0};
    VEC_PUSH(e->b->arena, &results, function);
    return results;
  }
  if (ir_has(op, TRAIT_DIVISION))
    operands.at[1] = harmless_divisor(e, op, operands.at[0], operands.at[1]);
  elementwise_t shared = shared_emitter(e);
  return elementwise_emit(&shared, op, operands);
}
