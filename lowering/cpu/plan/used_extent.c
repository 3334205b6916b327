#include "lowering/cpu/plan/used_extent.h"

#include "lowering/analysis/access.h"
#include "lowering/analysis/flow.h"
#include "lowering/cpu/plan/extent.h"
#include "lowering/cpu/plan/schedule.h"

enum { MOST_USES = 400 };

typedef struct {
  arena_t *arena;
  map_t visited;  // For each value, a bit for each axis.
  extent_t used;
  int uses;
} search_t;

static bool follow(search_t *search, MlirValue tile, int axis);

static bool follow_receiver(search_t *search, MlirValue receiver, int axis) {
  return !ir_is(flow_owner(receiver), OP_SCF_WHILE) &&
         follow(search, flow_variable(receiver), axis) && follow(search, receiver, axis);
}

static bool follow_use(search_t *search, MlirOperation user, int operand, int axis) {
  if (ir_is(user, OP_TILE_WRITE)) return extent_cover(&search->used, access_of(user).upper[axis]);
  if (ir_is(user, OP_TD_SCATTER) && access_is_in_fallback(user))
    return extent_cover_fallback(&search->used, ir_parent(user));
  if (ir_is(user, OP_TILE_LIVE) && ir_int_attr(user, "axis", 0) == axis)
    return extent_cover(&search->used, ir_operand(user, 1));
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
  if (extent_was_visited(&search->visited, tile, axis)) return true;
  IR_FOR_EACH_USE(use, tile) {
    if (++search->uses > MOST_USES) return false;
    int operand = (int)mlirOpOperandGetOperandNumber(use);
    if (!follow_use(search, mlirOpOperandGetOwner(use), operand, axis)) return false;
  }
  return true;
}

MlirValue cpu_used_extent(ir_builder_t *b, MlirValue tile, int axis) {
  MlirValue size = ir_i64(b, ir_size(ir_type(tile), axis));
  // A tile may reach its write in a later iteration, so bounds must come from outside all loops.
  MlirOperation outermost = ir_producer(size);
  for (MlirOperation op = outermost; IR_EXISTS(op); op = ir_parent(op))
    if (flow_is_loop(op)) outermost = op;
  search_t search = {
      b->arena, {b->arena}, extent_before(b, outermost, ir_size(ir_type(tile), axis))};
  bool is_bounded = follow(&search, tile, axis) && search.used.bounds.count > 0;
  return is_bounded ? extent_value(&search.used, 1, 0) : size;
}
