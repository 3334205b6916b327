#include "lowering/ascend/expansions.h"

#include <math.h>

#include "lowering/common/axes.h"
#include "lowering/common/flow.h"

static MlirValue like(ir_builder_t *b, MlirValue x, double number) {
  return ir_float(b, ir_type(x), number);
}

static MlirValue reciprocal(ir_builder_t *b, MlirValue x) {
  return ir_binary(b, "arith.divf", like(b, x, 1), x);
}

// x * (terms[0] + terms[1] * y + ...)
static MlirValue series(ir_builder_t *b, MlirValue x, MlirValue y, const double *terms, int count) {
  MlirValue sum = like(b, x, terms[count - 1]);
  for (int i = count - 2; i >= 0; --i) sum = ir_add(b, ir_mul(b, sum, y), like(b, x, terms[i]));
  return ir_mul(b, sum, x);
}

// Near zero, where the closed forms below cancel, an odd Taylor series takes over.
static MlirValue series_below(ir_builder_t *b, MlirValue x, double limit, const double *terms,
                              int count, MlirValue otherwise) {
  MlirValue small = series(b, x, ir_mul(b, x, x), terms, count);
  MlirValue size = ir_unary(b, "math.absf", x);
  return ir_select(b, ir_cmpf(b, IR_F_OLT, size, like(b, x, limit)), small, otherwise);
}

static MlirValue expand_tanh(ir_builder_t *b, MlirValue x) {
  static const double taylor[] = {1, -1.0 / 3, 2.0 / 15, -17.0 / 315, 62.0 / 2835};
  MlirValue growth = ir_unary(b, "math.exp", ir_add(b, x, x));
  MlirValue share = reciprocal(b, ir_add(b, growth, like(b, x, 1)));
  MlirValue large = ir_add(b, ir_mul(b, share, like(b, x, -2)), like(b, x, 1));
  return series_below(b, x, 0.25, taylor, COUNT_OF(taylor), large);
}

// Away from zero this is formula 7.1.26 of Abramowitz and Stegun, within 1.5e-7.
static MlirValue expand_erf(ir_builder_t *b, MlirValue x) {
  static const double taylor[] = {M_2_SQRTPI,       -M_2_SQRTPI / 3,  M_2_SQRTPI / 10,
                                  -M_2_SQRTPI / 42, M_2_SQRTPI / 216, -M_2_SQRTPI / 1320};
  static const double tail[] = {0.254829592, -0.284496736, 1.421413741, -1.453152027, 1.061405429};
  MlirValue scaled = ir_mul(b, ir_unary(b, "math.absf", x), like(b, x, 0.3275911));
  MlirValue t = reciprocal(b, ir_add(b, scaled, like(b, x, 1)));
  MlirValue square = ir_mul(b, x, x);
  MlirValue bell = ir_unary(b, "math.exp", ir_mul(b, square, like(b, x, -1)));
  MlirValue rest = ir_mul(b, series(b, t, t, tail, COUNT_OF(tail)), bell);
  MlirValue below = ir_add(b, rest, like(b, x, -1));
  MlirValue above = ir_mul(b, below, like(b, x, -1));
  MlirValue large = ir_select(b, ir_cmpf(b, IR_F_OLT, x, like(b, x, 0)), below, above);
  return series_below(b, x, 0.5, taylor, COUNT_OF(taylor), large);
}

static MlirValue expand_function(ir_builder_t *b, MlirOperation op, MlirValue x) {
  if (ir_is(op, "math.exp2")) return ir_unary(b, "math.exp", ir_mul(b, x, like(b, x, M_LN2)));
  if (IR_IS_ANY(op, "math.log2", "math.log10")) {
    MlirValue logarithm = ir_unary(b, "math.log", x);
    return ir_mul(b, logarithm, like(b, x, ir_is(op, "math.log2") ? M_LOG2E : M_LOG10E));
  }
  if (ir_is(op, "math.rsqrt")) return reciprocal(b, ir_unary(b, "math.sqrt", x));
  if (ir_is(op, "math.fma")) return ir_add(b, ir_mul(b, x, ir_operand(op, 1)), ir_operand(op, 2));
  if (ir_is(op, "math.tanh")) return expand_tanh(b, x);
  if (ir_is(op, "math.erf")) return expand_erf(b, x);
  if (ir_is(op, "math.absi")) return ir_binary(b, "arith.maxsi", x, ir_mul_int(b, x, -1));
  if (ir_is(op, "arith.negf")) return ir_mul(b, x, like(b, x, -1));
  return IR_NO_VALUE;
}

// Whether `x` is never NaN. A carried value is not if it starts so and stays so.
static bool is_number(arena_t *arena, MlirValue x, map_t *assumed) {
  double number = 0;
  if (ir_match_float(x, &number)) return !isnan(number);
  MlirOperation op = ir_producer(x);
  if (IR_IS_ANY(op, "arith.maxnumf", "arith.minnumf"))
    return is_number(arena, ir_operand(op, 0), assumed) ||
           is_number(arena, ir_operand(op, 1), assumed);
  ir_values_t sources = flow_sources(arena, x);
  bool *holds = map_get(assumed, flow_variable(x).ptr);
  if (holds) return *holds;
  holds = MAP_RECORD(assumed, flow_variable(x).ptr, bool);
  *holds = sources.count > 0;
  for (int i = 0; i < sources.count; ++i) *holds &= is_number(arena, sources.at[i], assumed);
  return *holds;
}

void ascend_expand_best_numbers(arena_t *arena, MlirOperation function) {
  ir_ops_t ops = ir_collect(arena, function, NULL);
  ir_values_t olds = {0};
  ir_values_t news = {0};
  for (int i = 0; i < ops.count; ++i) {
    MlirOperation op = ops.at[i];
    if (!IR_IS_ANY(op, "arith.maxnumf", "arith.minnumf") ||
        !ir_is_tensor(ir_type(ir_result(op, 0))))
      continue;
    ir_builder_t b = ir_builder_before(arena, op);
    bool first_is_number = is_number(arena, ir_operand(op, 0), &(map_t){arena});
    MlirValue rival = ir_operand(op, first_is_number);
    MlirValue holder = ir_operand(op, !first_is_number);
    if (!is_number(arena, holder, &(map_t){arena}))
      holder = ir_select(&b, ir_cmpf(&b, IR_F_OEQ, holder, holder), holder, rival);
    MlirValue beats = ir_cmpf(&b, ir_is(op, "arith.maxnumf") ? IR_F_OGT : IR_F_OLT, rival, holder);
    VEC_PUSH(arena, &olds, ir_result(op, 0));
    VEC_PUSH(arena, &news, ir_select(&b, beats, rival, holder));
  }
  // Only now, so that the proofs above saw them all.
  for (int i = 0; i < olds.count; ++i) ir_replace_with(ir_producer(olds.at[i]), news.at[i]);
}

static MlirValue expand_comparison(ir_builder_t *b, int64_t predicate, MlirValue x, MlirValue y) {
  static const struct {
    ir_float_predicate_t predicate, first, second;
    const char *join;
    bool with_itself;
  } splits[] = {{IR_F_ONE, IR_F_OLT, IR_F_OGT, "arith.ori", false},
                {IR_F_UEQ, IR_F_ULE, IR_F_UGE, "arith.andi", false},
                {IR_F_ORD, IR_F_OEQ, IR_F_OEQ, "arith.andi", true},
                {IR_F_UNO, IR_F_UNE, IR_F_UNE, "arith.ori", true}};
  for (int i = 0; i < COUNT_OF(splits); ++i) {
    if (predicate != splits[i].predicate) continue;
    MlirValue first = ir_cmpf(b, splits[i].first, x, splits[i].with_itself ? x : y);
    MlirValue second = ir_cmpf(b, splits[i].second, splits[i].with_itself ? y : x, y);
    return ir_binary(b, splits[i].join, first, second);
  }
  if (predicate >= IR_F_OEQ && predicate <= IR_F_UNE) return IR_NO_VALUE;
  return ir_int(b, ir_with_int_element(ir_type(x), 1), predicate != 0);
}

static MlirValue expand_choice(ir_builder_t *b, MlirOperation op, MlirValue x, MlirValue y) {
  if (ir_is(op, "arith.cmpf")) return expand_comparison(b, ir_int_attr(op, "predicate", 0), x, y);
  if (!ir_is_tensor(ir_type(y))) return IR_NO_VALUE;

  if (ir_is(op, "arith.select") && !ir_is_tensor(ir_type(x)))
    return ir_select(b, ir_splat(b, x, ir_type(y)), y, ir_operand(op, 2));
  return IR_NO_VALUE;
}

static void expand_wide_product(ir_builder_t *b, MlirOperation op) {
  int bits = ir_bits(ir_type(ir_result(op, 0)));
  MlirValue x = ir_resize_unsigned(b, ir_operand(op, 0), 2 * bits);
  MlirValue product = ir_mul(b, x, ir_resize_unsigned(b, ir_operand(op, 1), 2 * bits));
  MlirValue high = ir_resize_unsigned(b, ir_binary_int(b, "arith.shrui", product, bits), bits);
  ir_replace(op, IR_VALUES(ir_resize_unsigned(b, product, bits), high));
}

void ascend_expand(arena_t *arena, MlirOperation op) {
  if (!axes_is_elementwise(op)) return;
  ir_builder_t b = ir_builder_before(arena, op);
  MlirValue x = ir_operand(op, 0);
  if (ir_is(op, "arith.mului_extended") && ir_bits(ir_type(x)) <= 32) {
    expand_wide_product(&b, op);
    return;
  }
  MlirValue result = expand_function(&b, op, x);
  if (!IR_EXISTS(result) && ir_operand_count(op) > 1)
    result = expand_choice(&b, op, x, ir_operand(op, 1));
  if (IR_EXISTS(result)) ir_replace_with(op, result);
}
