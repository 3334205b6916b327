#include "lowering/llvm/ops.h"

#include <mlir-c/Dialect/LLVM.h>
#include <string.h>

MlirType llvm_pointer_type(const ir_builder_t *b) { return mlirLLVMPointerTypeGet(b->context, 0); }

MlirValue llvm_pointer_from(ir_builder_t *b, MlirValue address) {
  return IR_CREATE_VALUE(b, OP_LLVM_INTTOPTR, IR_VALUES(address), IR_TYPES(llvm_pointer_type(b)));
}

MlirValue llvm_address_of(ir_builder_t *b, MlirValue pointer) {
  return IR_CREATE_VALUE(b, OP_LLVM_PTRTOINT, IR_VALUES(pointer), IR_TYPES(ir_int_type(b, 64)));
}

MlirValue llvm_element_at(ir_builder_t *b, MlirValue pointer, MlirValue index, MlirType element) {
  if (ir_equals_int(index, 0)) return pointer;
  const int32_t is_operand = INT32_MIN;
  return IR_CREATE_VALUE(b, OP_LLVM_GETELEMENTPTR, IR_VALUES(pointer, index),
                         IR_TYPES(ir_type(pointer)),
                         IR_ATTRS({"rawConstantIndices", ir_i32_array_attr(b, 1, &is_operand)},
                                  {"elem_type", mlirTypeAttrGet(element)}));
}

MlirValue llvm_advance(ir_builder_t *b, MlirValue pointer, MlirValue bytes) {
  return llvm_element_at(b, pointer, bytes, ir_int_type(b, 8));
}

MlirValue llvm_offset(ir_builder_t *b, MlirValue pointer, int64_t bytes) {
  return bytes ? llvm_advance(b, pointer, ir_i64(b, bytes)) : pointer;
}

MlirType llvm_pair_type(const ir_builder_t *b, MlirType first, MlirType second) {
  return mlirLLVMStructTypeLiteralGet(b->context, 2, (MlirType[]){first, second}, false);
}

MlirValue llvm_member(ir_builder_t *b, MlirValue pair, int64_t index) {
  return IR_CREATE_VALUE(b, OP_LLVM_EXTRACTVALUE, IR_VALUES(pair),
                         IR_TYPES(mlirLLVMStructTypeGetElementType(ir_type(pair), index)),
                         IR_ATTRS({"position", ir_i64_array_attr(b, 1, &index)}));
}

MlirValue llvm_load(ir_builder_t *b, MlirValue pointer, MlirType type) {
  return IR_CREATE_VALUE(b, OP_LLVM_LOAD, IR_VALUES(pointer), IR_TYPES(type),
                         IR_ATTRS({"alignment", ir_i64_attr(b, 1)}));
}

MlirValue llvm_load_field(ir_builder_t *b, MlirValue record, size_t offset, MlirType type) {
  return llvm_load(b, llvm_offset(b, record, (int64_t)offset), type);
}

void llvm_store(ir_builder_t *b, MlirValue pointer, MlirValue value) {
  IR_CREATE(b, OP_LLVM_STORE, IR_VALUES(value, pointer),
            .attrs = IR_ATTRS({"alignment", ir_i64_attr(b, 1)}));
}

void llvm_mark_volatile(MlirValue value) {
  if (ir_is(ir_producer(value), OP_CMPI)) value = ir_operand(ir_producer(value), 0);
  ir_set_flag(ir_producer(value), "volatile_");
}

static MlirAttribute scope_attr(ir_builder_t *b, llvm_sync_t sync) {
  return sync.scope ? ir_text_attr(b, sync.scope) : mlirAttributeGetNull();
}

MlirValue llvm_atomic(ir_builder_t *b, const char *kind, llvm_sync_t sync, MlirValue pointer,
                      MlirValue value) {
  // LLVM's numbers for the operations.
  static const struct {
    const char *kind;
    int on_integers, on_floats;
  } operations[] = {{"xchg", 0, 0}, {"add", 1, 11}, {"and", 3},  {"or", 5},   {"xor", 6},
                    {"max", 7, 13}, {"min", 8, 14}, {"umax", 9}, {"umin", 10}};
  int number = 0;
  for (int i = 0; i < COUNT_OF(operations); ++i)
    if (strcmp(kind, operations[i].kind) == 0)
      number = ir_is_float(ir_type(value)) ? operations[i].on_floats : operations[i].on_integers;
  return IR_CREATE_VALUE(
      b, OP_LLVM_ATOMICRMW, IR_VALUES(pointer, value), IR_TYPES(ir_type(value)),
      IR_ATTRS({"bin_op", ir_i64_attr(b, number)}, {"ordering", ir_i64_attr(b, sync.order)},
               {"syncscope", scope_attr(b, sync)}));
}

// A comparison that fails writes nothing, and so has nothing to release.
static llvm_order_t order_on_failure(llvm_order_t order) {
  if (order == ORDER_RELEASE) return ORDER_MONOTONIC;
  return order == ORDER_ACQUIRE_RELEASE ? ORDER_ACQUIRE : order;
}

MlirValue llvm_compare_and_swap(ir_builder_t *b, llvm_sync_t sync, MlirValue pointer,
                                MlirValue expected, MlirValue value) {
  MlirValue bits = ir_as_int(b, value);

  MlirValue outcome =
      IR_CREATE_VALUE(b, OP_LLVM_CMPXCHG, IR_VALUES(pointer, ir_as_int(b, expected), bits),
                      IR_TYPES(llvm_pair_type(b, ir_type(bits), ir_int_type(b, 1))),
                      IR_ATTRS({"success_ordering", ir_i64_attr(b, sync.order)},
                               {"failure_ordering", ir_i64_attr(b, order_on_failure(sync.order))},
                               {"syncscope", scope_attr(b, sync)}));
  return ir_bitcast(b, llvm_member(b, outcome, 0), ir_type(value));
}

MlirValue llvm_mul_add(ir_builder_t *b, MlirValue x, MlirValue y, MlirValue z) {
  return IR_CREATE_VALUE(b, OP_LLVM_INTR_FMULADD, IR_VALUES(x, y, z), IR_TYPES(ir_type(x)));
}

MlirValue llvm_lane(ir_builder_t *b, MlirValue vector, MlirValue lane) {
  if (ir_rank(ir_type(vector)) == 0) return vector;
  return IR_CREATE_VALUE(b, OP_LLVM_EXTRACTELEMENT, IR_VALUES(vector, lane),
                         IR_TYPES(ir_element(ir_type(vector))));
}

MlirValue llvm_with_lane(ir_builder_t *b, MlirValue vector, MlirValue lane, MlirValue scalar) {
  if (ir_rank(ir_type(vector)) == 0) return scalar;
  return IR_CREATE_VALUE(b, OP_LLVM_INSERTELEMENT, IR_VALUES(vector, scalar, lane),
                         IR_TYPES(ir_type(vector)));
}

MlirValue llvm_shuffle(ir_builder_t *b, MlirValue low, MlirValue high, int count,
                       const int32_t *picks) {
  return IR_CREATE_VALUE(b, OP_LLVM_SHUFFLEVECTOR, IR_VALUES(low, high),
                         IR_TYPES(ir_vector_type(count, ir_element(ir_type(low)))),
                         IR_ATTRS({"mask", ir_i32_array_attr(b, count, picks)}));
}

MlirValue llvm_any(ir_builder_t *b, MlirValue mask) {
  if (ir_rank(ir_type(mask)) == 0) return mask;
  return IR_CREATE_VALUE(b, OP_LLVM_INTR_VECTOR_REDUCE_OR, IR_VALUES(mask),
                         IR_TYPES(ir_int_type(b, 1)));
}

MlirValue llvm_all(ir_builder_t *b, MlirValue mask) {
  return ir_not(b, llvm_any(b, ir_not(b, mask)));
}

MlirValue llvm_constant_data(ir_builder_t *b, const void *bytes, size_t size) {
  MlirOperation module = mlirBlockGetParentOperation(b->block);
  while (!ir_is(module, OP_BUILTIN_MODULE)) module = ir_parent(module);
  ir_ops_t neighbours = ir_block_ops(b->arena, ir_body(module, 0));
  const char *name = arena_format(b->arena, "td.constant.%d", neighbours.count);

  ir_builder_t top = ir_builder_at_start(b->arena, ir_body(module, 0), b->location);
  MlirType type = mlirLLVMArrayTypeGet(ir_int_type(b, 8), (unsigned)size);
  IR_CREATE(&top, OP_LLVM_MLIR_GLOBAL, .regions = 1,
            .attrs = IR_ATTRS(
                {"sym_name", ir_text_attr(b, name)}, {"global_type", mlirTypeAttrGet(type)},
                {"constant", mlirUnitAttrGet(b->context)},
                {"linkage", ir_parse_attr(b, "#llvm.linkage<private>")},
                {"value", mlirStringAttrGet(b->context, mlirStringRefCreate(bytes, size))}));
  return IR_CREATE_VALUE(
      b, OP_LLVM_MLIR_ADDRESSOF, IR_NONE, IR_TYPES(llvm_pointer_type(b)),
      IR_ATTRS({"global_name", mlirFlatSymbolRefAttrGet(b->context, ir_ref(name))}));
}

MlirValue llvm_constant_string(ir_builder_t *b, const char *text) {
  return llvm_constant_data(b, text, strlen(text) + 1);
}

static MlirOperation create_call(ir_builder_t *b, op_t kind, MlirAttribute intrinsic,
                                 ir_values_t operands, ir_types_t results) {
  const int32_t segments[] = {operands.count, 0};
  return IR_CREATE(
      b, kind, operands, results,
      IR_ATTRS({"intrin", intrinsic}, {"operandSegmentSizes", ir_i32_array_attr(b, 2, segments)},
               {"op_bundle_sizes", ir_i32_array_attr(b, 0, NULL)}));
}

MlirOperation llvm_call(ir_builder_t *b, ir_values_t operands, ir_types_t results) {
  return create_call(b, OP_LLVM_CALL, mlirAttributeGetNull(), operands, results);
}

MlirValue llvm_intrinsic(ir_builder_t *b, const char *name, ir_values_t operands, MlirType result) {
  ir_types_t results = {&result, IR_EXISTS(result)};
  return ir_result(create_call(b, OP_LLVM_CALL_INTRINSIC, ir_text_attr(b, name), operands, results),
                   0);
}
