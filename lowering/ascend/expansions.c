#include "lowering/ascend/expansions.h"

#include <math.h>

#include "lowering/analysis/flow.h"
#include "lowering/numerics/formulas.h"
#include "lowering/numerics/narrow_floats.h"

// A carried value is never NaN if it starts as a number and each trip keeps it one. `assumed` holds
// the carried values whose proof is under way or done.
static bool is_never_nan(arena_t *arena, MlirValue x, map_t *assumed) {
  double number = 0;
  if (ir_match_float(x, &number)) return !isnan(number);
  MlirOperation op = ir_producer(x);
  if (IR_IS_ANY(op, OP_MAXNUMF, OP_MINNUMF))
    return is_never_nan(arena, ir_operand(op, 0), assumed) ||
           is_never_nan(arena, ir_operand(op, 1), assumed);
  ir_values_t sources = flow_sources(arena, x);
  bool *holds = map_get(assumed, flow_variable(x).ptr);
  if (holds) return *holds;
  holds = MAP_RECORD(assumed, flow_variable(x).ptr, bool);
  *holds = sources.count > 0;
  for (int i = 0; i < sources.count; ++i) *holds &= is_never_nan(arena, sources.at[i], assumed);
  return *holds;
}

static bool is_min_or_max_number(MlirOperation op) {
  return IR_IS_ANY(op, OP_MAXNUMF, OP_MINNUMF) && ir_is_tensor(ir_type(ir_result(op, 0)));
}

static MlirValue expand_min_max(ir_builder_t *b, MlirOperation op) {
  bool first_is_safe = is_never_nan(b->arena, ir_operand(op, 0), &(map_t){b->arena});
  // A comparison with NaN is false and picks the fallback, so that must not be the only NaN.
  MlirValue challenger = ir_operand(op, first_is_safe);
  MlirValue fallback = ir_operand(op, !first_is_safe);
  if (!is_never_nan(b->arena, fallback, &(map_t){b->arena}))
    fallback = ir_select(b, ir_cmpf(b, IR_F_OEQ, fallback, fallback), fallback, challenger);
  MlirValue beats = ir_cmpf(b, ir_is(op, OP_MAXNUMF) ? IR_F_OGT : IR_F_OLT, challenger, fallback);
  return ir_select(b, beats, challenger, fallback);
}

void ascend_expand_min_max(arena_t *arena, MlirOperation function) {
  ir_values_t olds = {0};
  ir_values_t news = {0};
  VEC_FOR_EACH(op, ir_collect(arena, function, OP_ANY)) {
    if (!is_min_or_max_number(op)) continue;
    ir_builder_t b = ir_builder_before(arena, op);
    VEC_PUSH(arena, &olds, ir_result(op, 0));
    VEC_PUSH(arena, &news, expand_min_max(&b, op));
  }
  // Replaced only now, since is_never_nan looks for the original ops.
  for (int i = 0; i < olds.count; ++i) ir_replace_with(ir_producer(olds.at[i]), news.at[i]);
}

// Splits a predicate that takes two of the hardware's tests, and folds `true` and `false`.
static MlirValue expand_comparison(ir_builder_t *b, int64_t predicate, MlirValue x, MlirValue y) {
  static const struct {
    ir_float_predicate_t predicate, first, second;
    op_t join;
    bool with_itself;
  } splits[] = {{IR_F_ONE, IR_F_OLT, IR_F_OGT, OP_ORI, false},
                {IR_F_UEQ, IR_F_ULE, IR_F_UGE, OP_ANDI, false},
                {IR_F_ORD, IR_F_OEQ, IR_F_OEQ, OP_ANDI, true},
                {IR_F_UNO, IR_F_UNE, IR_F_UNE, OP_ORI, true}};
  for (int i = 0; i < COUNT_OF(splits); ++i) {
    if (predicate != splits[i].predicate) continue;
    MlirValue first = ir_cmpf(b, splits[i].first, x, splits[i].with_itself ? x : y);
    MlirValue second = ir_cmpf(b, splits[i].second, splits[i].with_itself ? y : x, y);
    return ir_binary(b, splits[i].join, first, second);
  }
  if (predicate >= IR_F_OEQ && predicate <= IR_F_UNE) return IR_NO_VALUE;
  return ir_int(b, ir_with_int_element(ir_type(x), 1), predicate != 0);
}

// Adds up the bits in fields of 2, 4, 8 and so on.
static MlirValue count_ones(ir_builder_t *b, MlirValue x) {
  for (int field = 1; field < ir_bits(ir_type(x)); field *= 2) {
    int64_t every_other = (int64_t)(UINT64_MAX / ((UINT64_C(1) << field) + 1));
    MlirValue upper = ir_binary_int(b, OP_ANDI, ir_binary_int(b, OP_SHRUI, x, field), every_other);
    x = ir_add(b, ir_binary_int(b, OP_ANDI, x, every_other), upper);
  }
  return x;
}

static MlirValue count_bits(ir_builder_t *b, MlirOperation op, MlirValue x) {
  if (ir_is(op, OP_CTPOP)) return count_ones(b, x);
  if (ir_is(op, OP_CTTZ)) {
    MlirValue inverse = ir_not(b, x);
    return count_ones(b, ir_and(b, inverse, ir_add_int(b, x, -1)));
  }
  for (int reach = 1; reach < ir_bits(ir_type(x)); reach *= 2)
    x = ir_or(b, x, ir_binary_int(b, OP_SHRUI, x, reach));
  return count_ones(b, ir_not(b, x));
}

// No instruction converts an 8-bit float. Null for other conversions.
static MlirValue convert_fp8(ir_builder_t *b, MlirOperation op, MlirValue x) {
  MlirType from = ir_element(ir_type(x));
  MlirType to = ir_element(ir_type(ir_result(op, 0)));
  if (narrow_is_fp8(from)) return ir_convert(b, narrow_decode(b, ir_as_int(b, x), from), to);
  if (!narrow_is_fp8(to)) return IR_NO_VALUE;
  x = ir_convert(b, x, ir_f32_type(b));
  return ir_bitcast(b, narrow_encode(b, x, to, narrow_rounds_toward_zero(op)), to);
}

bool ascend_has_function(MlirOperation op) {
  return IR_IS_ANY(op, OP_EXP, OP_LOG, OP_SQRT, OP_ABSF, OP_FLOOR, OP_CEIL, OP_TRUNC, OP_ROUNDEVEN,
                   OP_ROUND, OP_COPYSIGN);
}

// Null if `op` is to stay.
static MlirValue expansion_of(ir_builder_t *b, MlirOperation op, MlirValue x, MlirValue y) {
  if (ir_is(op, OP_ABSI)) return ir_binary(b, OP_MAXSI, x, ir_mul_int(b, x, -1));
  if (ir_is(op, OP_NEGF)) return ir_mul(b, x, ir_float_like(b, x, -1));
  if (ir_is(op, OP_CMPF)) return expand_comparison(b, ir_int_attr(op, "predicate", 0), x, y);
  if (ir_is(op, OP_SELECT) && ir_is_tensor(ir_type(y)) && !ir_is_tensor(ir_type(x)))
    return ir_select(b, ir_splat(b, x, ir_type(y)), y, ir_operand(op, 2));
  if (IR_IS_ANY(op, OP_CTPOP, OP_CTLZ, OP_CTTZ)) return count_bits(b, op, x);
  if (IR_IS_ANY(op, OP_EXTF, OP_TRUNCF)) return convert_fp8(b, op, x);
  if (is_min_or_max_number(op)) return expand_min_max(b, op);
  bool is_function = formula_is_function(op) || ir_is(op, OP_LLVM_INTR_FMULADD);
  if (!is_function || ascend_has_function(op)) return IR_NO_VALUE;
  return formula_by_exp(b, op, ir_operands(b->arena, op));
}

typedef struct {
  MlirValue high, low;
} halves_t;

static halves_t halves_of(ir_builder_t *b, MlirValue x) {
  int bits = ir_bits(ir_type(x)) / 2;
  uint64_t mask = (UINT64_C(1) << bits) - 1;
  int64_t number = 0;
  if (ir_match_int(x, &number)) {
    MlirValue high = ir_int(b, ir_type(x), (int64_t)(((uint64_t)number >> bits) & mask));
    return (halves_t){high, ir_int(b, ir_type(x), (int64_t)((uint64_t)number & mask))};
  }
  MlirValue high = ir_binary_int(b, OP_SHRUI, x, bits);
  return (halves_t){high, ir_binary_int(b, OP_ANDI, x, (int64_t)mask)};
}

// The upper half of x y, from the products of their halves, none of which overflows.
static MlirValue high_product(ir_builder_t *b, MlirValue x, MlirValue y) {
  int bits = ir_bits(ir_type(x)) / 2;
  halves_t left = halves_of(b, x);
  halves_t right = halves_of(b, y);
  MlirValue carry = ir_binary_int(b, OP_SHRUI, ir_mul(b, left.low, right.low), bits);
  halves_t middle = halves_of(b, ir_add(b, ir_mul(b, left.high, right.low), carry));
  carry = ir_binary_int(b, OP_SHRUI, ir_add(b, ir_mul(b, left.low, right.high), middle.low), bits);
  return ir_add(b, ir_add(b, ir_mul(b, left.high, right.high), middle.high), carry);
}

ir_values_t ascend_one_result(arena_t *arena, MlirValue value) {
  return ir_values_join(arena, (ir_values_t){&value, IR_EXISTS(value)}, IR_NONE);
}

ir_values_t ascend_expansion(ir_builder_t *b, MlirOperation op) {
  if (!ir_has(op, TRAIT_ELEMENTWISE) && !ir_is(op, OP_LLVM_INTR_FMULADD)) return IR_NONE;
  MlirValue x = ir_operand(op, 0);
  MlirValue y = ir_operand(op, 1);
  if (!ir_is(op, OP_MULUI_EXTENDED)) return ascend_one_result(b->arena, expansion_of(b, op, x, y));
  MlirValue high = ir_bits(ir_type(x)) == 1 ? ir_zero(b, ir_type(x)) : high_product(b, x, y);
  return ir_values_join(b->arena, IR_VALUES(ir_mul(b, x, y)), IR_VALUES(high));
}

rewritten_t ascend_rewrite(arena_t *arena, MlirOperation op, rewrite_t rewrite) {
  if (!ir_result_count(op)) return (rewritten_t){0};
  ir_builder_t b = ir_builder_before(arena, op);
  MlirOperation start = ir_producer(ir_bool(&b, false));
  rewritten_t made = {rewrite(&b, op)};
  MlirAttribute mark = ir_attr(op, ASCEND_STRIPS);
  for (MlirOperation each = mlirOperationGetNextInBlock(start); !IR_SAME(each, op);
       each = mlirOperationGetNextInBlock(each)) {
    if (IR_EXISTS(mark)) ir_set_attr(each, ASCEND_STRIPS, mark);
    VEC_PUSH(arena, &made.ops, each);
    VEC_FOR_EACH(nested, ir_collect(arena, each, OP_ANY)) VEC_PUSH(arena, &made.ops, nested);
  }
  mlirOperationDestroy(start);
  return made;
}
