// Atomic updates of one element. All are sequentially consistent, which satisfies any ordering
// that a kernel asks for and costs no more on x86.
#include <string.h>

#include "lowering/cpu/emit/emitter.h"
#include "lowering/numerics/narrow_floats.h"

static const llvm_sync_t SEQUENTIAL = {ORDER_SEQUENTIAL};

MlirValue emit_compare_and_swap(emitter_t *e, MlirValue pointer, MlirValue expected,
                                MlirValue value) {
  return llvm_compare_and_swap(e->b, SEQUENTIAL, pointer, expected, value);
}

static MlirValue combine_floats(emitter_t *e, const char *kind, MlirType type, MlirValue x,
                                MlirValue y) {
  op_t op = strcmp(kind, "max") == 0 ? OP_MAXNUMF : OP_MINNUMF;
  if (strcmp(kind, "add") == 0) op = OP_ADDF;
  MlirType wide = narrow_is(type) ? ir_f32_type(e->b) : type;
  x = emit_float_conversion(e, x, type, wide, false);
  y = emit_float_conversion(e, y, type, wide, false);
  return emit_float_conversion(e, ir_binary(e->b, op, x, y), wide, type, false);
}

// Tries until nobody else has changed the element in between.
static MlirValue update_float(emitter_t *e, const char *kind, MlirType type, MlirValue pointer,
                              MlirValue value) {
  ir_builder_t *b = e->b;
  ir_types_t types = IR_TYPES(ir_type(value));
  MlirValue first = llvm_load(b, pointer, ir_type(value));
  MlirOperation loop = IR_CREATE(b, OP_SCF_WHILE, IR_VALUES(first), types, .regions = 2);

  *b = ir_builder_at_end(b->arena, ir_add_block(b, loop, 0, types), b->location);
  MlirValue guess = ir_argument(b->block, 0);
  MlirValue found =
      emit_compare_and_swap(e, pointer, guess, combine_floats(e, kind, type, guess, value));
  MlirValue lost = ir_cmpi(b, IR_NE, ir_as_int(b, found), ir_as_int(b, guess));
  IR_CREATE(b, OP_SCF_CONDITION, IR_VALUES(lost, found));

  *b = ir_builder_at_end(b->arena, ir_add_block(b, loop, 1, types), b->location);
  IR_CREATE(b, OP_SCF_YIELD, IR_VALUES(ir_argument(b->block, 0)));
  *b = ir_builder_after(b->arena, loop);
  return ir_result(loop, 0);
}

MlirValue emit_atomic_update(emitter_t *e, const char *kind, MlirType type, MlirValue pointer,
                             MlirValue value) {
  if (ir_is_float(type) && strcmp(kind, "xchg") != 0)
    return update_float(e, kind, type, pointer, value);

  ir_builder_t *b = e->b;
  MlirValue bits = ir_as_int(b, value);
  MlirValue byte_sized = ir_resize_unsigned(b, bits, ir_element_bytes(type) * 8);
  MlirValue old = llvm_atomic(b, kind, SEQUENTIAL, pointer, byte_sized);
  return ir_bitcast(b, ir_resize_unsigned(b, old, ir_bits(type)), ir_type(value));
}
