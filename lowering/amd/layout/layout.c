#include "lowering/amd/layout/layout.h"

#include "lowering/analysis/axes.h"

amd_layout_t amd_layout_of_copies(ir_shape_t shape, int thread_bits) {
  amd_layout_t layout = {shape, thread_bits};
  for (int t = 0; t < AMD_MAX_THREAD_BITS; ++t) layout.of[t] = AMD_COPIES;
  return layout;
}

void amd_layout_set(amd_layout_t *layout, int t, amd_bit_t bit) {
  bool exists = bit.axis >= 0 && bit.axis < layout->shape.rank && bit.bit >= 0 && bit.bit < 62 &&
                (INT64_C(1) << bit.bit) < layout->shape.size[bit.axis];
  layout->of[t] = exists ? bit : AMD_COPIES;
}

bool amd_same_spread(const amd_layout_t *a, const amd_layout_t *b) {
  for (int t = 0; t < AMD_MAX_THREAD_BITS; ++t)
    if (!amd_same_bit(a->of[t], b->of[t])) return false;
  return true;
}

amd_layout_t amd_layout_onto(const amd_layout_t *layout, ir_shape_t shape, const int *axis_to) {
  amd_layout_t result = amd_layout_of_copies(shape, layout->thread_bits);
  for (int t = 0; t < layout->thread_bits; ++t) {
    amd_bit_t bit = layout->of[t];
    if (bit.axis >= 0)
      amd_layout_set(&result, t, axis_to ? amd_bit(axis_to[bit.axis], bit.bit) : bit);
  }
  return result;
}

static int64_t stride_of(const ir_shape_t *shape, int axis) {
  int64_t stride = 1;
  for (int inner = axis + 1; inner < shape->rank; ++inner) stride *= shape->size[inner];
  return stride;
}

// A bit survives a reshape if its axis does, or if it is a digit of the flat index on both sides.
static amd_bit_t reshaped_bit(const ir_shape_t *from, amd_bit_t bit, const ir_shape_t *to) {
  int64_t size = from->size[bit.axis];
  int64_t weight = stride_of(from, bit.axis) << bit.bit;
  for (int axis = 0; axis < to->rank; ++axis) {
    int64_t stride = stride_of(to, axis);
    if (to->size[axis] == size && stride == stride_of(from, bit.axis))
      return amd_bit(axis, bit.bit);
    if (weight % stride != 0 || !is_power_of_two(weight / stride)) continue;
    if (size % (INT64_C(2) << bit.bit) == 0 && to->size[axis] % (2 * weight / stride) == 0)
      return amd_bit(axis, floor_log2(weight / stride));
  }
  return AMD_COPIES;
}

static bool layout_reshaped(const amd_layout_t *layout, ir_shape_t shape,
                            amd_layout_t *out_layout) {
  *out_layout = amd_layout_of_copies(shape, layout->thread_bits);
  for (int t = 0; t < layout->thread_bits; ++t) {
    if (layout->of[t].axis < 0) continue;
    out_layout->of[t] = reshaped_bit(&layout->shape, layout->of[t], &shape);
    if (out_layout->of[t].axis < 0) return false;
  }
  return true;
}

// A part of a tensor stays in its threads if it starts where the pattern of threads does.
static bool layout_across_cut(MlirOperation op, const amd_layout_t *from, ir_shape_t shape,
                              amd_layout_t *out_layout) {
  *out_layout = amd_layout_onto(from, shape, NULL);
  for (int axis = 0; axis < shape.rank; ++axis) {
    int64_t offset = 0;
    if (ir_is(op, OP_TD_SLICE))
      offset = ir_array_at(ir_attr(op, "offsets"), axis);
    else if (axis == ir_int_attr(op, "axis", 0))
      offset = ir_size(ir_type(ir_operand(op, 0)), axis);
    if (offset && largest_power_of_two_in(offset) <= amd_thread_mask(from, axis)) return false;
  }
  return amd_same_spread(from, out_layout);
}

bool amd_layout_before(MlirOperation op, int index, const amd_layout_t *result,
                       amd_layout_t *out_layout) {
  ir_shape_t shape = ir_shape(ir_type(ir_operand(op, index)));
  if (ir_is(op, OP_TD_RESHAPE)) return layout_reshaped(result, shape, out_layout);
  if (IR_IS_ANY(op, OP_TD_SLICE, OP_TD_CONCAT))
    return layout_across_cut(op, result, shape, out_layout);
  if (!IR_IS_ANY(op, OP_TD_BROADCAST, OP_TD_TRANSPOSE)) return false;
  int axis_to[IR_MAX_RANK] = {0};
  for (int axis = 0; axis < shape.rank; ++axis) axis_to[axis] = axes_to_operand(op, 0, axis);
  *out_layout = amd_layout_onto(result, shape, axis_to);
  return true;
}

bool amd_layout_after(MlirOperation op, const amd_layout_t *operand, amd_layout_t *out_layout) {
  ir_shape_t shape = ir_shape(ir_type(ir_result(op, 0)));
  if (ir_is(op, OP_TD_RESHAPE)) return layout_reshaped(operand, shape, out_layout);
  if (IR_IS_ANY(op, OP_TD_SLICE, OP_TD_CONCAT))
    return layout_across_cut(op, operand, shape, out_layout);
  if (!IR_IS_ANY(op, OP_TD_REDUCE, OP_TD_TRANSPOSE)) return false;
  int axis_to[IR_MAX_RANK] = {0};
  for (int axis = 0; axis < operand->shape.rank; ++axis)
    axis_to[axis] = axes_to_result(op, 0, axis);
  *out_layout = amd_layout_onto(operand, shape, axis_to);
  return true;
}

int64_t amd_thread_mask(const amd_layout_t *layout, int axis) {
  int64_t mask = 0;
  for (int t = 0; t < layout->thread_bits; ++t)
    if (layout->of[t].axis == axis) mask |= INT64_C(1) << layout->of[t].bit;
  return mask;
}

int amd_copy_mask(const amd_layout_t *layout) {
  int mask = 0;
  for (int t = 0; t < layout->thread_bits; ++t)
    if (layout->of[t].axis < 0) mask |= 1 << t;
  return mask;
}

int amd_thread_bit_for(const amd_layout_t *layout, amd_bit_t bit) {
  for (int t = 0; t < layout->thread_bits; ++t)
    if (amd_same_bit(layout->of[t], bit)) return t;
  return -1;
}

// How many numbers below `limit` have no bit of `mask`.
static int64_t count_below(int64_t limit, int64_t mask) {
  int64_t count = 0;
  for (int bit = floor_log2(limit | 1); bit >= 0; --bit) {
    if (!((limit >> bit) & 1)) continue;
    count += INT64_C(1) << __builtin_popcountll((uint64_t)(~mask & ((INT64_C(1) << bit) - 1)));
    if ((mask >> bit) & 1) break;
  }
  return count;
}

static int64_t registers_along(const amd_layout_t *layout, int axis) {
  return count_below(layout->shape.size[axis], amd_thread_mask(layout, axis));
}

int64_t amd_register_count(const amd_layout_t *layout) {
  int64_t count = 1;
  for (int axis = 0; axis < layout->shape.rank; ++axis) count *= registers_along(layout, axis);
  return count;
}

amd_point_t amd_register_point(const amd_layout_t *layout, int index) {
  amd_point_t point = {0};
  int64_t outer = index;
  for (int axis = layout->shape.rank - 1; axis >= 0; --axis) {
    int64_t mask = amd_thread_mask(layout, axis);
    int64_t count = max64(registers_along(layout, axis), 1);
    for (int64_t bit = 1, rest = outer % count; rest; bit <<= 1) {
      if (mask & bit) continue;
      if (rest & 1) point.at[axis] |= bit;
      rest >>= 1;
    }
    outer /= count;
  }
  return point;
}

int amd_register_at(const amd_layout_t *layout, const amd_point_t *point) {
  int64_t index = 0;
  for (int axis = 0; axis < layout->shape.rank; ++axis) {
    int64_t mask = amd_thread_mask(layout, axis);
    index = (index * registers_along(layout, axis)) + count_below(point->at[axis] & ~mask, mask);
  }
  return (int)index;
}

amd_vector_t amd_run_along(const amd_layout_t *layout, int axis, int64_t limit) {
  amd_vector_t run = {0};
  if (axis < 0) return run;
  int64_t stops = amd_thread_mask(layout, axis) | layout->shape.size[axis] | AMD_MAX_VECTOR | limit;
  for (; !((stops >> run.bits) & 1); ++run.bits) run.of[run.bits] = amd_bit(axis, run.bits);
  return run;
}

bool amd_vector_from(const amd_layout_t *layout, const amd_vector_t *vector, int first,
                     int members[AMD_MAX_VECTOR]) {
  amd_point_t start = amd_register_point(layout, first);
  for (int i = 0; i < vector->bits; ++i)
    if ((start.at[vector->of[i].axis] >> vector->of[i].bit) & 1) return false;
  for (int member = 0; member < 1 << vector->bits; ++member) {
    amd_point_t point = start;
    for (int i = 0; i < vector->bits; ++i)
      point.at[vector->of[i].axis] |= (int64_t)((member >> i) & 1) << vector->of[i].bit;
    members[member] = amd_register_at(layout, &point);
  }
  return true;
}
