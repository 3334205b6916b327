#include "dialect/ir.h"

MlirOperation ir_producer(MlirValue value) {
  return IR_EXISTS(value) && mlirValueIsAOpResult(value) ? mlirOpResultGetOwner(value) : IR_NO_OP;
}

MlirOperation ir_producer_if(MlirValue value, op_t kind) {
  return ir_is(ir_producer(value), kind) ? ir_producer(value) : IR_NO_OP;
}

MlirBlock ir_defining_block(MlirValue value) {
  return mlirValueIsAOpResult(value) ? mlirOperationGetBlock(ir_producer(value))
                                     : mlirBlockArgumentGetOwner(value);
}

int ir_position(MlirValue value) {
  return (int)(mlirValueIsAOpResult(value) ? mlirOpResultGetResultNumber(value)
                                           : mlirBlockArgumentGetArgNumber(value));
}

int ir_parameter_position(MlirValue value) {
  bool is_parameter = mlirValueIsABlockArgument(value) &&
                      ir_is(mlirBlockGetParentOperation(ir_defining_block(value)), OP_FUNC_FUNC);
  return is_parameter ? ir_position(value) : -1;
}

int ir_use_count(MlirValue value) {
  int count = 0;
  IR_FOR_EACH_USE(use, value) { ++count; }
  return count;
}

MlirOperation ir_only_user(MlirValue value) {
  MlirOpOperand use = mlirValueGetFirstUse(value);
  if (mlirOpOperandIsNull(use) || !mlirOpOperandIsNull(mlirOpOperandGetNextUse(use)))
    return IR_NO_OP;
  return mlirOpOperandGetOwner(use);
}

ir_ops_t ir_users(arena_t *arena, MlirValue value) {
  ir_ops_t users = {0};
  IR_FOR_EACH_USE(use, value) { VEC_PUSH(arena, &users, mlirOpOperandGetOwner(use)); }
  return users;
}

bool ir_defined_inside(MlirValue value, MlirOperation op) {
  return ir_is_inside(mlirBlockGetParentOperation(ir_defining_block(value)), op);
}

bool ir_dominates(MlirValue value, MlirOperation op) {
  MlirOperation place = ir_ancestor_in(ir_defining_block(value), op);
  MlirOperation producer = ir_producer(value);
  return IR_EXISTS(place) &&
         (!IR_EXISTS(producer) || mlirOperationIsBeforeInBlock(producer, place));
}

MlirAttribute ir_constant_of(MlirValue value) {
  while (ir_has(ir_producer(value), TRAIT_KEEPS_ALL)) value = ir_operand(ir_producer(value), 0);
  MlirAttribute constant = ir_attr(ir_producer_if(value, OP_CONSTANT), "value");
  if (!IR_EXISTS(constant) || !mlirAttributeIsADenseElements(constant)) return constant;
  return mlirDenseElementsAttrIsSplat(constant) ? mlirDenseElementsAttrGetSplatValue(constant)
                                                : mlirAttributeGetNull();
}

bool ir_match_int(MlirValue value, int64_t *out_number) {
  MlirAttribute constant = ir_constant_of(value);
  if (!IR_EXISTS(constant) || !mlirAttributeIsAInteger(constant)) return false;
  *out_number = mlirAttributeIsABool(constant) ? mlirBoolAttrGetValue(constant)
                                               : mlirIntegerAttrGetValueInt(constant);
  return true;
}

bool ir_match_float(MlirValue value, double *out_number) {
  MlirAttribute constant = ir_constant_of(value);
  if (!IR_EXISTS(constant) || !mlirAttributeIsAFloat(constant)) return false;
  *out_number = mlirFloatAttrGetValueDouble(constant);
  return true;
}

bool ir_equals_int(MlirValue value, int64_t number) {
  int64_t found = 0;
  return ir_match_int(value, &found) && found == number;
}

ir_values_t ir_values_from(ir_values_t values, int first) {
  return first < values.count ? (ir_values_t){values.at + first, values.count - first}
                              : (ir_values_t){0};
}

ir_values_t ir_values_join(arena_t *arena, ir_values_t front, ir_values_t back) {
  ir_values_t all = {0};
  VEC_FOR_EACH(value, front) VEC_PUSH(arena, &all, value);
  VEC_FOR_EACH(value, back) VEC_PUSH(arena, &all, value);
  return all;
}

bool ir_same_types(ir_values_t first, ir_values_t second) {
  for (int i = 0; i < first.count && i < second.count; ++i)
    if (!IR_SAME(ir_type(first.at[i]), ir_type(second.at[i]))) return false;
  return first.count == second.count;
}

void ir_replace_uses(ir_values_t old_values, ir_values_t new_values) {
  for (int i = 0; i < old_values.count; ++i)
    mlirValueReplaceAllUsesOfWith(old_values.at[i], new_values.at[i]);
}

ir_types_t ir_types_of(arena_t *arena, ir_values_t values) {
  ir_types_t types = {0};
  VEC_FOR_EACH(value, values) VEC_PUSH(arena, &types, ir_type(value));
  return types;
}

void ir_map_all(map_t *map, ir_values_t from, ir_values_t to) {
  for (int i = 0; i < from.count && i < to.count; ++i) ir_map(map, from.at[i], to.at[i]);
}

MlirValue ir_mapped(const map_t *map, MlirValue value) {
  const void *mapped = IR_EXISTS(value) ? map_get(map, value.ptr) : NULL;
  return mapped ? (MlirValue){mapped} : value;
}

ir_values_t ir_mapped_operands(const map_t *map, MlirOperation op) {
  ir_values_t operands = ir_operands(map->arena, op);
  for (int i = 0; i < operands.count; ++i) operands.at[i] = ir_mapped(map, operands.at[i]);
  return operands;
}
