#include "lowering/amd/hardware_math.h"

#include <float.h>
#include <math.h>

#include "lowering/llvm/ops.h"
#include "lowering/numerics/formulas.h"

static int lane_count(MlirValue x) { return (int)ir_element_count(ir_type(x)); }

static MlirValue lane_of(ir_builder_t *b, MlirValue x, int lane) {
  return ir_rank(ir_type(x)) ? llvm_lane(b, x, ir_i32(b, lane)) : x;
}

static MlirValue join_lanes(ir_builder_t *b, ir_values_t lanes) {
  if (lanes.count == 1) return lanes.at[0];
  return IR_CREATE_VALUE(b, OP_VECTOR_FROM_ELEMENTS, lanes,
                         IR_TYPES(ir_vector_type(lanes.count, ir_type(lanes.at[0]))));
}

// An intrinsic that has no packed form. Its result is like its first operand.
static MlirValue by_lanes(ir_builder_t *b, const char *name, ir_values_t operands) {
  ir_values_t results = {0};
  for (int lane = 0; lane < lane_count(operands.at[0]); ++lane) {
    ir_values_t own = {0};
    VEC_FOR_EACH(operand, operands) VEC_PUSH(b->arena, &own, lane_of(b, operand, lane));
    VEC_PUSH(b->arena, &results, llvm_intrinsic(b, name, own, ir_type(own.at[0])));
  }
  return join_lanes(b, results);
}

static MlirValue times(ir_builder_t *b, MlirValue x, double factor) {
  return ir_mul(b, x, ir_float_like(b, x, factor));
}

static MlirValue two_to_the(ir_builder_t *b, MlirValue x) {
  return by_lanes(b, "llvm.amdgcn.exp2", IR_VALUES(x));
}

// 2^n 2^f for a whole n near x log2(e). The rest f is nearly exact whatever n is, so nothing needs
// a clamp: where n does not fit its integer, f overflows or underflows in its place.
static MlirValue exp_of(ir_builder_t *b, MlirValue x) {
  const double high = (float)M_LOG2E;  // Rounded down, so that an infinite x gives no inf - inf.
  MlirValue n = ir_cast(b, OP_FPTOSI, times(b, x, high), ir_int_type(b, 32));
  MlirValue whole = ir_cast(b, OP_SITOFP, n, ir_f32_type(b));
  MlirValue f = ir_fma(b, x, ir_float_like(b, x, high), ir_unary(b, OP_NEGF, whole));
  f = ir_fma(b, x, ir_float_like(b, x, M_LOG2E - high), f);
  return by_lanes(b, "llvm.ldexp", IR_VALUES(two_to_the(b, f), n));
}

enum { DENORMAL_SHIFT = 32 };

// 2^`shift` where `x` is a denormal (or is 0 or negative), and 1 elsewhere.
static MlirValue scale_for_denormal(ir_builder_t *b, MlirValue x, int shift) {
  return ir_select(b, ir_cmpf(b, IR_F_OLT, x, ir_float_like(b, x, FLT_MIN)),
                   ir_float_like(b, x, ldexp(1, shift)), ir_float_like(b, x, 1));
}

static MlirValue logarithm(ir_builder_t *b, MlirValue x, double of_two) {
  MlirValue scale = scale_for_denormal(b, x, DENORMAL_SHIFT);
  MlirValue log2 = by_lanes(b, "llvm.amdgcn.log", IR_VALUES(ir_mul(b, x, scale)));
  // (scale - 1) * step is 0, or minus the logarithm of the scale.
  double step = ldexp(-DENORMAL_SHIFT * of_two, -DENORMAL_SHIFT);
  MlirValue excess = ir_fma(b, scale, ir_float_like(b, x, step), ir_float_like(b, x, -step));
  return ir_fma(b, log2, ir_float_like(b, x, of_two), excess);
}

static MlirValue rsqrt_of(ir_builder_t *b, MlirValue x) {
  MlirValue root = scale_for_denormal(b, x, DENORMAL_SHIFT / 2);
  MlirValue scaled = ir_mul(b, ir_mul(b, x, root), root);
  return ir_mul(b, by_lanes(b, "llvm.amdgcn.rsq", IR_VALUES(scaled)), root);
}

// 1 - 2 / (e^2x + 1) hides the error of a large e^2x, so its exponent may be rounded.
static MlirValue tanh_of(ir_builder_t *b, MlirValue x) {
  MlirValue one = ir_float_like(b, x, 1);
  MlirValue power = two_to_the(b, ir_unary(b, OP_ABSF, times(b, x, 2 * M_LOG2E)));
  MlirValue share = by_lanes(b, "llvm.amdgcn.rcp", IR_VALUES(ir_add(b, power, one)));
  return formula_tanh_given(b, x, ir_fma(b, share, ir_float_like(b, x, -2), one));
}

static MlirValue widened(ir_builder_t *b, MlirValue x) {
  return ir_cast(b, OP_EXTF, x, mlirF64TypeGet(b->context));
}

// Correctly rounded: the root of an f32 is 2^-51 of its size away from any point halfway between
// two, and one step of third order brings the estimate's 23 bits closer than that.
static MlirValue sqrt_of(ir_builder_t *b, MlirValue x) {
  MlirValue wide = widened(b, x);
  MlirValue inverse = by_lanes(b, "llvm.amdgcn.rsq", IR_VALUES(wide));
  MlirValue root = ir_mul(b, wide, inverse);
  MlirValue error = ir_fma(b, ir_unary(b, OP_NEGF, root), inverse, ir_float_like(b, wide, 1));
  MlirValue slope = ir_fma(b, error, ir_float_like(b, wide, 0.375), ir_float_like(b, wide, 0.5));
  root = ir_cast(b, OP_TRUNCF, ir_fma(b, ir_mul(b, root, error), slope, root), ir_f32_type(b));
  MlirValue is_own_root = ir_or(b, ir_cmpf(b, IR_F_OEQ, x, ir_float_like(b, x, 0)),
                                ir_cmpf(b, IR_F_OEQ, x, ir_float_like(b, x, INFINITY)));
  return ir_select(b, is_own_root, x, root);
}

// The chip's own sine has only an absolute bound on its error. With |x| = n pi + rest, sin |x| is
// (-1)^n sin rest, and with |x| = (n - 1/2) pi + rest so is cos x. Only `rest` needs f64.
static MlirValue sin_or_cos(ir_builder_t *b, MlirValue x, bool is_cos) {
  static const double PI_PARTS[] = {M_PI, 0x1.1a62633145c07p-53};
  MlirValue size = ir_unary(b, OP_ABSF, x);
  MlirValue is_in_range = ir_cmpf(b, IR_F_OLT, size, ir_float_like(b, x, 0x1p48));
  MlirValue rest = widened(b, ir_select(b, is_in_range, size, ir_float_like(b, x, NAN)));
  MlirValue anchor = ir_float_like(b, rest, 0x1.8p52);  // Adding it leaves n in the low bits.
  MlirValue half = ir_float_like(b, rest, 0.5);
  MlirValue sum = ir_fma(b, rest, ir_float_like(b, rest, M_1_PI), is_cos ? half : anchor);
  if (is_cos) sum = ir_add(b, sum, anchor);
  MlirValue half_turns = ir_sub(b, sum, anchor);
  if (is_cos) half_turns = ir_sub(b, half_turns, half);
  for (int i = 0; i < COUNT_OF(PI_PARTS); ++i)
    rest = ir_fma(b, half_turns, ir_float_like(b, rest, -PI_PARTS[i]), rest);

  MlirValue y = formula_near_sin(b, ir_cast(b, OP_TRUNCF, rest, ir_f32_type(b)));
  MlirValue sign = ir_binary_int(b, OP_SHLI, ir_resize_unsigned(b, ir_as_int(b, sum), 32), 31);
  if (!is_cos)
    sign = ir_binary(b, OP_XORI, sign, ir_binary_int(b, OP_ANDI, ir_as_int(b, x), INT32_MIN));
  return ir_as_f32(b, ir_binary(b, OP_XORI, ir_as_int(b, y), sign));
}

MlirValue amd_hardware_function(ir_builder_t *b, MlirOperation op) {
  MlirValue x = ir_operand(op, 0);
  if (ir_is(op, OP_EXP2)) return two_to_the(b, x);  // Results below 2^-126 are 0.
  if (ir_is(op, OP_EXP)) return exp_of(b, x);
  if (ir_is(op, OP_LOG)) return logarithm(b, x, M_LN2);
  if (ir_is(op, OP_LOG2)) return logarithm(b, x, 1);
  if (ir_is(op, OP_LOG10)) return logarithm(b, x, M_LN2 / M_LN10);
  if (IR_IS_ANY(op, OP_SIN, OP_COS)) return sin_or_cos(b, x, ir_is(op, OP_COS));
  if (ir_is(op, OP_SQRT)) return sqrt_of(b, x);
  if (ir_is(op, OP_RSQRT)) return rsqrt_of(b, x);
  return ir_is(op, OP_TANH) ? tanh_of(b, x) : IR_NO_VALUE;
}

// The dividend or the divisor, scaled so that no step of the division leaves the normal range, and
// whether the quotient must be scaled back.
static MlirValue scale_for_division(ir_builder_t *b, MlirValue x, MlirValue y, bool takes_dividend,
                                    MlirValue *out_flags) {
  MlirType pair = llvm_pair_type(b, ir_f32_type(b), ir_int_type(b, 1));
  ir_values_t scaled = {0};
  ir_values_t flags = {0};
  for (int lane = 0; lane < lane_count(x); ++lane) {
    MlirValue both = llvm_intrinsic(
        b, "llvm.amdgcn.div.scale",
        IR_VALUES(lane_of(b, x, lane), lane_of(b, y, lane), ir_bool(b, takes_dividend)), pair);
    VEC_PUSH(b->arena, &scaled, llvm_member(b, both, 0));
    if (out_flags) VEC_PUSH(b->arena, &flags, llvm_member(b, both, 1));
  }
  if (out_flags) *out_flags = join_lanes(b, flags);
  return join_lanes(b, scaled);
}

// The chip's own sequence, which LLVM would repeat for each lane. Six of its steps can be packed.
MlirValue amd_divide_packed(ir_builder_t *b, MlirValue x, MlirValue y) {
  MlirValue flags;
  MlirValue divisor = scale_for_division(b, x, y, false, NULL);
  MlirValue dividend = scale_for_division(b, x, y, true, &flags);
  MlirValue negated = ir_unary(b, OP_NEGF, divisor);
  MlirValue reciprocal = by_lanes(b, "llvm.amdgcn.rcp", IR_VALUES(divisor));
  MlirValue error = ir_fma(b, negated, reciprocal, ir_float_like(b, x, 1));
  reciprocal = ir_fma(b, error, reciprocal, reciprocal);
  MlirValue quotient = ir_mul(b, dividend, reciprocal);
  quotient = ir_fma(b, ir_fma(b, negated, quotient, dividend), reciprocal, quotient);
  MlirValue remainder = ir_fma(b, negated, quotient, dividend);
  quotient = by_lanes(b, "llvm.amdgcn.div.fmas", IR_VALUES(remainder, reciprocal, quotient, flags));
  return by_lanes(b, "llvm.amdgcn.div.fixup", IR_VALUES(quotient, y, x));
}
