// td-import's rules for block pointers. A block pointer becomes a list of scalars: a base, an i32
// shape, i64 strides and i32 offsets. So a loop that advances one just carries integers. Triton
// gives the bounds checks and the padding with each access, so each access makes a descriptor of
// its own, or else a tensor of pointers and a mask.
#include <tdkit/abi.h>

#include "dialect/tt/tt.h"
#include "lowering/analysis/access.h"
#include "lowering/import/import.h"

typedef struct {
  MlirType block;
  int rank;
  MlirValue base;
  const MlirValue *shape, *strides, *offsets;
  bool is_checked[IR_MAX_RANK];
  MlirValue padding;  // Null for zero.
  MlirValue stored;   // Null for a load.
} block_access_t;

bool import_is_block_pointer(MlirType type) {
  return IR_EXISTS(tt_pointee(type)) && ir_is_tensor(tt_pointee(type));
}

ir_types_t import_block_pointer_types(ir_builder_t *b, MlirType type) {
  static const int widths[] = {32, 64, 32};
  MlirType block = import_type(tt_pointee(type));
  ir_types_t types = {0};
  VEC_PUSH(b->arena, &types, ir_ptr_type(ir_element(block)));
  for (int part = 0; part < COUNT_OF(widths); ++part)
    for (int axis = 0; axis < ir_rank(block); ++axis)
      VEC_PUSH(b->arena, &types, ir_int_type(b, widths[part]));
  return types;
}

// Clamps a size from i64 to i32. That loses nothing, since the i32 offsets cannot reach further.
static MlirValue narrow_extent(ir_builder_t *b, MlirValue extent) {
  MlirValue source = ir_operand(ir_producer_if(extent, OP_EXTSI), 0);
  if (IR_EXISTS(source)) return ir_resize_signed(b, source, 32);
  int64_t number = 0;
  if (ir_match_int(extent, &number)) return ir_i32(b, min64(max64(number, 0), INT32_MAX));
  return access_clamp(b, extent, INT32_MAX);
}

bool import_make_block_pointer(import_t *import, MlirOperation op) {
  ir_values_t parts = import_operands(import, op);
  for (int axis = 0; axis < (parts.count - 1) / 3; ++axis)
    parts.at[1 + axis] = narrow_extent(&import->builder, parts.at[1 + axis]);
  return import_define_all(import, IR_VALUES(ir_result(op, 0)), parts);
}

bool import_advance(import_t *import, MlirOperation op) {
  ir_values_t parts = import_operands(import, op);  // The pointer's parts, then the steps.
  int rank = ir_operand_count(op) - 1;
  MlirValue *steps = parts.at + parts.count - rank;
  MlirValue *offsets = steps - rank;
  for (int axis = 0; axis < rank; ++axis)
    offsets[axis] = ir_add(&import->builder, offsets[axis], steps[axis]);
  return import_define_all(import, IR_VALUES(ir_result(op, 0)), parts);
}

static MlirOperation access_through_descriptor(ir_builder_t *b, const block_access_t *access) {
  ir_values_t layout = IR_VALUES(access->base);
  for (int axis = 0; axis < access->rank; ++axis) VEC_PUSH(b->arena, &layout, access->shape[axis]);
  for (int axis = 0; axis < access->rank; ++axis)
    VEC_PUSH(b->arena, &layout, access->strides[axis]);
  if (IR_EXISTS(access->padding)) VEC_PUSH(b->arena, &layout, access->padding);

  ir_values_t operands =
      IR_VALUES(IR_CREATE_VALUE(b, OP_TD_MAKE_DESC, layout, IR_TYPES(ir_desc_type(access->block))));
  if (IR_EXISTS(access->stored)) VEC_PUSH(b->arena, &operands, access->stored);
  int32_t unchecked[IR_MAX_RANK];
  int unchecked_count = 0;
  for (int axis = 0; axis < access->rank; ++axis) {
    VEC_PUSH(b->arena, &operands, access->offsets[axis]);
    if (!access->is_checked[axis]) unchecked[unchecked_count++] = axis;
  }
  MlirAttribute axes =
      unchecked_count ? ir_i32_array_attr(b, unchecked_count, unchecked) : mlirAttributeGetNull();
  ir_attrs_t attrs = IR_ATTRS({"unchecked_lower", axes}, {"unchecked_upper", axes});
  if (IR_EXISTS(access->stored)) return IR_CREATE(b, OP_TD_STORE, operands, .attrs = attrs);
  return IR_CREATE(b, OP_TD_LOAD, operands, IR_TYPES(access->block), attrs);
}

static MlirValue wide_splat(ir_builder_t *b, MlirValue scalar, MlirType line) {
  return ir_splat(b, ir_resize_signed(b, scalar, 64), line);
}

static MlirOperation access_through_pointers(ir_builder_t *b, const block_access_t *access) {
  MlirValue pointers = ir_splat(b, access->base, access->block);
  MlirValue mask = ir_int(b, ir_with_int_element(access->block, 1), 1);
  for (int axis = 0; axis < access->rank; ++axis) {
    MlirValue range = ir_range(b, ir_size(access->block, axis));
    MlirType line = ir_type(range);
    MlirValue index = ir_resize_signed(b, range, 64);
    index = ir_add(b, wide_splat(b, access->offsets[axis], line), index);
    MlirValue offset = ir_mul(b, index, wide_splat(b, access->strides[axis], line));
    pointers = ir_binary(b, OP_TD_ADD_PTR, pointers, ir_spread(b, offset, axis, access->block));
    if (!access->is_checked[axis]) continue;
    MlirValue inside = ir_cmpi_int(b, IR_SGE, index, 0);
    inside = ir_and(b, inside, ir_cmpi(b, IR_SLT, index, wide_splat(b, access->shape[axis], line)));
    mask = ir_and(b, mask, ir_spread(b, inside, axis, access->block));
  }
  if (IR_EXISTS(access->stored))
    return IR_CREATE(b, OP_TD_SCATTER, IR_VALUES(pointers, access->stored, mask));
  ir_values_t operands = IR_VALUES(pointers, mask);
  if (IR_EXISTS(access->padding))
    VEC_PUSH(b->arena, &operands, ir_splat(b, access->padding, access->block));
  return IR_CREATE(b, OP_TD_GATHER, operands, IR_TYPES(access->block));
}

bool import_block_pointer_access(import_t *import, MlirOperation op) {
  ir_builder_t *b = &import->builder;
  bool is_store = ir_is(op, OP_TT_STORE);
  if (ir_operand_count(op) > 1 + is_store)
    return pass_error(import->pass, op, "an access through a block pointer takes no mask");

  MlirType block = import_type(tt_pointee(ir_type(ir_operand(op, 0))));
  const MlirValue *parts = import_value(import, ir_operand(op, 0)).at;
  int rank = ir_rank(block);
  block_access_t access = {block, rank, parts[0], .shape = parts + 1};
  access.strides = access.shape + rank;
  access.offsets = access.strides + rank;
  access.padding = import_padding(b, op, ir_element(block));
  access.stored = import_operand(import, op, 1);
  MlirAttribute checked = ir_attr(op, "boundaryCheck");
  for (int i = 0; i < ir_array_size(checked); ++i) {
    int64_t axis = ir_array_at(checked, i);
    if (axis < 0 || axis >= rank)
      return pass_error(import->pass, op, "the block has no axis %d to check", (int)axis);
    access.is_checked[axis] = true;
  }

  bool needs_pointers = import->masks_block_pointers || rank > TD_MAX_RANK;
  MlirOperation made =
      needs_pointers ? access_through_pointers(b, &access) : access_through_descriptor(b, &access);
  return is_store || import_define(import, op, ir_result(made, 0));
}
