#include "lowering/cpu/plan/schedule.h"

#include "lowering/analysis/access.h"
#include "lowering/analysis/flow.h"
#include "lowering/analysis/loop.h"

bool cpu_is_fused(MlirOperation op) {
  if (ir_is(op, OP_CONSTANT))
    return ir_is_tensor(ir_type(ir_result(op, 0))) && IR_EXISTS(ir_constant_of(ir_result(op, 0)));
  return ir_has_attr(op, CPU_FUSED) || IR_IS_ANY(op, OP_TD_RANGE, OP_TILE_RUNS, OP_TILE_LIVE) ||
         axes_is_view(op);
}

bool cpu_is_stored(MlirValue value) {
  return ir_is_tensor(ir_type(value)) && !cpu_is_fused(ir_producer(value));
}

int cpu_access_lane_axis(MlirOperation access) {
  access_t a = access_of(access);
  int lane_axis = access_contiguous_axis(&a);
  if (lane_axis >= 0 && a.shape[lane_axis] > 1) return lane_axis;

  // A stride may still be 1 at run time. Kernels list theirs from the outermost in, so try the
  // one that comes last.
  lane_axis = a.rank - 1;
  int latest = -1;
  for (int axis = 0; axis < a.rank; ++axis) {
    MlirOperation widening = ir_producer_if(a.strides[axis], OP_EXTSI);
    int position =
        ir_parameter_position(IR_EXISTS(widening) ? ir_operand(widening, 0) : a.strides[axis]);
    if (a.shape[axis] == 1 || position < latest) continue;
    lane_axis = axis;
    latest = position;
  }
  return lane_axis;
}

int cpu_lane_axis(MlirValue tile) {
  MlirOperation op = ir_producer(tile);
  if (ir_is(op, OP_TILE_READ)) return cpu_access_lane_axis(op);
  if (ir_is(op, OP_TD_GATHER) && pointer_access_run_axis(op) != NO_AXIS)
    return pointer_access_run_axis(op);
  if (ir_has_attr(op, CPU_STREAMS)) return ir_int_attr(op, CPU_STREAMS, 0) == DOT_RHS;
  if (ir_is(op, OP_TILE_PANELS))
    return cpu_lane_axis(ir_operand(ir_terminator(op, 0), ir_position(tile)));
  if (!IR_EXISTS(op) && ir_is(flow_owner(tile), OP_SCF_FOR))
    return cpu_lane_axis(flow_variable(tile));
  if (ir_has_attr(op, CPU_LANES))
    return (int)ir_array_at(ir_attr(op, CPU_LANES), ir_position(tile));
  return axes_innermost(ir_type(tile));
}

int cpu_packed_axis(MlirValue tile) {
  MlirOperation op = ir_producer(tile);
  if (ir_is(op, OP_TILE_PANELS))
    return cpu_packed_axis(ir_operand(ir_terminator(op, 0), ir_position(tile)));
  return (int)ir_int_attr(op, CPU_PACKED, NO_AXIS);
}

void cpu_set_lane_axis(arena_t *arena, MlirValue result, int axis) {
  MlirOperation op = ir_producer(result);
  int count = ir_result_count(op);
  int32_t *axes = ARENA_NEW(arena, int32_t, count);
  for (int i = 0; i < count; ++i) axes[i] = cpu_lane_axis(ir_result(op, i));
  axes[ir_position(result)] = axis;
  ir_set_attr(op, CPU_LANES, mlirDenseI32ArrayGet(mlirOperationGetContext(op), count, axes));
}

void cpu_set_across(MlirOperation op, bool is_across) {
  ir_set_attr(op, CPU_ACROSS, mlirBoolAttrGet(mlirOperationGetContext(op), is_across));
}

MlirValue cpu_receiver(MlirOperation op, int operand) {
  if (ir_is(op, OP_TILE_YIELD)) return ir_result(ir_parent(op), operand);
  MlirValue variable = flow_destination(op, operand);
  MlirOperation loop = ir_producer_if(variable, OP_SCF_FOR);
  return IR_EXISTS(loop) ? loop_carried(loop, ir_position(variable)) : variable;
}

static int reduction_lane_axis(MlirOperation reduce) {
  MlirType source = ir_type(ir_operand(reduce, 0));
  int axis = (int)ir_int_attr(reduce, "axis", 0);
  if (ir_int_attr(reduce, CPU_ACROSS, axis == axes_innermost(source))) return axis;
  int lane_axis = axes_to_operand(reduce, 0, cpu_lane_axis(ir_result(reduce, 0)));
  return lane_axis == NO_AXIS ? axis : lane_axis;
}

// A mask is looked at together with what it masks.
static int mask_lane_axis(MlirOperation dot) {
  int masked = dot_masked_operand(dot);
  MlirValue tile = masked == DOT_ACC ? ir_result(dot, 0) : ir_operand(dot, masked);
  return cpu_lane_axis(tile);
}

int cpu_operand_lane_axis(MlirOperation op, int operand) {
  MlirValue value = ir_operand(op, operand);
  if (!ir_is_tensor(ir_type(value))) return NO_AXIS;
  MlirValue receiver = cpu_receiver(op, operand);
  if (IR_EXISTS(receiver)) return cpu_lane_axis(receiver);

  if (ir_is(op, OP_TILE_WRITE)) return cpu_access_lane_axis(op);
  // Of an access in runs, only what it stores is taken in vectors.
  if (pointer_access_run_axis(op) != NO_AXIS)
    return operand == 1 && !ir_is(op, OP_TD_GATHER) ? pointer_access_run_axis(op) : NO_AXIS;
  if (dot_is(op) && operand != DOT_ACC && ir_int_attr(op, CPU_ACROSS, 0))
    return dot_contracted_axis(op, operand);
  if (ir_is(op, OP_TD_SCAN) && ir_int_attr(op, CPU_ACROSS, 0))
    return (int)ir_int_attr(op, "axis", 0);
  if (ir_is(op, OP_TD_SCATTER)) return axes_innermost(ir_type(value));
  if (ir_is(op, OP_TD_REDUCE)) return reduction_lane_axis(op);
  if (ir_is(op, OP_TILE_MASKED_DOT) && operand == DOT_MASK) return mask_lane_axis(op);
  if (ir_is(op, OP_TILE_COPY) && !ir_has_attr(op, CPU_PACKED)) return NO_AXIS;
  // Terms that lie side by side are packed already, and are transposed 32 bits at a time.
  if (ir_is(op, OP_TILE_COPY) && cpu_is_stored(value) &&
      cpu_lane_axis(value) == cpu_packed_axis(ir_result(op, 0)))
    return NO_AXIS;
  if (ir_result_count(op) == 0) return NO_AXIS;
  return axes_to_operand(op, operand, cpu_lane_axis(ir_result(op, 0)));
}

MlirValue cpu_copy_of(arena_t *arena, MlirValue tile, int lane_axis) {
  ir_builder_t b = ir_builder_after_value(arena, tile);
  MlirValue copy = ir_unary(&b, OP_TILE_COPY, tile);
  cpu_set_lane_axis(arena, copy, lane_axis);
  return copy;
}

MlirValue cpu_live_part(ir_builder_t *b, MlirValue tile, int axis, MlirValue end) {
  return IR_CREATE_VALUE(b, OP_TILE_LIVE, IR_VALUES(tile, end), IR_TYPES(ir_type(tile)),
                         IR_ATTRS({"axis", ir_i32_attr(b, axis)}));
}
