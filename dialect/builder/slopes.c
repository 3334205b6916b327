// The derivatives of elementwise ops, for differentiating a scalar function as it is copied.
#include <math.h>

#include "dialect/builder/scalar_function.h"

static td_value_t zero_if_absent(td_value_t slope) {
  return td_exists(slope) ? slope : TD_VALUE(0);
}

// For ops that the builder has no macro for. `x` and `y`, if it exists, have one type.
static td_value_t emit(op_t kind, td_value_t x, td_value_t y) {
  td_builder_t *b = x.builder;
  if (builder_failed(b)) return x;
  MlirValue first = {x.as.built};
  return builder_wrap(b, td_exists(y) ? ir_binary(&b->ir, kind, first, (MlirValue){y.as.built})
                                      : ir_unary(&b->ir, kind, first));
}

static td_value_t unary(op_t kind, td_value_t x) { return emit(kind, x, (td_value_t){0}); }

// An operand at the shape of the result.
static td_value_t spread(const applied_op_t *a, int operand) {
  return builder_wrap(a->result.builder,
                      ir_operand(ir_producer((MlirValue){a->result.as.built}), operand));
}

// 1 where `x` is the greater, and as in PyTorch a half where the two are equal.
static td_value_t share_of_greater(td_value_t x, td_value_t y) {
  return td_select(td_eq(x, y), 0.5, td_cast(td_gt(x, y), TD_DTYPE_F32));
}

// The derivative of the result by one operand. It does not exist if the op is not known here.
static td_value_t partial(const applied_op_t *a, int operand) {
  td_value_t x = a->operands[operand];
  td_value_t other = a->operands[operand == 0];
  td_value_t y = a->result;
  switch (ir_kind(a->op)) {
    case OP_ADDF:
    case OP_EXTF:
    case OP_TRUNCF: return TD_VALUE(1);
    case OP_SUBF: return TD_VALUE(operand == 0 ? 1 : -1);
    case OP_NEGF: return TD_VALUE(-1);
    case OP_MULF: return other;
    case OP_FMA: return operand == 2 ? TD_VALUE(1) : other;
    case OP_DIVF: return operand == 0 ? td_div(1, other) : td_div(td_mul(y, -1), x);
    case OP_REMF: return operand == 0 ? TD_VALUE(1) : td_div(td_sub(y, other), x);
    case OP_MAXIMUMF:
    case OP_MAXNUMF: return share_of_greater(x, other);
    case OP_MINIMUMF:
    case OP_MINNUMF: return share_of_greater(other, x);
    case OP_ABSF: return td_sub(td_mul(share_of_greater(x, TD_VALUE(0)), 2), 1);
    case OP_CEIL:
    case OP_FLOOR:
    case OP_ROUND:
    case OP_ROUNDEVEN:
    case OP_TRUNC: return TD_VALUE(0);
    case OP_EXP: return y;
    case OP_EXP2: return td_mul(y, M_LN2);
    case OP_EXPM1: return td_add(y, 1);
    case OP_LOG: return td_div(1, x);
    case OP_LOG2: return td_div(M_LOG2E, x);
    case OP_LOG10: return td_div(M_LOG10E, x);
    case OP_LOG1P: return td_div(1, td_add(x, 1));
    case OP_SQRT: return td_div(0.5, y);
    case OP_RSQRT: return td_div(td_mul(y, -0.5), x);
    case OP_POWF:
      if (operand == 1) return td_select(td_eq(other, 0), 0, td_mul(y, td_log(other)));
      return td_select(td_eq(other, 0), 0,
                       td_mul(other, emit(OP_POWF, spread(a, 0), td_sub(spread(a, 1), 1))));
    case OP_TANH: return td_sub(1, td_mul(y, y));
    case OP_ERF: return td_mul(td_exp(td_mul(td_mul(x, x), -1)), M_2_SQRTPI);
    case OP_SIN: return unary(OP_COS, x);
    case OP_COS: return td_mul(unary(OP_SIN, x), -1);
    case OP_TAN: return td_add(td_mul(y, y), 1);
    case OP_ATAN: return td_div(1, td_add(td_mul(x, x), 1));
    case OP_SINH: return unary(OP_COSH, x);
    case OP_COSH: return unary(OP_SINH, x);
    default: return (td_value_t){0};
  }
}

static bool has_poles(MlirOperation op) {
  return IR_IS_ANY(op, OP_DIVF, OP_LOG, OP_LOG2, OP_LOG10, OP_LOG1P, OP_SQRT, OP_RSQRT, OP_POWF);
}

td_value_t builder_slope_of(td_builder_t *builder, const applied_op_t *applied) {
  const td_value_t *slopes = applied->slopes;
  if (ir_is(applied->op, OP_SELECT))
    return td_select(applied->operands[0], zero_if_absent(slopes[1]), zero_if_absent(slopes[2]));
  td_value_t sum = {0};
  for (int i = 0; i < ir_operand_count(applied->op); ++i) {
    if (!td_exists(slopes[i])) continue;
    td_value_t factor = partial(applied, i);
    if (!td_exists(factor))
      builder_fail(builder, "tdkit does not know the derivative of %s", ir_name(applied->op));
    td_value_t term = td_mul(slopes[i], factor);
    // As in PyTorch, what a select or a clamp has cut off stays cut off where a root is infinitely
    // steep.
    if (slopes[i].kind == TD_VALUE_BUILT && has_poles(applied->op))
      term = td_select(td_eq(slopes[i], 0), 0, term);
    sum = td_exists(sum) ? td_add(sum, term) : term;
  }
  return sum;
}
