#include "lowering/amd/thread_program.h"

#include <string.h>

#include "lowering/analysis/flow.h"

bool amd_is_mfma(MlirOperation op) {
  return ir_is(op, OP_LLVM_CALL_INTRINSIC) && strstr(ir_string_attr(op, "intrin"), ".mfma.");
}

bool amd_is_loop_with_mfma(arena_t *arena, MlirOperation op) {
  return flow_is_loop(op) && flow_contains(arena, op, amd_is_mfma);
}

MlirValue amd_empty_assembly(ir_builder_t *b, const char *constraints, ir_values_t operands,
                             MlirType result) {
  ir_types_t results = {&result, IR_EXISTS(result)};
  return IR_CREATE_VALUE(
      b, OP_LLVM_INLINE_ASM, operands, results,
      IR_ATTRS({"asm_string", ir_text_attr(b, "")}, {"constraints", ir_text_attr(b, constraints)},
               {"has_side_effects", mlirUnitAttrGet(b->context)}));
}
