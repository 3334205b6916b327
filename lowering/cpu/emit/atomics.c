// Atomic updates. All are sequentially consistent, which satisfies any ordering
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

static MlirValue reinterpreted(ir_builder_t *b, MlirValue x, MlirType type) {
  if (IR_SAME(ir_type(x), type)) return x;
  return IR_CREATE_VALUE(b, OP_LLVM_BITCAST, IR_VALUES(x), IR_TYPES(type));
}

// Tries until nobody else has changed the element, or the vector, in between.
static MlirValue update_float(emitter_t *e, const char *kind, MlirType type, MlirValue pointer,
                              MlirValue value) {
  ir_builder_t *b = e->b;
  ir_types_t bits = IR_TYPES(ir_int_type(b, (int)(8 * ir_bytes(ir_type(value)))));
  MlirValue first = llvm_load(b, pointer, bits.at[0]);
  MlirOperation loop = IR_CREATE(b, OP_SCF_WHILE, IR_VALUES(first), bits, .regions = 2);

  *b = ir_builder_at_end(b->arena, ir_add_block(b, loop, 0, bits), b->location);
  MlirValue guess = ir_argument(b->block, 0);
  MlirValue updated = combine_floats(e, kind, type, reinterpreted(b, guess, ir_type(value)), value);
  MlirValue found = emit_compare_and_swap(e, pointer, guess, reinterpreted(b, updated, bits.at[0]));
  IR_CREATE(b, OP_SCF_CONDITION, IR_VALUES(ir_cmpi(b, IR_NE, found, guess), found));

  *b = ir_builder_at_end(b->arena, ir_add_block(b, loop, 1, bits), b->location);
  IR_CREATE(b, OP_SCF_YIELD, IR_VALUES(ir_argument(b->block, 0)));
  *b = ir_builder_after(b->arena, loop);
  return reinterpreted(b, ir_result(loop, 0), ir_type(value));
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

// Returns the index after what it has updated.
static MlirValue update_at(emitter_t *e, const run_t *run, point_t point, int lanes,
                           MlirValue address) {
  point.lanes = lanes;
  emit_atomic_update(e, run->combine, run->element, address, emit_value(e, run->value, &point));
  return ir_add_int(e->b, point.at[point.lane_axis].dynamic, lanes);
}

// Floats need a compare-and-swap anyway, so each takes as many as the CPU's widest one holds. That
// needs an aligned address.
void emit_atomic_run(emitter_t *e, const run_t *run, point_t point) {
  ir_builder_t *b = e->b;
  int bytes = ir_element_bytes(run->element);
  int lanes = (int)min64(point.lanes, e->machine.atomic_bytes / bytes);
  stepping_t stepping = stepping_begin(e, run->from, run->to);
  MlirValue index = stepping.index;
  point.at[point.lane_axis] = (index_t){index};
  MlirValue address =
      llvm_advance(b, run->origin, ir_mul(b, index, ir_mul_int(b, run->stride, bytes)));
  if (lanes == 1 || !ir_is_float(run->element) || strcmp(run->combine, "xchg") == 0) {
    stepping_end(e, &stepping, update_at(e, run, point, 1, address));
    return;
  }
  MlirValue number = llvm_address_of(b, address);
  MlirValue fits = ir_cmpi_int(b, IR_EQ, ir_binary_int(b, OP_ANDI, number, (lanes * bytes) - 1), 0);
  fits = ir_and(b, fits, ir_cmpi(b, IR_SLE, ir_add_int(b, index, lanes), run->to));
  MlirOperation branch = ir_if_begin(b, ir_and(b, fits, ir_cmpi_int(b, IR_EQ, run->stride, 1)));
  ir_else(b, &branch, IR_VALUES(update_at(e, run, point, lanes, address)));
  stepping_end(e, &stepping,
               ir_if_end(b, branch, IR_VALUES(update_at(e, run, point, 1, address))).at[0]);
}
