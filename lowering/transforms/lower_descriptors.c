// td-lower-descriptors: turns each descriptor access into an address, a valid window and a
// padding, once, so that no target needs to know what a descriptor is.
//
//   %d = td.make_desc %p, [%n], [%s]   =>   %origin = td.add_ptr %p, %i * %s
//   td.load %d[%i]                          tile.read %origin strides [%s] from [-%i] to [%n - %i]
//
// Needs:    td-expand-descriptors.
// Promises: no descriptor is left. Blocks are tile.read and tile.write; scattered rows are masked
//           td.gather and td.scatter. All address arithmetic is 64-bit.
#include "lowering/analysis/access.h"
#include "lowering/analysis/remarks.h"
#include "lowering/transforms/passes.h"

typedef struct {
  MlirType block;
  MlirValue base, padding;
  MlirValue sizes[ACCESS_MAX_RANK], strides[ACCESS_MAX_RANK];  // i64
} descriptor_t;

static descriptor_t descriptor_of(ir_builder_t *b, MlirValue value) {
  MlirOperation make = ir_producer(value);
  descriptor_t desc = {ir_desc_block(ir_type(value)), ir_operand(make, 0)};
  int rank = ir_rank(desc.block);
  for (int axis = 0; axis < rank; ++axis) {
    desc.sizes[axis] = ir_resize_signed(b, ir_operand(make, 1 + axis), 64);
    desc.strides[axis] = ir_operand(make, 1 + rank + axis);
  }
  bool has_padding = ir_operand_count(make) > 1 + 2 * rank;
  desc.padding = has_padding ? ir_operand(make, 1 + 2 * rank) : ir_zero(b, ir_element(desc.block));
  return desc;
}

static bool lists_axis(MlirOperation op, const char *name, int axis) {
  MlirAttribute axes = ir_attr(op, name);
  for (int i = 0; i < ir_array_size(axes); ++i) {
    if (ir_array_at(axes, i) == axis) return true;
  }
  return false;
}

static void lower_block(ir_builder_t *b, MlirOperation op, const descriptor_t *desc) {
  bool is_store = ir_is(op, OP_TD_STORE);
  access_t access = access_unbounded(b, desc->block);
  MlirValue distance = ir_i64(b, 0);
  for (int axis = 0; axis < access.rank; ++axis) {
    MlirValue offset = ir_resize_signed(b, ir_operand(op, (is_store ? 2 : 1) + axis), 64);
    access.strides[axis] = desc->strides[axis];
    distance = ir_add(b, distance, ir_mul(b, offset, desc->strides[axis]));
    if (!lists_axis(op, "unchecked_lower", axis)) {
      access.lower[axis] = ir_sub(b, ir_i64(b, 0), offset);
    }
    if (!lists_axis(op, "unchecked_upper", axis)) {
      access.upper[axis] = ir_sub(b, desc->sizes[axis], offset);
    }
  }
  access.origin = access_advance(b, desc->base, distance);
  access.padding = desc->padding;
  access.value = is_store ? ir_operand(op, 1) : IR_NO_VALUE;
  access.combine = ir_attr(op, "combine");
  ir_replace(op, ir_results(b->arena, access_build(b, &access)));
}

static void lower_rows(ir_builder_t *b, MlirOperation op, const descriptor_t *desc) {
  bool is_store = ir_is(op, OP_TD_STORE_ROWS);
  int first = is_store ? 2 : 1;
  MlirType tile = ir_type(is_store ? ir_operand(op, 1) : ir_result(op, 0));
  MlirValue columns = ir_range(b, ir_size(tile, 1));
  MlirValue column =
      ir_splat(b, ir_resize_signed(b, ir_operand(op, first + 1), 64), ir_type(columns));
  MlirValue indices[2] = {ir_resize_signed(b, ir_operand(op, first), 64),
                          ir_add(b, column, ir_resize_signed(b, columns, 64))};
  MlirValue pointers = ir_splat(b, desc->base, tile);
  MlirValue mask = ir_splat(b, ir_bool(b, true), tile);
  for (int axis = 0; axis < 2; ++axis) {
    MlirValue index = indices[axis];
    MlirValue size = ir_splat(b, desc->sizes[axis], ir_type(index));
    MlirValue not_before = ir_cmpi_int(b, IR_SGE, index, 0);
    MlirValue inside = ir_and(b, not_before, ir_cmpi(b, IR_SLT, index, size));
    MlirValue offsets = ir_mul(b, index, ir_splat(b, desc->strides[axis], ir_type(index)));
    pointers = access_advance(b, pointers, ir_spread(b, offsets, axis, tile));
    mask = ir_and(b, mask, ir_spread(b, inside, axis, tile));
  }
  if (is_store) {
    IR_CREATE(b, OP_TD_SCATTER, IR_VALUES(pointers, ir_operand(op, 1), mask));
    mlirOperationDestroy(op);
    return;
  }
  ir_values_t operands = IR_VALUES(pointers, mask, ir_splat(b, desc->padding, tile));
  ir_replace_with(op, IR_CREATE_VALUE(b, OP_TD_GATHER, operands, IR_TYPES(tile)));
}

static bool lower_descriptors(pass_t *pass, MlirOperation function) {
  VEC_FOR_EACH(op, ir_collect(pass->arena, function, OP_ANY)) {
    if (!IR_IS_ANY(op, OP_TD_LOAD, OP_TD_STORE, OP_TD_LOAD_ROWS, OP_TD_STORE_ROWS)) continue;
    if (!IR_EXISTS(ir_producer_if(ir_operand(op, 0), OP_TD_MAKE_DESC))) {
      return pass_error(pass, op, "the descriptor must come from td.make_desc");
    }
    ir_builder_t b = ir_builder_before(pass->arena, op);
    descriptor_t desc = descriptor_of(&b, ir_operand(op, 0));
    if (IR_IS_ANY(op, OP_TD_LOAD, OP_TD_STORE)) {
      pass_remark(pass, op, "%s %s: already a descriptor", ir_is(op, OP_TD_LOAD) ? "load" : "store",
                  remark_block(pass->arena, desc.block));
      lower_block(&b, op, &desc);
    } else {
      lower_rows(&b, op, &desc);
    }
  }
  VEC_FOR_EACH(make, ir_collect(pass->arena, function, OP_TD_MAKE_DESC)) {
    if (ir_use_count(ir_result(make, 0)) == 0) mlirOperationDestroy(make);
  }
  return true;
}

const pass_info_t pass_lower_descriptors = {"td-lower-descriptors",
                                            "Turn descriptor accesses into tile reads and writes",
                                            .on_function = lower_descriptors};
