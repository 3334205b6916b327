#include <string.h>

#include "dialect/ir.h"

// Names and string attributes are interned with a final NUL.
const char *ir_name(MlirOperation op) {
  return IR_EXISTS(op) ? mlirIdentifierStr(mlirOperationGetName(op)).data : "";
}

bool ir_is(MlirOperation op, op_t kind) { return strcmp(ir_name(op), op_name(kind)) == 0; }

bool ir_is_any(MlirOperation op, const op_t *kinds) {
  for (const char *name = ir_name(op); *kinds != OP_NONE; ++kinds)
    if (strcmp(name, op_name(*kinds)) == 0) return true;
  return false;
}

int ir_operand_count(MlirOperation op) {
  return IR_EXISTS(op) ? (int)mlirOperationGetNumOperands(op) : 0;
}

int ir_result_count(MlirOperation op) {
  return IR_EXISTS(op) ? (int)mlirOperationGetNumResults(op) : 0;
}

int ir_region_count(MlirOperation op) {
  return IR_EXISTS(op) ? (int)mlirOperationGetNumRegions(op) : 0;
}

int ir_argument_count(MlirBlock block) {
  return IR_EXISTS(block) ? (int)mlirBlockGetNumArguments(block) : 0;
}

static bool is_index(int index, int count) { return index >= 0 && index < count; }

MlirValue ir_operand(MlirOperation op, int index) {
  return is_index(index, ir_operand_count(op)) ? mlirOperationGetOperand(op, index) : IR_NO_VALUE;
}

MlirValue ir_result(MlirOperation op, int index) {
  return is_index(index, ir_result_count(op)) ? mlirOperationGetResult(op, index) : IR_NO_VALUE;
}

MlirValue ir_argument(MlirBlock block, int index) {
  return is_index(index, ir_argument_count(block)) ? mlirBlockGetArgument(block, index)
                                                   : IR_NO_VALUE;
}

MlirBlock ir_body(MlirOperation op, int region) {
  if (!is_index(region, ir_region_count(op))) return (MlirBlock){NULL};
  return mlirRegionGetFirstBlock(mlirOperationGetRegion(op, region));
}

MlirOperation ir_terminator(MlirOperation op, int region) {
  MlirBlock body = ir_body(op, region);
  return IR_EXISTS(body) ? mlirBlockGetTerminator(body) : IR_NO_OP;
}

ir_values_t ir_operands(arena_t *arena, MlirOperation op) {
  ir_values_t values = {0};
  for (int i = 0; i < ir_operand_count(op); ++i) VEC_PUSH(arena, &values, ir_operand(op, i));
  return values;
}

ir_values_t ir_results(arena_t *arena, MlirOperation op) {
  ir_values_t values = {0};
  for (int i = 0; i < ir_result_count(op); ++i) VEC_PUSH(arena, &values, ir_result(op, i));
  return values;
}

ir_values_t ir_arguments(arena_t *arena, MlirBlock block) {
  ir_values_t values = {0};
  for (int i = 0; i < ir_argument_count(block); ++i)
    VEC_PUSH(arena, &values, ir_argument(block, i));
  return values;
}

bool ir_is_inside(MlirOperation op, MlirOperation ancestor) {
  while (IR_EXISTS(op) && !IR_SAME(op, ancestor)) op = ir_parent(op);
  return IR_EXISTS(op);
}

MlirOperation ir_ancestor_in(MlirBlock block, MlirOperation op) {
  while (IR_EXISTS(op) && !IR_SAME(mlirOperationGetBlock(op), block)) op = ir_parent(op);
  return op;
}

bool ir_is_unused(MlirOperation op) {
  for (int i = 0; i < ir_result_count(op); ++i)
    if (!mlirOpOperandIsNull(mlirValueGetFirstUse(ir_result(op, i)))) return false;
  return true;
}

static const char *text_of(MlirAttribute string) {
  MlirStringRef text = mlirStringAttrGetValue(string);
  return text.length ? text.data : "";
}

MlirAttribute ir_attr(MlirOperation op, const char *name) {
  return IR_EXISTS(op) ? mlirOperationGetAttributeByName(op, ir_ref(name)) : mlirAttributeGetNull();
}

MlirAttribute ir_parameter_attr(MlirOperation function, int index, const char *name) {
  MlirAttribute all = ir_attr(function, "arg_attrs");
  if (!IR_EXISTS(all)) return all;
  return mlirDictionaryAttrGetElementByName(mlirArrayAttrGetElement(all, index), ir_ref(name));
}

const char *ir_parameter_name(MlirOperation function, int index) {
  MlirAttribute name = ir_parameter_attr(function, index, PARAMETER_NAME);
  return IR_EXISTS(name) ? text_of(name) : NULL;
}

bool ir_has_attr(MlirOperation op, const char *name) { return IR_EXISTS(ir_attr(op, name)); }

int64_t ir_int_attr(MlirOperation op, const char *name, int64_t fallback) {
  MlirAttribute attr = ir_attr(op, name);
  if (!IR_EXISTS(attr) || !mlirAttributeIsAInteger(attr)) return fallback;
  return mlirAttributeIsABool(attr) ? mlirBoolAttrGetValue(attr) : mlirIntegerAttrGetValueInt(attr);
}

const char *ir_string_attr(MlirOperation op, const char *name) {
  MlirAttribute attr = ir_attr(op, name);
  return IR_EXISTS(attr) && mlirAttributeIsAString(attr) ? text_of(attr) : "";
}

bool ir_is_array(MlirAttribute attr) {
  return IR_EXISTS(attr) &&
         (mlirAttributeIsADenseI32Array(attr) || mlirAttributeIsADenseI64Array(attr));
}

int ir_array_size(MlirAttribute array) {
  return ir_is_array(array) ? (int)mlirDenseArrayGetNumElements(array) : 0;
}

int64_t ir_array_at(MlirAttribute array, int index) {
  if (!is_index(index, ir_array_size(array))) return 0;
  return mlirAttributeIsADenseI32Array(array) ? mlirDenseI32ArrayGetElement(array, index)
                                              : mlirDenseI64ArrayGetElement(array, index);
}

void ir_set_attr(MlirOperation op, const char *name, MlirAttribute value) {
  mlirOperationSetAttributeByName(op, ir_ref(name), value);
}

void ir_set_int_attr(MlirOperation op, const char *name, int64_t value) {
  MlirType i64 = mlirIntegerTypeGet(mlirOperationGetContext(op), 64);
  ir_set_attr(op, name, mlirIntegerAttrGet(i64, value));
}

void ir_set_flag(MlirOperation op, const char *name) {
  ir_set_attr(op, name, mlirUnitAttrGet(mlirOperationGetContext(op)));
}

void ir_remove_attr(MlirOperation op, const char *name) {
  (void)mlirOperationRemoveAttributeByName(op, ir_ref(name));
}

ir_ops_t ir_block_ops(arena_t *arena, MlirBlock block) {
  ir_ops_t ops = {0};
  if (!IR_EXISTS(block)) return ops;
  IR_FOR_EACH_OP(op, block) { VEC_PUSH(arena, &ops, op); }
  return ops;
}

static void collect(arena_t *arena, MlirOperation root, op_t kind, bool inner_first,
                    ir_ops_t *ops) {
  for (int region = 0; region < ir_region_count(root); ++region) {
    MlirBlock block = ir_body(root, region);
    for (; IR_EXISTS(block); block = mlirBlockGetNextInRegion(block)) {
      IR_FOR_EACH_OP(op, block) {
        if (inner_first) collect(arena, op, kind, inner_first, ops);
        if (kind == OP_ANY || ir_is(op, kind)) VEC_PUSH(arena, ops, op);
        if (!inner_first) collect(arena, op, kind, inner_first, ops);
      }
    }
  }
}

ir_ops_t ir_collect(arena_t *arena, MlirOperation root, op_t kind) {
  ir_ops_t ops = {0};
  collect(arena, root, kind, false, &ops);
  return ops;
}

ir_ops_t ir_collect_inner_first(arena_t *arena, MlirOperation root, op_t kind) {
  ir_ops_t ops = {0};
  collect(arena, root, kind, true, &ops);
  return ops;
}

void ir_replace(MlirOperation op, ir_values_t results) {
  for (int i = 0; i < results.count; ++i)
    mlirValueReplaceAllUsesOfWith(ir_result(op, i), results.at[i]);
  mlirOperationDestroy(op);
}

void ir_replace_with(MlirOperation op, MlirValue result) { ir_replace(op, IR_VALUES(result)); }
