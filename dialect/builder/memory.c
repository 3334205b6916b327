// Rules for descriptors and for access through pointers.
#include "dialect/builder/builder.h"

enum { AXIS_SIZE = 1, AXIS_STRIDE, AXIS_BLOCK, OPERANDS_PER_AXIS = 3 };

// Makes and verifies an op without a result. td_build() verifies only the ops whose result it gets.
static MlirValue emit_effect(const call_t *call, op_t kind, ir_values_t operands) {
  if (!builder_failed(call->builder)) mlirOperationVerify(IR_CREATE(call->ir, kind, operands));
  return IR_NO_VALUE;
}

static MlirType pointee(const call_t *call) {
  MlirType type = ir_pointee(builder_common_element(call, 0, 1));
  if (!IR_EXISTS(type)) builder_fail(call->builder, "operand 1 must be a pointer");
  return type;
}

static MlirValue describe(const call_t *call) {
  if (call->count % OPERANDS_PER_AXIS != 1)
    return builder_fail(call->builder, "needs a TD_AXIS for each axis");
  arena_t *arena = call->ir->arena;
  MlirType element = pointee(call);
  ir_values_t operands = IR_VALUES(builder_value(call, 0));
  for (int i = AXIS_SIZE; i < call->count; i += OPERANDS_PER_AXIS)
    VEC_PUSH(arena, &operands, builder_index(call, i, 32));
  for (int i = AXIS_STRIDE; i < call->count; i += OPERANDS_PER_AXIS)
    VEC_PUSH(arena, &operands, builder_index(call, i, 64));
  ir_shape_t block = {0};
  int64_t max_size = INT32_MAX;
  for (int i = AXIS_BLOCK; i < call->count; i += OPERANDS_PER_AXIS) {
    block.size[block.rank] = builder_integer(call, i, 1, max_size);
    max_size /= block.size[block.rank++];
  }
  if (builder_failed(call->builder)) return IR_NO_VALUE;
  return IR_CREATE_VALUE(call->ir, OP_TD_MAKE_DESC, operands,
                         IR_TYPES(ir_desc_type(ir_tensor_type(block, element))));
}

static MlirType block_type(const call_t *call) {
  MlirType block = ir_desc_block(builder_common_element(call, 0, 1));
  if (!IR_EXISTS(block)) builder_fail(call->builder, "operand 1 must be a descriptor");
  return block;
}

static void push_offsets(const call_t *call, ir_values_t *operands) {
  for (int i = operands->count; i < call->count; ++i)
    VEC_PUSH(call->ir->arena, operands, builder_index(call, i, 32));
}

static MlirValue load(const call_t *call) {
  MlirType block = block_type(call);
  ir_values_t operands = IR_VALUES(builder_value(call, 0));
  push_offsets(call, &operands);
  if (builder_failed(call->builder)) return IR_NO_VALUE;
  return IR_CREATE_VALUE(call->ir, OP_TD_LOAD, operands, IR_TYPES(block));
}

static MlirValue store(const call_t *call) {
  MlirType block = block_type(call);
  if (!IR_EXISTS(block)) return IR_NO_VALUE;
  MlirValue value = builder_value_as(call, 1, ir_shape(block), ir_element(block));
  ir_values_t operands = IR_VALUES(builder_value(call, 0), value);
  push_offsets(call, &operands);
  return emit_effect(call, OP_TD_STORE, operands);
}

// All the operands, broadcast to one shape: pointers first, a mask at `mask_index`, and the others
// converted to the pointee's type.
static ir_values_t pointer_operands(const call_t *call, int mask_index) {
  MlirType element = pointee(call);
  ir_shape_t shape = builder_common_shape(call, 0, call->count);
  ir_values_t operands = {0};
  for (int i = 0; i < call->count && !builder_failed(call->builder); ++i) {
    MlirType type = i == 0 ? ir_ptr_type(element) : element;
    VEC_PUSH(
        call->ir->arena, &operands,
        i == mask_index ? builder_mask(call, i, shape) : builder_value_as(call, i, shape, type));
  }
  return operands;
}

static MlirType loaded_type(const call_t *call) {
  return ir_tensor_type(builder_common_shape(call, 0, call->count), pointee(call));
}

static MlirValue gather(const call_t *call) {
  ir_values_t operands = pointer_operands(call, 1);
  if (builder_failed(call->builder)) return IR_NO_VALUE;
  return IR_CREATE_VALUE(call->ir, OP_TD_GATHER, operands, IR_TYPES(loaded_type(call)));
}

static MlirValue scatter(const call_t *call) {
  return emit_effect(call, OP_TD_SCATTER, pointer_operands(call, 2));
}

static MlirValue atomic_add(const call_t *call) {
  ir_builder_t *b = call->ir;
  ir_values_t operands = pointer_operands(call, 2);
  if (builder_failed(call->builder)) return IR_NO_VALUE;
  return IR_CREATE_VALUE(
      b, OP_TD_ATOMIC, operands, IR_TYPES(loaded_type(call)),
      IR_ATTRS({"kind", ir_text_attr(b, "add")}, {"ordering", ir_text_attr(b, "relaxed")}));
}

const rule_t builder_memory_rules[] = {
    {"describe", describe, 1 + OPERANDS_PER_AXIS, 1 + (OPERANDS_PER_AXIS * TD_MAX_RANK)},
    {"load", load, 2, 1 + TD_MAX_RANK},
    {"store", store, 3, 2 + TD_MAX_RANK},
    {"gather", gather, 1, 3},
    {"scatter", scatter, 2, 3},
    {"atomic_add", atomic_add, 2, 3},
    {0},
};
