// ascend-legalise: rewrites arithmetic into what the cores can do, and refuses the rest before any
// work is spent on it.
//
// Needs:    the middle layer.
// Promises: floats are computed in f32 and only stored narrower. The math functions left are exp,
//           log, sqrt, abs, copysign and the roundings. Dots have types that the cube has. Tensors
//           are compared by one ordered test or its negation, and selected by a tensor.
#include <math.h>
#include <string.h>

#include "lowering/ascend/flow.h"
#include "lowering/ascend/machine.h"
#include "lowering/ascend/passes.h"
#include "lowering/common/axes.h"
#include "lowering/common/dot.h"
#include "lowering/common/in_f32.h"

// Refusals.

static bool is_foreign(MlirType type) {
  return ir_is_float(type) && ir_bits(type) != 16 && ir_bits(type) != 32;
}

static bool check_atomic(pass_t *pass, MlirOperation op, const char *kind, MlirType type) {
  if (strcmp(kind, "add") != 0)
    return pass_error(pass, op, "ascend910b has no atomic '%s': it can only add", kind);
  if (!ir_is_float(type) && ir_bits(type) != 32)
    return pass_error(pass, op, "ascend910b cannot add %d-bit integers atomically", ir_bits(type));
  if (ir_result_count(op) && ir_use_count(ir_result(op, 0)))
    return pass_error(pass, op, "an atomic add on ascend910b does not return the old value");
  return true;
}

static bool check(pass_t *pass, MlirOperation op) {
  for (int i = -ir_result_count(op); i < ir_operand_count(op); ++i) {
    MlirType type = ir_type(i < 0 ? ir_result(op, -i - 1) : ir_operand(op, i));
    if (is_foreign(type) && !ir_is(op, "arith.constant"))
      return pass_error(pass, op, "ascend910b has no %s",
                        ir_type_text(pass->arena, ir_element(type)));
  }
  if (ir_is(op, "td.print")) return pass_error(pass, op, "ascend910b kernels cannot print");
  if (ir_is(op, "td.atomic_cas"))
    return pass_error(pass, op, "ascend910b has no atomic compare-and-swap");
  if (ir_is(op, "td.atomic"))
    return check_atomic(pass, op, ir_string_attr(op, "kind"), ir_type(ir_operand(op, 1)));
  if (ir_has_attr(op, "combine"))
    return check_atomic(pass, op, ir_string_attr(op, "combine"), ir_type(ir_operand(op, 2)));
  if (ir_is(op, "td.dot") && ir_is_int(ir_type(ir_operand(op, 0))) &&
      (ir_bits(ir_type(ir_operand(op, 0))) != 8 || ir_bits(ir_type(ir_operand(op, 1))) != 8 ||
       ir_bits(ir_type(ir_operand(op, 2))) != 32))
    return pass_error(pass, op, "the only integer dot of ascend910b is i8 by i8 into i32");
  return true;
}

static bool check_function_is_known(pass_t *pass, MlirOperation op) {
  bool is_function = ir_name_starts(op, "math.") || IR_IS_ANY(op, "td.libm", "arith.remf");
  if (!is_function || IR_IS_ANY(op, "math.exp", "math.log", "math.sqrt", "math.absf", "math.floor",
                                "math.ceil", "math.trunc", "math.roundeven", "math.copysign"))
    return true;
  return pass_error(pass, op, "ascend910b has no instruction for '%s'",
                    ir_is(op, "td.libm") ? ir_string_attr(op, "name") : ir_name(op));
}

// Narrow floats.

// A reduction by one operation runs wholly in f32, where the vector unit can do it.
static void widen_reduction(arena_t *arena, MlirOperation reduce) {
  MlirOperation step = ascend_combiner(reduce);
  if (IR_EXISTS(step)) in_f32_fold(arena, reduce, step);
}

static void widen_arithmetic(arena_t *arena, MlirOperation op) {
  if (ir_is(op, "td.dot")) {
    MlirType left = ir_element(ir_type(ir_operand(op, DOT_LHS)));
    if (!IR_SAME(left, ir_element(ir_type(ir_operand(op, DOT_RHS))))) in_f32_operands(arena, op);
    in_f32_operand(arena, op, DOT_ACC);
    in_f32_result(arena, op);
  } else if (axes_is_elementwise(op) &&
             !IR_IS_ANY(op, "arith.extf", "arith.truncf", "arith.bitcast", "arith.select")) {
    in_f32(arena, op);
  }
}

// Expansions.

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

// The hardware's maximum and minimum hand NaN on, where maxnumf and minnumf drop it.
static void expand_best_numbers(arena_t *arena, MlirOperation function) {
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

static void expand(arena_t *arena, MlirOperation op) {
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

static void rewrite_each(arena_t *arena, MlirOperation function, const char *name,
                         void (*rewrite)(arena_t *, MlirOperation)) {
  ir_ops_t ops = ir_collect(arena, function, name);
  for (int i = 0; i < ops.count; ++i) rewrite(arena, ops.at[i]);
}

static bool check_each(pass_t *pass, MlirOperation function,
                       bool (*is_legal)(pass_t *, MlirOperation)) {
  ir_ops_t ops = ir_collect(pass->arena, function, NULL);
  for (int i = 0; i < ops.count; ++i)
    if (!is_legal(pass, ops.at[i])) return false;
  return true;
}

static bool legalise(pass_t *pass, MlirOperation function) {
  if (!check_each(pass, function, check)) return false;
  rewrite_each(pass->arena, function, "td.reduce", widen_reduction);
  rewrite_each(pass->arena, function, NULL, widen_arithmetic);
  expand_best_numbers(pass->arena, function);
  rewrite_each(pass->arena, function, NULL, expand);
  return check_each(pass, function, check_function_is_known);
}

const pass_info_t pass_ascend_legalise = {
    "ascend-legalise", "Rewrite arithmetic into what the Ascend cores have", legalise};
