// A thread's registers, and its place in a layout.
#include "lowering/amd/emit/thread.h"

#include <stdlib.h>

ir_values_t amd_get(const amd_thread_t *t, MlirValue value) {
  return *(const ir_values_t *)map_get(&t->registers, value.ptr);
}

void amd_put(amd_thread_t *t, MlirValue value, ir_values_t registers) {
  ir_values_t *kept = MAP_RECORD(&t->registers, value.ptr, ir_values_t);
  *kept = (ir_values_t){0};
  for (int i = 0; i < registers.count; ++i) VEC_PUSH(t->pass->arena, kept, registers.at[i]);
}

ir_values_t amd_define(amd_thread_t *t, MlirValue value) {
  amd_layout_t layout = amd_layout_of(value);
  int count = (int)amd_register_count(&layout);
  ir_values_t registers = {ARENA_NEW(t->pass->arena, MlirValue, count), count};
  *MAP_RECORD(&t->registers, value.ptr, ir_values_t) = registers;
  return registers;
}

MlirType amd_type(const amd_thread_t *t, const char *text) {
  return mlirTypeParseGet(t->b->context, ir_ref(text));
}

MlirType amd_register_type(const amd_thread_t *t, MlirType type) {
  MlirType element = ir_element(type);
  return ir_is_ptr(element) || ir_bits(element) == 8 ? ir_int_type(t->b, ir_bits(element))
                                                     : element;
}

MlirValue amd_bitcast(amd_thread_t *t, MlirValue value, MlirType type) {
  if (IR_SAME(ir_type(value), type)) return value;
  return IR_CREATE_VALUE(t->b, OP_LLVM_BITCAST, IR_VALUES(value), IR_TYPES(type));
}

MlirValue amd_pack(amd_thread_t *t, ir_values_t registers, const int *members, int count) {
  if (count == 1) return registers.at[members[0]];
  ir_values_t elements = {0};
  for (int i = 0; i < count; ++i) VEC_PUSH(t->pass->arena, &elements, registers.at[members[i]]);
  MlirValue permuted = amd_permute_bytes(t, elements);
  if (IR_EXISTS(permuted)) return permuted;
  return IR_CREATE_VALUE(t->b, OP_VECTOR_FROM_ELEMENTS, elements,
                         IR_TYPES(ir_vector_type(count, ir_type(elements.at[0]))));
}

void amd_unpack(amd_thread_t *t, MlirValue vector, ir_values_t registers, const int *members) {
  if (ir_rank(ir_type(vector)) == 0) {
    registers.at[members[0]] = vector;
    return;
  }
  ir_types_t types = {0};
  for (int i = 0; i < ir_size(ir_type(vector), 0); ++i)
    VEC_PUSH(t->pass->arena, &types, ir_element(ir_type(vector)));
  MlirOperation elements = IR_CREATE(t->b, OP_VECTOR_TO_ELEMENTS, IR_VALUES(vector), types);
  for (int i = 0; i < types.count; ++i) registers.at[members[i]] = ir_result(elements, i);
}

ir_values_t amd_pack_all(amd_thread_t *t, const amd_layout_t *layout, const amd_vector_t *vector,
                         ir_values_t registers) {
  ir_values_t vectors = {0};
  int members[AMD_MAX_VECTOR];
  for (int i = 0; i < registers.count; ++i)
    if (amd_vector_from(layout, vector, i, members))
      VEC_PUSH(t->pass->arena, &vectors, amd_pack(t, registers, members, 1 << vector->bits));
  return vectors;
}

int amd_unpack_all(amd_thread_t *t, const amd_layout_t *layout, const amd_vector_t *vector,
                   ir_values_t vectors, ir_values_t registers) {
  int taken = 0;
  int members[AMD_MAX_VECTOR];
  for (int i = 0; i < registers.count; ++i)
    if (amd_vector_from(layout, vector, i, members))
      amd_unpack(t, vectors.at[taken++], registers, members);
  return taken;
}

MlirValue amd_id_bits(amd_thread_t *t, int mask) {
  return ir_and(t->b, t->id, ir_i32(t->b, mask & ~t->idle & ((1 << t->config.thread_bits) - 1)));
}

MlirValue amd_weigh_id(amd_thread_t *t, const int64_t weights[AMD_MAX_THREAD_BITS]) {
  MlirValue total = ir_i32(t->b, 0);
  for (int first = 0, end = 1; first < t->config.thread_bits; first = end++) {
    int64_t weight = weights[first];
    if (weight == 0) continue;
    // Bits whose weights double are one field, which one multiplication weighs.
    while (end < t->config.thread_bits && weights[end] == 2 * weights[end - 1]) ++end;
    MlirValue field = amd_id_bits(t, (1 << end) - (1 << first));
    if (first) field = ir_binary_int(t->b, OP_SHRUI, field, first);
    total = ir_add(t->b, total, ir_mul_int(t->b, field, weight));
  }
  return total;
}

// Each bit of a pattern is a copy of its bit of the id. Those that lie equally far away take one
// shift together.
MlirValue amd_mix_id(amd_thread_t *t, const int64_t patterns[AMD_MAX_THREAD_BITS]) {
  MlirValue total = ir_i32(t->b, 0);
  for (int shift = 31; shift > -AMD_MAX_THREAD_BITS; --shift) {
    int mask = 0;
    for (int i = (int)max64(0, -shift); i < t->config.thread_bits; ++i)
      mask |= (int)((patterns[i] >> (i + shift)) & 1) << i;
    if (!mask) continue;
    MlirValue term =
        ir_binary_int(t->b, shift < 0 ? OP_SHRUI : OP_SHLI, amd_id_bits(t, mask), abs(shift));
    total = ir_equals_int(total, 0) ? term : ir_binary(t->b, OP_XORI, total, term);
  }
  return total;
}

MlirValue amd_thread_coordinate(amd_thread_t *t, const amd_layout_t *layout, int axis) {
  int64_t weights[AMD_MAX_THREAD_BITS] = {0};
  for (int i = 0; i < layout->thread_bits; ++i)
    if (layout->of[i].axis == axis) weights[i] = INT64_C(1) << layout->of[i].bit;
  return amd_weigh_id(t, weights);
}

MlirValue amd_coordinate(amd_thread_t *t, const amd_layout_t *layout, const amd_point_t *point,
                         int axis) {
  return ir_add_int(t->b, amd_thread_coordinate(t, layout, axis), point->at[axis]);
}

MlirValue amd_is_inside(amd_thread_t *t, const amd_layout_t *layout, const amd_point_t *point,
                        int axis) {
  int64_t room = layout->shape.size[axis] - point->at[axis];
  if (amd_thread_mask(layout, axis) < room) return ir_bool(t->b, true);
  return ir_cmpi_int(t->b, IR_ULT, amd_thread_coordinate(t, layout, axis), room);
}

MlirValue amd_is_real(amd_thread_t *t, const amd_layout_t *layout, const amd_point_t *point) {
  MlirValue is_real = ir_bool(t->b, true);
  for (int axis = 0; axis < layout->shape.rank; ++axis)
    is_real = ir_and(t->b, is_real, amd_is_inside(t, layout, point, axis));
  return is_real;
}

MlirValue amd_has_first_copy(amd_thread_t *t, const amd_layout_t *layout) {
  MlirValue copy = amd_id_bits(t, amd_copy_mask(layout));
  return ir_equals_int(copy, 0) ? ir_bool(t->b, true) : ir_cmpi_int(t->b, IR_EQ, copy, 0);
}

MlirOperation amd_if(amd_thread_t *t, MlirValue condition) {
  return ir_equals_int(condition, 1) ? IR_NO_OP : ir_if_begin(t->b, condition);
}

MlirValue amd_end_if(amd_thread_t *t, MlirOperation branch, MlirValue value, MlirValue otherwise) {
  if (!IR_EXISTS(branch)) return value;
  if (!IR_EXISTS(value)) {
    ir_if_end(t->b, branch, IR_NONE);
    return IR_NO_VALUE;
  }
  ir_else(t->b, &branch, IR_VALUES(value));
  return ir_if_end(t->b, branch, IR_VALUES(otherwise)).at[0];
}
