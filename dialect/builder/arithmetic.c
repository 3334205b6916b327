// Rules for elementwise operations, reductions and products.
#include "dialect/builder/builder.h"

// The rule's op for numbers of type `element`.
static op_t op_for(const call_t *call, MlirType element) {
  op_t kind = OP_NONE;
  if (ir_is_int(element)) kind = call->rule->int_op;
  if (ir_is_float(element)) kind = call->rule->float_op;
  if (!kind) builder_fail(call->builder, "cannot take %s", ir_type_text(call->ir->arena, element));
  return kind;
}

static MlirValue elementwise(const call_t *call) {
  MlirType element = builder_common_element(call, 0, call->count);
  ir_shape_t shape = builder_common_shape(call, 0, call->count);
  op_t kind = op_for(call, element);
  MlirValue x = builder_value_as(call, 0, shape, element);
  MlirValue y = call->count == 2 ? builder_value_as(call, 1, shape, element) : IR_NO_VALUE;
  if (builder_failed(call->builder)) return IR_NO_VALUE;
  return IR_EXISTS(y) ? ir_binary(call->ir, kind, x, y) : ir_unary(call->ir, kind, x);
}

static MlirValue add(const call_t *call) {
  MlirType pointer = builder_common_element(call, 0, 1);
  if (!ir_is_ptr(pointer)) return elementwise(call);
  MlirType step = builder_common_element(call, 1, 1);
  if (call->operands[1].kind == TD_VALUE_INTEGER) step = ir_int_type(call->ir, 64);
  if (ir_bits(step) == 1) step = ir_int_type(call->ir, 32);  // True is 1, not -1.
  ir_shape_t shape = builder_common_shape(call, 0, 2);
  MlirValue base = builder_value_as(call, 0, shape, pointer);
  MlirValue offset = builder_value_as(call, 1, shape, step);
  if (builder_failed(call->builder)) return IR_NO_VALUE;
  return ir_binary(call->ir, OP_TD_ADD_PTR, base, offset);
}

static MlirValue compare(const call_t *call) {
  MlirType element = builder_common_element(call, 0, 2);
  ir_shape_t shape = builder_common_shape(call, 0, 2);
  if (ir_bits(element) == 1) element = ir_int_type(call->ir, 32);
  MlirValue x = builder_value_as(call, 0, shape, element);
  MlirValue y = builder_value_as(call, 1, shape, element);
  if (builder_failed(call->builder)) return IR_NO_VALUE;
  if (ir_is_float(element))
    return ir_cmpf(call->ir, (ir_float_predicate_t)call->rule->float_predicate, x, y);
  return ir_cmpi(call->ir, (ir_int_predicate_t)call->rule->int_predicate, x, y);
}

static MlirValue choose(const call_t *call) {
  MlirType element = builder_common_element(call, 1, 2);
  ir_shape_t shape = builder_common_shape(call, 0, 3);
  MlirValue condition = builder_mask(call, 0, shape);
  MlirValue then = builder_value_as(call, 1, shape, element);
  MlirValue otherwise = builder_value_as(call, 2, shape, element);
  if (builder_failed(call->builder)) return IR_NO_VALUE;
  return ir_select(call->ir, condition, then, otherwise);
}

static MlirValue cast(const call_t *call) {
  return builder_value_as(call, 0, builder_common_shape(call, 0, 1), builder_dtype(call, 1));
}

static MlirValue reduce(const call_t *call) {
  MlirType element = builder_common_element(call, 0, 1);
  ir_shape_t shape = builder_common_shape(call, 0, 1);
  if (shape.rank == 0) return builder_fail(call->builder, "needs a tensor");
  if (ir_bits(element) == 1) element = ir_int_type(call->ir, 32);
  int axis = (int)builder_integer(call, 1, 0, shape.rank - 1);
  op_t kind = op_for(call, element);
  MlirValue x = builder_value_as(call, 0, shape, element);
  return builder_failed(call->builder) ? IR_NO_VALUE : ir_reduce(call->ir, kind, x, axis);
}

static MlirType accumulator_element(const call_t *call) {
  if (call->count == 3) return builder_common_element(call, 2, 1);
  MlirType element = builder_common_element(call, 0, 2);
  if (ir_bits(element) > 32) return element;
  return ir_is_float(element) ? ir_f32_type(call->ir) : ir_int_type(call->ir, 32);
}

static MlirValue dot(const call_t *call) {
  MlirType element = builder_common_element(call, 0, 2);
  ir_shape_t shape = builder_common_shape(call, 0, 1);
  ir_shape_t right = builder_common_shape(call, 1, 1);
  if (shape.rank < 2 || right.rank < 2) return builder_fail(call->builder, "needs matrices");
  MlirValue a = builder_value_as(call, 0, shape, element);
  MlirValue b = builder_value_as(call, 1, right, element);
  shape.size[shape.rank - 1] = right.size[right.rank - 1];
  MlirType sum = accumulator_element(call);
  MlirValue acc = call->count == 3 ? builder_value_as(call, 2, shape, sum)
                                   : ir_zero(call->ir, ir_tensor_type(shape, sum));
  if (builder_failed(call->builder)) return IR_NO_VALUE;
  return IR_CREATE_VALUE(call->ir, OP_TD_DOT, IR_VALUES(a, b, acc), IR_TYPES(ir_type(acc)));
}

const rule_t builder_arithmetic_rules[] = {
    {"add", add, 2, 2, OP_ADDI, OP_ADDF},
    {"sub", elementwise, 2, 2, OP_SUBI, OP_SUBF},
    {"mul", elementwise, 2, 2, OP_MULI, OP_MULF},
    {"div", elementwise, 2, 2, OP_DIVSI, OP_DIVF},
    {"rem", elementwise, 2, 2, OP_REMSI, OP_REMF},
    {"min", elementwise, 2, 2, OP_MINSI, OP_MINNUMF},
    {"max", elementwise, 2, 2, OP_MAXSI, OP_MAXNUMF},
    {"and", elementwise, 2, 2, OP_ANDI},
    {"or", elementwise, 2, 2, OP_ORI},
    {"xor", elementwise, 2, 2, OP_XORI},
    {"shift_left", elementwise, 2, 2, OP_SHLI},
    {"shift_right", elementwise, 2, 2, OP_SHRUI},
    {"abs", elementwise, 1, 1, OP_ABSI, OP_ABSF},
    {"exp", elementwise, 1, 1, OP_NONE, OP_EXP},
    {"exp2", elementwise, 1, 1, OP_NONE, OP_EXP2},
    {"log", elementwise, 1, 1, OP_NONE, OP_LOG},
    {"log2", elementwise, 1, 1, OP_NONE, OP_LOG2},
    {"sqrt", elementwise, 1, 1, OP_NONE, OP_SQRT},
    {"tanh", elementwise, 1, 1, OP_NONE, OP_TANH},
    {"eq", compare, 2, 2, .int_predicate = IR_EQ, .float_predicate = IR_F_OEQ},
    {"ne", compare, 2, 2, .int_predicate = IR_NE, .float_predicate = IR_F_UNE},
    {"lt", compare, 2, 2, .int_predicate = IR_SLT, .float_predicate = IR_F_OLT},
    {"le", compare, 2, 2, .int_predicate = IR_SLE, .float_predicate = IR_F_OLE},
    {"gt", compare, 2, 2, .int_predicate = IR_SGT, .float_predicate = IR_F_OGT},
    {"ge", compare, 2, 2, .int_predicate = IR_SGE, .float_predicate = IR_F_OGE},
    {"select", choose, 3, 3},
    {"cast", cast, 2, 2},
    {"sum_along", reduce, 2, 2, OP_ADDI, OP_ADDF},
    {"min_along", reduce, 2, 2, OP_MINSI, OP_MINNUMF},
    {"max_along", reduce, 2, 2, OP_MAXSI, OP_MAXNUMF},
    {"dot", dot, 2, 2},
    {"dot_add", dot, 3, 3},
    {0},
};
