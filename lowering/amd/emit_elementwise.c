// Ops that work register by register.
#include "lowering/amd/thread.h"
#include "lowering/common/narrow_floats.h"

static MlirValue scalar_constant(amd_thread_t *t, MlirAttribute constant, MlirType type) {
  MlirType kept = amd_register_type(t, type);
  if (IR_SAME(kept, ir_element(type))) return ir_constant(t->b, kept, constant);
  return ir_int(t->b, kept, narrow_constant_bits(constant));
}

// Elements that differ are told apart by the thread's id, one bit at a time.
static MlirValue pick_element(amd_thread_t *t, MlirAttribute elements, const amd_layout_t *layout,
                              amd_point_t point, int bit) {
  if (bit < 0) {
    uint64_t index[IR_MAX_RANK];
    for (int axis = 0; axis < layout->shape.rank; ++axis)
      index[axis] = (uint64_t)min64(point.at[axis], layout->shape.size[axis] - 1);
    MlirAttribute element = mlirElementsAttrGetValue(elements, layout->shape.rank, index);
    return scalar_constant(t, element, mlirAttributeGetType(element));
  }
  MlirValue clear = pick_element(t, elements, layout, point, bit - 1);
  if (layout->of[bit].axis < 0) return clear;
  point.at[layout->of[bit].axis] |= INT64_C(1) << layout->of[bit].bit;
  MlirValue set = pick_element(t, elements, layout, point, bit - 1);
  return ir_select(t->b, ir_cmpi_int(t->b, IR_EQ, amd_id_bits(t, 1 << bit), 0), clear, set);
}

void amd_emit_constant(amd_thread_t *t, MlirOperation op) {
  MlirValue result = ir_result(op, 0);
  amd_layout_t layout = amd_layout_of(result);
  ir_values_t registers = amd_define(t, result);
  MlirAttribute fill = ir_constant_of(result);
  for (int i = 0; i < registers.count; ++i) {
    if (IR_EXISTS(fill))
      registers.at[i] = i ? registers.at[0] : scalar_constant(t, fill, ir_type(result));
    else
      registers.at[i] = pick_element(t, ir_attr(op, "value"), &layout,
                                     amd_register_point(&layout, i), layout.thread_bits - 1);
  }
}

static bool is_kept_as_bits(MlirType type) { return ir_is_float(type) && ir_bits(type) == 8; }

// The float conversions that LLVM lacks. Null for the others.
static MlirValue convert_by_bits(amd_thread_t *t, MlirOperation op, MlirValue x) {
  ir_builder_t *b = t->b;
  MlirType from = ir_element(ir_type(ir_operand(op, 0)));
  MlirType to = ir_element(ir_type(ir_result(op, 0)));
  bool toward_zero = narrow_rounds_toward_zero(op);
  if (is_kept_as_bits(from))
    return ir_cast(b, ir_bits(to) < 32 ? "arith.truncf" : "arith.extf", narrow_decode(b, x, from),
                   to);
  if (!is_kept_as_bits(to) && !toward_zero) return IR_NO_VALUE;
  if (!narrow_is(to)) return narrow_f64_toward_zero(b, x);
  if (narrow_is(from)) x = ir_cast(b, "arith.extf", x, ir_f32_type(b));
  return amd_bitcast(t, narrow_encode(b, x, to, toward_zero), amd_register_type(t, to));
}

// Null if `op` needs no more than to be repeated on scalars.
static MlirValue emit_special(amd_thread_t *t, MlirOperation op, ir_values_t x) {
  MlirType type = ir_element(ir_type(ir_result(op, 0)));
  if (IR_IS_ANY(op, "td.splat", "td.ptr_cast")) return x.at[0];
  if (IR_IS_ANY(op, "arith.extf", "arith.truncf")) return convert_by_bits(t, op, x.at[0]);
  if (ir_is(op, "td.add_ptr")) {
    MlirValue offset = ir_resize_signed(t->b, x.at[1], 64);
    return ir_add(t->b, x.at[0], ir_mul_int(t->b, offset, amd_element_bytes(ir_pointee(type))));
  }
  return IR_NO_VALUE;
}

static ir_attrs_t scalar_attrs(amd_thread_t *t, MlirOperation op) {
  ir_attrs_t attrs = {0};
  arena_t *arena = t->pass->arena;
  VEC_PUSH(arena, &attrs, (ir_named_attr_t){"predicate", ir_attr(op, "predicate")});
  VEC_PUSH(arena, &attrs, (ir_named_attr_t){"name", ir_attr(op, "name")});
  if (t->config.contract && IR_IS_ANY(op, "arith.addf", "arith.subf", "arith.mulf"))
    VEC_PUSH(arena, &attrs,
             (ir_named_attr_t){"fastmath", ir_parse_attr(t->b, "#arith.fastmath<contract>")});
  return attrs;
}

// A scalar operand, such as the condition of a select, serves every register.
static ir_values_t operands_at(amd_thread_t *t, MlirOperation op, int index) {
  ir_values_t operands = ir_operands(t->pass->arena, op);
  for (int i = 0; i < operands.count; ++i) {
    ir_values_t registers = amd_get(t, operands.at[i]);
    operands.at[i] = registers.at[registers.count == 1 ? 0 : index];
  }
  return operands;
}

void amd_emit_elementwise(amd_thread_t *t, MlirOperation op) {
  ir_attrs_t attrs = scalar_attrs(t, op);
  ir_types_t types = {0};
  for (int i = 0; i < ir_result_count(op); ++i) {
    amd_define(t, ir_result(op, i));
    VEC_PUSH(t->pass->arena, &types, amd_register_type(t, ir_type(ir_result(op, i))));
  }
  ir_values_t first = amd_get(t, ir_result(op, 0));
  for (int index = 0; index < first.count; ++index) {
    ir_values_t operands = operands_at(t, op, index);
    first.at[index] = emit_special(t, op, operands);
    if (IR_EXISTS(first.at[index])) continue;
    MlirOperation scalar = IR_CREATE(t->b, ir_name(op), operands, types, attrs);
    for (int i = 0; i < types.count; ++i)
      amd_get(t, ir_result(op, i)).at[index] = ir_result(scalar, i);
  }
}
