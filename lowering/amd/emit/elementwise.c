// Constants, and what this chip adds to the shared elementwise emitter.
#include "lowering/amd/emit/thread.h"
#include "lowering/numerics/narrow_floats.h"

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

// A thread's indices differ by constants. Adding those last shares the rest of the sum among the
// registers, and leaves nothing for each that LLVM would hoist out of a loop.
static MlirValue add_constants_last(ir_builder_t *b, MlirValue x, MlirValue y) {
  MlirValue terms[2] = {x, y};
  MlirValue constant = ir_zero(b, ir_type(x));
  for (int i = 0; i < 2; ++i) {
    MlirOperation sum = ir_producer_if(terms[i], OP_ADDI);
    if (!IR_EXISTS(sum) || !IR_EXISTS(ir_constant_of(ir_operand(sum, 1)))) continue;
    terms[i] = ir_operand(sum, 0);
    constant = ir_add(b, constant, ir_operand(sum, 1));
  }
  return ir_add(b, ir_add(b, terms[0], terms[1]), constant);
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

static void emit_each(amd_thread_t *t, MlirOperation op) {
  const elementwise_t shared = {t->b, .narrowest_float = 16, amd_convert_16_bits, t};
  if (IR_IS_ANY(op, OP_EXTF, OP_TRUNCF)) {
    amd_emit_conversion(t, &shared, op);
    return;
  }
  if (amd_emit_division(t, op) || amd_emit_bf16_arithmetic(t, op)) return;
  for (int i = 0; i < ir_result_count(op); ++i) amd_define(t, ir_result(op, i));
  bool adds_indices = ir_is(op, OP_ADDI) && ir_bits(ir_type(ir_result(op, 0))) >= 32;
  for (int index = 0; index < amd_get(t, ir_result(op, 0)).count; ++index) {
    ir_values_t x = operands_at(t, op, index);
    ir_values_t results = adds_indices ? IR_VALUES(add_constants_last(t->b, x.at[0], x.at[1]))
                                       : elementwise_emit(&shared, op, x);
    for (int i = 0; i < results.count; ++i) amd_get(t, ir_result(op, i)).at[index] = results.at[i];
  }
}

// One instruction can multiply two f32, but it cannot run in the shadow of an MFMA as others do. So
// it is used only here, in a block that has no MFMA of its own.
static ir_values_t multiply_in_pairs(amd_thread_t *t, ir_values_t x, ir_values_t y) {
  ir_values_t products = {ARENA_NEW(t->pass->arena, MlirValue, x.count), x.count};
  for (int i = 0; i < x.count; i += 2) {
    const int pair[2] = {i, i + 1};
    int count = (int)min64(2, x.count - i);
    MlirValue both = ir_mul(t->b, amd_pack(t, x, pair, count), amd_pack(t, y, pair, count));
    amd_unpack(t, both, products, pair);
  }
  return products;
}

static void multiply_unless_by_ones(amd_thread_t *t, MlirOperation op) {
  ir_builder_t *b = t->b;
  ir_values_t factors = amd_get(t, ir_operand(op, 1));
  MlirValue one = ir_float(b, ir_type(factors.at[0]), 1);
  MlirValue matters = ir_bool(b, false);
  VEC_FOR_EACH(factor, factors) matters = ir_or(b, matters, ir_cmpf(b, IR_F_UNE, factor, one));
  MlirOperation branch = ir_if_begin(b, amd_in_any_lane(t, matters));
  ir_values_t sums = amd_get(t, ir_operand(op, 0));
  ir_else(b, &branch, multiply_in_pairs(t, sums, factors));
  amd_put(t, ir_result(op, 0), ir_if_end(b, branch, sums));
}

void amd_emit_elementwise(amd_thread_t *t, MlirOperation op) {
  if (ir_is(op, OP_TILE_RUNS))
    amd_put(t, ir_result(op, 0), amd_get(t, ir_operand(op, RUNS_POINTERS)));
  else
    (ir_has_attr(op, AMD_OFTEN_ONE) ? multiply_unless_by_ones : emit_each)(t, op);
}
