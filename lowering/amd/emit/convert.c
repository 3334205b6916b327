// Conversions of narrow floats that this chip does better than the shared integer code, and bf16
// arithmetic, which is mostly conversions. Some work on one register, and some on several at once.
#include <math.h>

#include "lowering/amd/emit/thread.h"
#include "lowering/numerics/narrow_floats.h"

static const int IN_ORDER[] = {0, 1, 2, 3};

// With fewer registers than this, a branch costs more than the choice that it saves in each.
enum { REGISTERS_PER_NAN_TEST = 8 };

// An FMA with an f16 result can write either half of a register. A plain conversion cannot, so each
// pair would take a third instruction to pack. So this computes x * 1 - 0, or y * z - 0 if x is a
// product that may be contracted. LLVM would find the latter by itself, but it adds +0, which loses
// the sign of a zero.
static MlirValue round_to_f16(amd_thread_t *t, MlirValue x, MlirType half) {
  MlirOperation product = ir_producer_if(x, OP_MULF);
  MlirValue fused =
      IR_EXISTS(product) && ir_allows_contraction(t->b, product)
          ? ir_fma(t->b, ir_operand(product, 0), ir_operand(product, 1), t->minus_zero)
          : ir_fma(t->b, x, t->one, t->minus_zero);
  return ir_cast(t->b, OP_TRUNCF, fused, half);
}

// Rounds by adding to the bits, which would carry some NaNs into numbers. Leaves the result in the
// high half until last, so that the instruction which packs a pair also does the shifts.
static MlirValue round_to_bf16(amd_thread_t *t, MlirValue x, bool may_be_nan) {
  ir_builder_t *b = t->b;
  if (may_be_nan) x = ir_select(b, ir_cmpf(b, IR_F_UNO, x, x), ir_float(b, ir_type(x), NAN), x);
  MlirValue bits = ir_as_int(b, x);
  MlirValue is_odd = ir_binary_int(b, OP_ANDI, ir_binary_int(b, OP_SHRUI, bits, 16), 1);
  MlirValue rounded = ir_as_f32(b, ir_add_int(b, ir_add(b, bits, is_odd), 0x7fff));
  MlirValue halves[2];
  amd_unpack(t, amd_bitcast(t, rounded, ir_vector_type(2, mlirBF16TypeGet(b->context))),
             (ir_values_t){halves, 2}, IN_ORDER);
  return halves[1];
}

MlirValue amd_convert_16_bits(void *thread, MlirValue x, MlirType from, MlirType to) {
  amd_thread_t *t = thread;
  if (narrow_is(from)) return ir_cast(t->b, OP_EXTF, x, to);
  return mlirTypeIsAF16(to) ? round_to_f16(t, x, to) : round_to_bf16(t, x, true);
}

// A NaN that arithmetic on bf16 gives has no bits in its low half, so rounding cannot carry it into
// a number. LLVM would test for one. Each step is done for all registers, so that it can be paired.
bool amd_emit_bf16_arithmetic(amd_thread_t *t, MlirOperation op) {
  if (!IR_IS_ANY(op, OP_ADDF, OP_SUBF, OP_MULF) ||
      !mlirTypeIsABF16(ir_element(ir_type(ir_result(op, 0)))))
    return false;
  ir_values_t wide[2] = {0};
  for (int side = 0; side < 2; ++side)
    VEC_FOR_EACH(x, amd_get(t, ir_operand(op, side)))
      VEC_PUSH(t->pass->arena, &wide[side], ir_cast(t->b, OP_EXTF, x, ir_f32_type(t->b)));
  ir_values_t results = amd_define(t, ir_result(op, 0));
  for (int i = 0; i < results.count; ++i)
    results.at[i] = ir_binary(t->b, ir_kind(op), wide[0].at[i], wide[1].at[i]);
  for (int i = 0; i < results.count; ++i) results.at[i] = round_to_bf16(t, results.at[i], false);
  return true;
}

// Narrow elements lie side by side in a 32-bit word. The last word is filled up with zeros.
static ir_values_t to_words(amd_thread_t *t, ir_values_t elements) {
  MlirType type = ir_type(elements.at[0]);
  int per_word = 32 / ir_bits(type);
  ir_values_t words = {0};
  for (int first = 0; first < elements.count; first += per_word) {
    MlirValue group[COUNT_OF(IN_ORDER)];
    for (int i = 0; i < per_word; ++i)
      group[i] = first + i < elements.count ? elements.at[first + i] : ir_zero(t->b, type);
    MlirValue vector = amd_pack(t, (ir_values_t){group, per_word}, IN_ORDER, per_word);
    VEC_PUSH(t->pass->arena, &words, amd_bitcast(t, vector, ir_int_type(t->b, 32)));
  }
  return words;
}

static void push_elements(amd_thread_t *t, MlirValue vector, ir_values_t *elements) {
  MlirValue group[COUNT_OF(IN_ORDER)];
  int count = (int)ir_size(ir_type(vector), 0);
  amd_unpack(t, vector, (ir_values_t){group, count}, IN_ORDER);
  for (int i = 0; i < count; ++i) VEC_PUSH(t->pass->arena, elements, group[i]);
}

static ir_values_t from_words(amd_thread_t *t, ir_values_t words, MlirType type) {
  ir_values_t elements = {0};
  MlirType vector = ir_vector_type(32 / ir_bits(type), type);
  VEC_FOR_EACH(word, words) push_elements(t, amd_bitcast(t, word, vector), &elements);
  return elements;
}

static ir_values_t bf16_words(amd_thread_t *t, ir_values_t wide, bool may_be_nan) {
  ir_values_t halves = {0};
  VEC_FOR_EACH(x, wide) VEC_PUSH(t->pass->arena, &halves, round_to_bf16(t, x, may_be_nan));
  return to_words(t, halves);
}

// Keeping a NaN takes two instructions for each register, but one comparison can look for it in
// two. So the wave looks first, and keeps NaNs only if it has any.
static ir_values_t all_to_bf16(amd_thread_t *t, ir_values_t wide, MlirType bf16) {
  ir_builder_t *b = t->b;
  MlirValue has_nan = ir_bool(b, false);
  for (int i = 0; i < wide.count; i += 2) {
    MlirValue other = wide.at[min64(i + 1, wide.count - 1)];
    has_nan = ir_or(b, has_nan, ir_cmpf(b, IR_F_UNO, wide.at[i], other));
  }
  MlirOperation branch = ir_if_begin(b, amd_in_any_lane(t, has_nan));
  ir_else(b, &branch, bf16_words(t, wide, true));
  return from_words(t, ir_if_end(b, branch, bf16_words(t, wide, false)), bf16);
}

static ir_values_t all_from_fp8(amd_thread_t *t, ir_values_t bytes, const amd_fp8_t *format) {
  MlirType two_floats = ir_vector_type(2, ir_f32_type(t->b));
  ir_values_t wide = {0};
  VEC_FOR_EACH(word, to_words(t, bytes)) {
    for (int half = 0; half < 2; ++half) {
      ir_values_t operands = IR_VALUES(word, ir_bool(t->b, half));
      push_elements(t, llvm_intrinsic(t->b, format->widen_pair, operands, two_floats), &wide);
    }
  }
  return wide;
}

// The conversion itself does not saturate. The median does, but it would turn a NaN or an infinity
// into a number, so x * 0 is added, which is NaN for just those.
static MlirValue saturate(ir_builder_t *b, MlirValue x, double largest) {
  MlirType f32 = ir_type(x);
  ir_values_t operands = IR_VALUES(x, ir_float(b, f32, -largest), ir_float(b, f32, largest));
  return ir_fma(b, x, ir_zero(b, f32), llvm_intrinsic(b, "llvm.amdgcn.fmed3", operands, f32));
}

static ir_values_t all_to_fp8(amd_thread_t *t, ir_values_t wide, const amd_fp8_t *format) {
  ir_builder_t *b = t->b;
  ir_values_t words = {0};
  for (int i = 0; i < wide.count; i += 2) {
    MlirValue low = saturate(b, wide.at[i], format->largest);
    MlirValue high = i + 1 < wide.count ? saturate(b, wide.at[i + 1], format->largest) : low;
    // The instruction writes half of a word. Any register that is done with can be that word.
    bool is_upper = i % 4 != 0;
    if (!is_upper) VEC_PUSH(t->pass->arena, &words, ir_as_int(b, low));
    MlirValue *word = &words.at[words.count - 1];
    *word = llvm_intrinsic(b, format->narrow_pair,
                           IR_VALUES(low, high, *word, ir_bool(b, is_upper)), ir_type(*word));
  }
  return from_words(t, words, ir_int_type(b, 8));
}

static ir_values_t convert_each(const elementwise_t *e, ir_values_t registers, MlirType from,
                                MlirType to, bool toward_zero) {
  ir_values_t results = {0};
  VEC_FOR_EACH(x, registers) {
    VEC_PUSH(e->b->arena, &results, elementwise_convert(e, x, from, to, toward_zero));
  }
  return results;
}

void amd_emit_conversion(amd_thread_t *t, const elementwise_t *e, MlirOperation op) {
  MlirType f32 = ir_f32_type(t->b);
  MlirType from = ir_element(ir_type(ir_operand(op, 0)));
  MlirType to = ir_element(ir_type(ir_result(op, 0)));
  ir_values_t x = amd_get(t, ir_operand(op, 0));
  int count = x.count;
  const amd_fp8_t *source = amd_find_fp8(t->config.chip, t->pass->arena, from);
  const amd_fp8_t *result = amd_find_fp8(t->config.chip, t->pass->arena, to);
  bool toward_zero = narrow_rounds_toward_zero(op);
  // The instructions take f32. Narrowing an f64 to that first would round twice.
  bool rounds_f32 = ir_is(op, OP_TRUNCF) && !toward_zero && ir_bits(from) <= 32;
  if (source)
    x = convert_each(e, all_from_fp8(t, x, source), f32, to, false);
  else if (rounds_f32 && result)
    x = all_to_fp8(t, convert_each(e, x, from, f32, false), result);
  else if (rounds_f32 && mlirTypeIsABF16(to) && count >= REGISTERS_PER_NAN_TEST)
    x = all_to_bf16(t, x, to);
  else
    x = convert_each(e, x, from, to, toward_zero);
  amd_put(t, ir_result(op, 0), (ir_values_t){x.at, count});
}
