// What a CPU adds to the shared elementwise emitter: f16 conversions and math functions.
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

ir_values_t emit_elementwise(emitter_t *e, MlirOperation op, ir_values_t operands) {
  int lanes = 1;
  for (int i = 0; i < operands.count; ++i)
    lanes = (int)max64(lanes, ir_element_count(ir_type(operands.at[i])));
  for (int i = 0; i < operands.count; ++i) operands.at[i] = emit_splat(e, operands.at[i], lanes);

  MlirValue function = (ir_has(op, TRAIT_DIVISION) ? emit_division : emit_math)(e, op, operands);
  if (IR_EXISTS(function)) {
    ir_values_t results = {0};
    VEC_PUSH(e->b->arena, &results, function);
    return results;
  }
  elementwise_t shared = shared_emitter(e);
  return elementwise_emit(&shared, op, operands);
}
