#include "lowering/analysis/access.h"

static access_t shaped_like(MlirType block) {
  access_t access = {.rank = ir_rank(block), .element = ir_element(block)};
  for (int axis = 0; axis < access.rank; ++axis) access.shape[axis] = ir_size(block, axis);
  return access;
}

access_t access_of(MlirOperation op) {
  bool is_read = ir_is(op, OP_TILE_READ);
  MlirValue data = ir_operand(op, ACCESS_DATA_OPERAND);
  access_t access = shaped_like(ir_type(is_read ? ir_result(op, 0) : data));
  access.origin = ir_operand(op, 0);
  access.enabled = ir_operand(op, ACCESS_ENABLED_OPERAND);
  access.padding = is_read ? data : IR_NO_VALUE;
  access.value = is_read ? IR_NO_VALUE : data;
  access.combine = ir_attr(op, "combine");
  for (int axis = 0; axis < access.rank; ++axis) {
    access.strides[axis] = ir_operand(op, ACCESS_DATA_OPERAND + 1 + axis);
    access.lower[axis] = ir_operand(op, access_lower_operand(access.rank, axis));
    access.upper[axis] = ir_operand(op, access_upper_operand(access.rank, axis));
  }
  return access;
}

access_t access_unbounded(ir_builder_t *b, MlirType block) {
  access_t access = shaped_like(block);
  access.enabled = ir_bool(b, true);
  for (int axis = 0; axis < access.rank; ++axis) {
    access.lower[axis] = ir_i64(b, 0);
    access.upper[axis] = ir_i64(b, access.shape[axis]);
  }
  return access;
}

MlirType access_block(const access_t *access) {
  ir_shape_t shape = {access->rank};
  for (int axis = 0; axis < access->rank; ++axis) shape.size[axis] = access->shape[axis];
  return ir_tensor_type(shape, access->element);
}

MlirOperation access_build(ir_builder_t *b, const access_t *access) {
  bool is_write = IR_EXISTS(access->value);
  ir_values_t operands =
      IR_VALUES(access->origin, access->enabled, is_write ? access->value : access->padding);
  const MlirValue *lists[] = {access->strides, access->lower, access->upper};
  for (int list = 0; list < COUNT_OF(lists); ++list) {
    for (int axis = 0; axis < access->rank; ++axis)
      VEC_PUSH(b->arena, &operands, lists[list][axis]);
  }
  if (is_write) {
    return IR_CREATE(b, OP_TILE_WRITE, operands, .attrs = IR_ATTRS({"combine", access->combine}));
  }
  return IR_CREATE(b, OP_TILE_READ, operands, IR_TYPES(access_block(access)));
}

MlirValue access_advance(ir_builder_t *b, MlirValue pointer, MlirValue elements) {
  return ir_equals_int(elements, 0) ? pointer : ir_binary(b, OP_TD_ADD_PTR, pointer, elements);
}

MlirValue access_clamp(ir_builder_t *b, MlirValue bound, int64_t size) {
  MlirValue zero = ir_i64(b, 0);
  return ir_resize_signed(b, ir_clamp(b, bound, zero, ir_i64(b, size)), 32);
}

bool access_checks_lower(const access_t *access, int axis) {
  int64_t bound = 0;
  return !ir_match_int(access->lower[axis], &bound) || bound > 0;
}

bool access_checks_upper(const access_t *access, int axis) {
  int64_t bound = 0;
  return !ir_match_int(access->upper[axis], &bound) || bound < access->shape[axis];
}

bool access_is_always_enabled(const access_t *access) { return ir_equals_int(access->enabled, 1); }

bool access_is_in_bounds(const access_t *access) {
  for (int axis = 0; axis < access->rank; ++axis) {
    if (access_checks_lower(access, axis) || access_checks_upper(access, axis)) return false;
  }
  return access_is_always_enabled(access);
}

int access_contiguous_axis(const access_t *access) {
  int found = -1;
  for (int axis = 0; axis < access->rank; ++axis) {
    if (!ir_equals_int(access->strides[axis], 1)) continue;
    if (found < 0 || access->shape[axis] > 1 || access->shape[found] == 1) found = axis;
  }
  return found;
}

// The fallback carries the mark too, because canonicalisation drops it from branches it merges.
bool access_is_guard(MlirOperation op) {
  if (!ir_is(op, OP_SCF_IF) || !IR_EXISTS(ir_body(op, 1))) return false;
  IR_FOR_EACH_OP(nested, ir_body(op, 1)) {
    if (ir_region_count(nested) == 0 && ir_has_attr(nested, ACCESS_GUARDED)) return true;
  }
  return false;
}

bool access_is_in_fallback(MlirOperation op) {
  MlirOperation parent = ir_parent(op);
  return access_is_guard(parent) && IR_SAME(mlirOperationGetBlock(op), ir_body(parent, 1));
}
