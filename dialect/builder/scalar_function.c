// The rules that copy a scalar function into the kernel, with tiles for its arguments. They serve
// the kernel library's score and mask rules, and have no public macro.
//
//   "apply" name, text, result dtype, arguments...   gives the function's value
//   "slope" name, text, result dtype, arguments...   its derivative by the first argument
//
// Each op runs at the smallest shape that holds its operands. So with a column and a row for
// arguments, what depends on only one of them is computed once for each row or column.
#include "dialect/builder/scalar_function.h"

enum { NAME, TEXT, RESULT_DTYPE, FIRST_ARGUMENT };

typedef struct {
  td_value_t value, slope;
} tile_t;

typedef struct {
  const call_t *call;
  bool wants_slope;
  map_t tiles;  // By the function's values.
} copier_t;

static tile_t *tile_of(copier_t *c, MlirValue value) {
  return MAP_RECORD(&c->tiles, value.ptr, tile_t);
}

static MlirValue unwrap(td_value_t x) { return (MlirValue){x.as.built}; }

// The function reads a tensor through a descriptor whose block is one element. With tiles for
// offsets that is a gather, masked so that it too gives zero outside the tensor.
static td_value_t gather(copier_t *c, MlirOperation load) {
  td_builder_t *b = c->call->builder;
  MlirOperation descriptor = ir_producer(unwrap(tile_of(c, ir_operand(load, 0))->value));
  int rank = ir_operand_count(load) - 1;
  td_value_t address = builder_wrap(b, ir_operand(descriptor, 0));
  td_value_t is_inside = td_full(b, TD_DTYPE_I1, 1);
  for (int axis = 0; axis < rank; ++axis) {
    td_value_t index = tile_of(c, ir_operand(load, 1 + axis))->value;
    td_value_t size = builder_wrap(b, ir_operand(descriptor, 1 + axis));
    td_value_t stride = builder_wrap(b, ir_operand(descriptor, 1 + rank + axis));
    address = td_add(address, td_mul(index, stride));
    is_inside = td_and(is_inside, td_and(td_ge(index, 0), td_lt(index, size)));
  }
  return td_gather(address, is_inside);
}

static tile_t compute(copier_t *c, MlirOperation op) {
  td_builder_t *b = c->call->builder;
  applied_op_t applied = {op};
  call_t call = {b, &b->ir, .operands = applied.operands, .count = ir_operand_count(op)};
  bool has_slope = false;
  for (int i = 0; i < call.count; ++i) {
    const tile_t *operand = tile_of(c, ir_operand(op, i));
    applied.operands[i] = operand->value;
    applied.slopes[i] = operand->slope;
    has_slope |= td_exists(operand->slope);
  }
  ir_shape_t shape = builder_common_shape(&call, 0, call.count);
  MlirValue operands[SCALAR_OP_MAX_OPERANDS];
  for (int i = 0; i < call.count; ++i)
    operands[i] = builder_value_as(&call, i, shape, ir_element(ir_type(ir_operand(op, i))));
  if (builder_failed(b)) return (tile_t){0};
  MlirType type = ir_tensor_type(shape, ir_element(ir_type(ir_result(op, 0))));
  MlirOperation copy = ir_repeat(&b->ir, op, (ir_values_t){operands, call.count}, IR_TYPES(type));
  tile_t tile = {applied.result = builder_wrap(b, ir_result(copy, 0))};
  if (has_slope && ir_is_float(type)) tile.slope = builder_slope_of(b, &applied);
  return tile;
}

static bool is_arithmetic(MlirOperation op) {
  return ir_has(op, TRAIT_ELEMENTWISE) && ir_has(op, TRAIT_LANGUAGE) && ir_result_count(op) == 1 &&
         ir_operand_count(op) <= SCALAR_OP_MAX_OPERANDS;
}

static bool gives_one_number(MlirOperation op) {
  if (ir_result_count(op) != 1) return false;
  MlirType type = ir_type(ir_result(op, 0));
  return (ir_is_int(type) || ir_is_float(type)) && ir_element_count(type) == 1;
}

static tile_t copy_op(copier_t *c, MlirOperation op) {
  td_builder_t *b = c->call->builder;
  if (gives_one_number(op)) {
    MlirValue result = ir_result(op, 0);
    MlirAttribute constant = ir_is(op, OP_CONSTANT) ? ir_constant_of(result) : (MlirAttribute){0};
    if (IR_EXISTS(constant))
      return (tile_t){builder_wrap(b, ir_constant(&b->ir, ir_element(ir_type(result)), constant))};
    if (ir_is(op, OP_TD_LOAD)) return (tile_t){gather(c, op)};
    if (ir_is(op, OP_TD_ITEM)) return *tile_of(c, ir_operand(op, 0));
    if (is_arithmetic(op)) return compute(c, op);
  }
  builder_fail(b, "a scalar function cannot hold this %s", ir_name(op));
  return (tile_t){0};
}

// The function may leave out the last arguments.
static void bind_arguments(copier_t *c, MlirBlock body) {
  const call_t *call = c->call;
  arena_t *arena = call->ir->arena;
  int given = call->count - FIRST_ARGUMENT;
  if (ir_argument_count(body) > given)
    builder_fail(call->builder, "it has %d parameters, but there are only %d arguments",
                 ir_argument_count(body), given);
  for (int i = 0; i < ir_argument_count(body) && !builder_failed(call->builder); ++i) {
    MlirValue parameter = ir_argument(body, i);
    MlirType type = builder_common_element(call, FIRST_ARGUMENT + i, 1);
    if (!IR_SAME(ir_type(parameter), type))
      builder_fail(call->builder, "parameter %d must be %s, not %s", i + 1,
                   ir_type_text(arena, type), ir_type_text(arena, ir_type(parameter)));
    tile_of(c, parameter)->value = call->operands[FIRST_ARGUMENT + i];
    if (i == 0 && c->wants_slope)
      tile_of(c, parameter)->slope = td_full(call->builder, TD_DTYPE_F32, 1);
  }
}

static MlirValue copy_body(copier_t *c, MlirOperation function) {
  const call_t *call = c->call;
  td_builder_t *b = call->builder;
  MlirType type = builder_dtype(call, RESULT_DTYPE);
  MlirOperation end = ir_is(function, OP_FUNC_FUNC) ? ir_terminator(function, 0) : IR_NO_OP;
  b->ir.location = mlirOperationGetLocation(function);
  if (!ir_is(end, OP_FUNC_RETURN) || ir_operand_count(end) != 1 ||
      !IR_SAME(ir_type(ir_operand(end, 0)), type))
    return builder_fail(b, "needs one func.func, without branches, that returns one %s",
                        ir_type_text(b->ir.arena, type));
  bind_arguments(c, ir_body(function, 0));
  IR_FOR_EACH_OP(op, ir_body(function, 0)) {
    if (IR_SAME(op, end) || builder_failed(b)) break;
    b->ir.location = mlirOperationGetLocation(op);
    b->call_name = call->rule->name;
    tile_t tile = copy_op(c, op);
    if (!builder_failed(b)) *tile_of(c, ir_result(op, 0)) = tile;
  }
  const tile_t *tile = tile_of(c, ir_operand(end, 0));
  td_value_t result = c->wants_slope ? tile->slope : tile->value;
  if (!td_exists(result)) result = TD_VALUE(0);
  ir_shape_t shape = builder_common_shape(call, FIRST_ARGUMENT, call->count - FIRST_ARGUMENT);
  return builder_value_as(&(call_t){b, &b->ir, .operands = &result, .count = 1}, 0, shape, type);
}

static MlirValue copy_function(const call_t *call, bool wants_slope) {
  MlirOperation function = mlirOperationCreateParse(
      call->ir->context, ir_ref(builder_text(call, TEXT)), ir_ref(builder_text(call, NAME)));
  if (!IR_EXISTS(function)) return builder_fail(call->builder, "the function does not parse");
  MlirValue result = copy_body(&(copier_t){call, wants_slope, {call->ir->arena}}, function);
  mlirOperationDestroy(function);
  return result;
}

static MlirValue apply(const call_t *call) { return copy_function(call, false); }
static MlirValue slope(const call_t *call) { return copy_function(call, true); }

const rule_t builder_function_rules[] = {
    {"apply", apply, FIRST_ARGUMENT + 1, TD_ABI_MAX_SLOTS},
    {"slope", slope, FIRST_ARGUMENT + 1, TD_ABI_MAX_SLOTS},
    {0},
};
