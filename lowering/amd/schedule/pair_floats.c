// td-amd-pair-floats: a packed instruction does two f32 or f16 operations in the time of one. A
// thread's program repeats each op for register after register, so neighbours make the pairs.
//
//   %z0 = arith.addf %x0, %y0 : f32
//   %z1 = arith.addf %x1, %y1 : f32    =>    %z = arith.addf %x, %y : vector<2xf32>
//
// Needs:    a thread's program, before td-amd-expand-math.
// Promises: the same results. Loops that keep the matrix unit busy are left alone: plain
//           instructions can run while it works, and packed ones cannot.
#include "lowering/amd/passes.h"
#include "lowering/amd/thread_program.h"

static bool is_widened_half(MlirValue value) {
  MlirOperation cast = ir_producer_if(value, OP_EXTF);
  return IR_EXISTS(cast) && mlirTypeIsAF16(ir_type(ir_operand(cast, 0)));
}

// Whether `op` is part of an FMA that is better left single: one that widens f16 factors for
// nothing, or a sum whose product was not paired.
static bool is_in_single_fma(ir_builder_t *b, MlirOperation op) {
  if (!ir_is(op, OP_FMA) && !ir_allows_contraction(b, op)) return false;
  for (int i = 0; i < min64(2, ir_operand_count(op)); ++i) {
    MlirOperation product = ir_producer_if(ir_operand(op, i), OP_MULF);
    if (IR_IS_ANY(op, OP_MULF, OP_FMA) ? is_widened_half(ir_operand(op, i))
                                       : IR_EXISTS(product) && ir_allows_contraction(b, product))
      return true;
  }
  return false;
}

static bool has_packed_form(MlirOperation op) {
  MlirType type = ir_result_count(op) == 1 ? ir_type(ir_result(op, 0)) : IR_NO_TYPE;
  if (!IR_EXISTS(type) || (!mlirTypeIsAF32(type) && !mlirTypeIsAF16(type))) return false;
  if (IR_IS_ANY(op, OP_ADDF, OP_SUBF, OP_MULF, OP_FMA, OP_NEGF)) return true;
  if (ir_is(op, OP_DIVF) && IR_EXISTS(ir_constant_of(ir_operand(op, 1)))) return false;
  // Most of the instructions that these become have one.
  return mlirTypeIsAF32(type) && IR_IS_ANY(op, OP_DIVF, OP_EXP, OP_LOG, OP_TANH, OP_ERF, OP_EXPM1,
                                           OP_LOG1P, OP_SIN, OP_COS);
}

static bool repeats(MlirOperation op, MlirOperation next) {
  for (int i = 0; i < ir_operand_count(next); ++i) {
    if (IR_SAME(ir_operand(next, i), ir_result(op, 0))) return false;
    // To be the low half of one pair and the high half of another would take a move.
    for (int j = 0; j < ir_operand_count(op); ++j)
      if (i != j && IR_SAME(ir_operand(next, i), ir_operand(op, j))) return false;
  }
  return ir_kind(op) == ir_kind(next) &&
         IR_SAME(ir_type(ir_result(op, 0)), ir_type(ir_result(next, 0))) &&
         IR_SAME(ir_attr(op, "fastmath"), ir_attr(next, "fastmath")) &&
         IR_SAME(mlirOperationGetLocation(op), mlirOperationGetLocation(next));
}

static MlirValue pair_of(ir_builder_t *b, MlirValue low, MlirValue high) {
  MlirOperation halves = ir_producer_if(low, OP_VECTOR_TO_ELEMENTS);
  if (ir_result_count(halves) == 2 && IR_SAME(low, ir_result(halves, 0)) &&
      IR_SAME(high, ir_result(halves, 1)))
    return ir_operand(halves, 0);
  return IR_CREATE_VALUE(b, OP_VECTOR_FROM_ELEMENTS, IR_VALUES(low, high),
                         IR_TYPES(ir_vector_type(2, ir_type(low))));
}

static void pair(arena_t *arena, MlirOperation low, MlirOperation high) {
  ir_builder_t b = ir_builder_before(arena, high);
  if (is_in_single_fma(&b, low) || is_in_single_fma(&b, high)) return;
  ir_values_t operands = ir_operands(arena, low);
  for (int i = 0; i < operands.count; ++i)
    operands.at[i] = pair_of(&b, operands.at[i], ir_operand(high, i));
  MlirType type = ir_type(ir_result(low, 0));
  MlirValue both = ir_result(ir_repeat(&b, low, operands, IR_TYPES(ir_vector_type(2, type))), 0);
  MlirOperation halves =
      IR_CREATE(&b, OP_VECTOR_TO_ELEMENTS, IR_VALUES(both), IR_TYPES(type, type));
  ir_replace_with(low, ir_result(halves, 0));
  ir_replace_with(high, ir_result(halves, 1));
}

// A loop whose float arithmetic takes over twice as long as its MFMAs, as in decoding, has enough
// plain instructions left to run beside them. The cycles are rough.
static bool needs_plain_instructions(arena_t *arena, MlirOperation op) {
  enum { PLAIN = 4, FUNCTION = 16, EXP = 40, SMALL_MFMA = 16, LARGE_MFMA = 32 };
  if (!amd_is_loop_with_mfma(arena, op)) return false;
  int64_t matrix = 0;
  int64_t vector = 0;
  VEC_FOR_EACH(inner, ir_collect(arena, op, OP_ANY)) {
    if (amd_is_mfma(inner))
      matrix += ir_element_count(ir_type(ir_result(inner, 0))) > 4 ? LARGE_MFMA : SMALL_MFMA;
    else if (IR_IS_ANY(inner, OP_EXP, OP_TANH))
      vector += EXP;
    else if (ir_has(inner, TRAIT_ELEMENTWISE) && ir_is_float(ir_type(ir_result(inner, 0))))
      vector += ir_is(inner, OP_EXP2) ? FUNCTION : PLAIN;
  }
  return vector <= 2 * matrix;
}

static void pair_in(arena_t *arena, MlirOperation parent) {
  if (needs_plain_instructions(arena, parent)) return;
  for (int region = 0; region < ir_region_count(parent); ++region) {
    ir_ops_t ops = {0};
    VEC_FOR_EACH(op, ir_block_ops(arena, ir_body(parent, region)))
      if (!ir_is(op, OP_CONSTANT)) VEC_PUSH(arena, &ops, op);
    // From the front, so that a sum finds its product paired.
    for (int i = 0; i < ops.count; ++i) {
      pair_in(arena, ops.at[i]);
      if (i + 1 == ops.count || !has_packed_form(ops.at[i]) || !has_packed_form(ops.at[i + 1]) ||
          !repeats(ops.at[i], ops.at[i + 1]))
        continue;
      pair(arena, ops.at[i], ops.at[i + 1]);
      ++i;
    }
  }
}

static bool pair_floats(pass_t *pass, MlirOperation module) {
  pair_in(pass->arena, module);
  return true;
}

const pass_info_t pass_amd_pair_floats = {
    "td-amd-pair-floats", "Do float arithmetic on two registers at once", .on_module = pair_floats};
