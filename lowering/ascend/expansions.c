#include "lowering/ascend/expansions.h"

#include <math.h>

#include "lowering/analysis/flow.h"
#include "lowering/numerics/formulas.h"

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

void ascend_expand_min_max(arena_t *arena, MlirOperation function) {
  ir_values_t olds = {0};
  ir_values_t news = {0};
  VEC_FOR_EACH(op, ir_collect(arena, function, OP_ANY)) {
    if (!IR_IS_ANY(op, OP_MAXNUMF, OP_MINNUMF) || !ir_is_tensor(ir_type(ir_result(op, 0))))
      continue;
    ir_builder_t b = ir_builder_before(arena, op);
    bool first_is_safe = is_never_nan(arena, ir_operand(op, 0), &(map_t){arena});
    // A comparison with NaN is false and picks the fallback, so that must not be the only NaN.
    MlirValue challenger = ir_operand(op, first_is_safe);
    MlirValue fallback = ir_operand(op, !first_is_safe);
    if (!is_never_nan(arena, fallback, &(map_t){arena}))
      fallback = ir_select(&b, ir_cmpf(&b, IR_F_OEQ, fallback, fallback), fallback, challenger);
    MlirValue beats =
        ir_cmpf(&b, ir_is(op, OP_MAXNUMF) ? IR_F_OGT : IR_F_OLT, challenger, fallback);
    VEC_PUSH(arena, &olds, ir_result(op, 0));
    VEC_PUSH(arena, &news, ir_select(&b, beats, challenger, fallback));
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

// Null if the vector unit has `op` as it is.
static MlirValue expansion_of(ir_builder_t *b, MlirOperation op, MlirValue x, MlirValue y) {
  if (ir_is(op, OP_ABSI)) return ir_binary(b, OP_MAXSI, x, ir_mul_int(b, x, -1));
  if (ir_is(op, OP_NEGF)) return ir_mul(b, x, ir_float_like(b, x, -1));
  if (ir_is(op, OP_CMPF)) return expand_comparison(b, ir_int_attr(op, "predicate", 0), x, y);
  if (ir_is(op, OP_SELECT) && ir_is_tensor(ir_type(y)) && !ir_is_tensor(ir_type(x)))
    return ir_select(b, ir_splat(b, x, ir_type(y)), y, ir_operand(op, 2));
  return formula_by_exp(b, op, ir_operands(b->arena, op));
}

static void expand_wide_product(ir_builder_t *b, MlirOperation op) {
  int bits = ir_bits(ir_type(ir_result(op, 0)));
  MlirValue x = ir_resize_unsigned(b, ir_operand(op, 0), 2 * bits);
  MlirValue product = ir_mul(b, x, ir_resize_unsigned(b, ir_operand(op, 1), 2 * bits));
  MlirValue high = ir_resize_unsigned(b, ir_binary_int(b, OP_SHRUI, product, bits), bits);
  ir_replace(op, IR_VALUES(ir_resize_unsigned(b, product, bits), high));
}

void ascend_expand(arena_t *arena, MlirOperation op) {
  if (!ir_has(op, TRAIT_ELEMENTWISE)) return;
  ir_builder_t b = ir_builder_before(arena, op);
  MlirValue x = ir_operand(op, 0);
  if (ir_is(op, OP_MULUI_EXTENDED) && ir_bits(ir_type(x)) <= 32) {
    expand_wide_product(&b, op);
    return;
  }
  MlirValue result = expansion_of(&b, op, x, ir_operand(op, 1));
  if (IR_EXISTS(result)) ir_replace_with(op, result);
}
