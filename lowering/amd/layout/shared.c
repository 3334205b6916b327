#include "lowering/amd/layout/shared.h"

// Whether an op that changes shape leaves every element in its thread.
static bool stays_in_threads(MlirOperation op) {
  amd_layout_t result = amd_layout_of(ir_result(op, 0));
  for (int i = 0; i < ir_operand_count(op); ++i) {
    amd_layout_t operand = amd_layout_of(ir_operand(op, i));
    amd_layout_t wanted;
    if (!amd_layout_before(op, i, &result, &wanted) || !amd_same_spread(&operand, &wanted))
      return false;
  }
  return true;
}

static void measure_exchange(MlirOperation op, const amd_layout_t *layout, int axis,
                             amd_fold_step_t *step) {
  for (int t = 0; t < layout->thread_bits; ++t) {
    amd_bit_t bit = layout->of[t];
    bool is_copy = bit.axis < 0 || (bit.axis == axis && ((step->done >> bit.bit) & 1));
    // Waves keep their copies apart, or they would race to write them.
    if (!is_copy || t >= AMD_LANE_BITS) step->slot_mask |= 1 << t;
  }
  int64_t partials = 0;
  for (int i = 0; i < amd_register_count(layout); ++i)
    partials += !(amd_register_point(layout, i).at[axis] & step->done);
  int64_t slots = partials << __builtin_popcount((unsigned)step->slot_mask);
  for (int i = 0; i < ir_operand_count(op); ++i)
    step->bytes += round_up(slots * ir_element_bytes(ir_type(ir_operand(op, i))), AMD_VECTOR_BYTES);
}

// Moves the steps between waves to the lanes that hold only copies by then. False unless there are
// enough of those, and a barrier to save.
static bool bring_waves_to_lanes(const amd_layout_t *layout, int axis, amd_fold_step_t *steps,
                                 int count) {
  int spare[AMD_LANE_BITS];
  int spares = 0;
  for (int t = 0; t < AMD_LANE_BITS; ++t)
    if (layout->of[t].axis < 0 || layout->of[t].axis == axis) spare[spares++] = t;
  if (count < 2 || count > spares) return false;
  for (int i = 0; i < count; ++i) {
    steps[i].wave_bit = steps[i].thread_bit;
    steps[i].thread_bit = spare[i];
  }
  return true;
}

int amd_fold_steps(MlirOperation op, amd_fold_step_t out_steps[AMD_MAX_FOLD_STEPS]) {
  amd_layout_t layout = amd_layout_of(ir_operand(op, 0));
  int axis = (int)ir_int_attr(op, "axis", 0);
  int count = 0;
  int64_t done = 0;
  if (ir_is(op, OP_TD_SCAN)) {
    for (int bit = 0; INT64_C(1) << bit < layout.shape.size[axis]; ++bit)
      out_steps[count++] = (amd_fold_step_t){bit, amd_thread_bit_for(&layout, amd_bit(axis, bit))};
  } else {
    // A reduction may go in any order, so each thread folds its own registers first.
    done = ~amd_thread_mask(&layout, axis);
    for (int t = 0; t < layout.thread_bits; ++t)
      if (layout.of[t].axis == axis) out_steps[count++] = (amd_fold_step_t){layout.of[t].bit, t};
  }
  for (int i = 0; i < count; ++i) {
    out_steps[i].done = done;
    done |= INT64_C(1) << out_steps[i].bit;
  }
  for (int i = 0; i < count; ++i) {
    if (out_steps[i].thread_bit < AMD_LANE_BITS) continue;
    measure_exchange(op, &layout, axis, &out_steps[i]);
    if (ir_is(op, OP_TD_REDUCE) && bring_waves_to_lanes(&layout, axis, &out_steps[i], count - i))
      break;
  }
  return count;
}

static int64_t bytes_of(MlirValue value) { return ir_bytes(ir_type(value)); }

int64_t amd_shared_bytes(MlirOperation op) {
  if (ir_is(op, OP_TILE_RELAYOUT)) return bytes_of(ir_result(op, 0));
  if (IR_IS_ANY(op, OP_TD_RESHAPE, OP_TD_CONCAT))
    return stays_in_threads(op) ? 0 : bytes_of(ir_result(op, 0));
  if (ir_is(op, OP_TD_SLICE)) return stays_in_threads(op) ? 0 : bytes_of(ir_operand(op, 0));
  if (ir_is(op, OP_TD_TAKE)) return bytes_of(ir_operand(op, 0));
  if (ir_is(op, OP_TD_HISTOGRAM))
    return ir_element_count(ir_type(ir_result(op, 0))) * AMD_REGISTER_BYTES;
  if (ir_has(op, TRAIT_ATOMIC)) {
    // One thread does it, and tells those that hold copies.
    amd_layout_t layout = amd_layout_of(ir_result(op, 0));
    return ir_use_count(ir_result(op, 0)) && amd_copy_mask(&layout) ? bytes_of(ir_result(op, 0))
                                                                    : 0;
  }
  if (!IR_IS_ANY(op, OP_TD_REDUCE, OP_TD_SCAN)) return 0;
  amd_fold_step_t steps[AMD_MAX_FOLD_STEPS];
  int64_t bytes = 0;
  for (int i = amd_fold_steps(op, steps) - 1; i >= 0; --i) bytes += steps[i].bytes;
  return bytes;
}
