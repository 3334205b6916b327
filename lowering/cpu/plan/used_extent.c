#include "lowering/cpu/plan/used_extent.h"

#include "lowering/analysis/access.h"
#include "lowering/analysis/flow.h"
#include "lowering/cpu/plan/schedule.h"

typedef struct {
  arena_t *arena;
  map_t visited;  // For each value, a bit for each axis.
  ir_values_t bounds;
} search_t;

static bool follow(search_t *search, MlirValue tile, int axis);

static bool follow_receiver(search_t *search, MlirValue receiver, int axis) {
  return !ir_is(flow_owner(receiver), OP_SCF_WHILE) &&
         follow(search, flow_variable(receiver), axis) && follow(search, receiver, axis);
}

static bool follow_use(search_t *search, MlirOperation user, int operand, int axis) {
  if (ir_is(user, OP_TILE_WRITE)) {
    VEC_PUSH(search->arena, &search->bounds, access_of(user).upper[axis]);
    return true;
  }
  if (ir_is(user, OP_TD_SCATTER) && access_is_in_fallback(user)) {
    // The fallback of a raised write needs nothing when it does not run.
    MlirOperation guard = ir_parent(user);
    ir_builder_t b = ir_builder_before(search->arena, guard);
    MlirValue size = ir_i64(&b, ir_size(ir_type(ir_operand(user, operand)), axis));
    VEC_PUSH(search->arena, &search->bounds,
             ir_select(&b, ir_operand(guard, 0), ir_i64(&b, 0), size));
    return true;
  }
  MlirValue receiver = cpu_receiver(user, operand);
  if (IR_EXISTS(receiver)) return follow_receiver(search, receiver, axis);

  // A gather would follow wild pointers, and an assert in a combiner would see wild numbers.
  int result_axis = axes_to_result(user, operand, axis);
  if (result_axis == NO_AXIS || ir_is(user, OP_TD_GATHER) ||
      ir_collect(search->arena, user, OP_TD_ASSERT).count)
    return false;
  for (int i = 0; i < ir_result_count(user); ++i)
    if (!follow(search, ir_result(user, i), result_axis)) return false;
  return true;
}

static bool follow(search_t *search, MlirValue tile, int axis) {
  uint32_t *visited = MAP_RECORD(&search->visited, tile.ptr, uint32_t);
  if (*visited & (1U << axis)) return true;
  *visited |= 1U << axis;
  IR_FOR_EACH_USE(use, tile) {
    int operand = (int)mlirOpOperandGetOperandNumber(use);
    if (!follow_use(search, mlirOpOperandGetOwner(use), operand, axis)) return false;
  }
  return true;
}

// Computes `scalar` again at `b`. It must come from the kernel's parameters and from what ran,
// outside all loops, before `outermost`; only then is it the same here as at the write.
static MlirValue recompute(ir_builder_t *b, MlirValue scalar, MlirOperation outermost,
                           map_t *copies) {
  if (map_get(copies, scalar.ptr)) return ir_mapped(copies, scalar);
  if (ir_dominates(scalar, outermost)) return scalar;
  MlirOperation op = ir_producer(scalar);
  if (!ir_has(op, TRAIT_ELEMENTWISE) && !IR_IS_ANY(op, OP_CONSTANT, OP_TD_PROGRAM_ID))
    return IR_NO_VALUE;
  for (int i = 0; i < ir_operand_count(op); ++i)
    if (!IR_EXISTS(recompute(b, ir_operand(op, i), outermost, copies))) return IR_NO_VALUE;
  return ir_result(ir_clone(b, op, copies), ir_position(scalar));
}

MlirValue cpu_used_extent(ir_builder_t *b, MlirValue tile, int axis) {
  MlirValue size = ir_i64(b, ir_size(ir_type(tile), axis));
  search_t search = {b->arena, {b->arena}};
  if (!follow(&search, tile, axis) || search.bounds.count == 0) return size;

  MlirOperation outermost = ir_producer(size);
  for (MlirOperation op = outermost; IR_EXISTS(op); op = ir_parent(op))
    if (flow_is_loop(op)) outermost = op;

  map_t copies = {b->arena};
  MlirValue extent = IR_NO_VALUE;
  for (int i = 0; i < search.bounds.count; ++i) {
    MlirValue bound = recompute(b, search.bounds.at[i], outermost, &copies);
    int64_t known = 0;
    if (!IR_EXISTS(bound) || (ir_match_int(bound, &known) && known >= ir_size(ir_type(tile), axis)))
      return size;
    extent = IR_EXISTS(extent) ? ir_binary(b, OP_MAXSI, extent, bound) : bound;
  }
  return ir_binary(b, OP_MINSI, extent, size);
}
