// td-cpu-limit-buffers: finds how much of each buffer can affect memory, so that the statements
// that fill it compute no more. Dead rows and columns come from the bounds of writes, and from
// reductions that skip padding.
//
//   %y = cpu.buffer ...                     %y = cpu.buffer ... live [%n]
//   cpu.store %exp into %y            =>    cpu.store %exp into %y
//   tile.write %p, %y ... to [%n]           tile.write %p, %y ... to [%n]
//
// Needs:    td-cpu-plan-dots, and no cpu.view yet.
// Promises: the same results. What runs in panels is left alone; they have a limit of their own.
#include "lowering/analysis/access.h"
#include "lowering/analysis/remarks.h"
#include "lowering/cpu/machine.h"
#include "lowering/cpu/passes.h"
#include "lowering/cpu/plan/extent.h"
#include "lowering/cpu/storage.h"

enum { MOST_TILES = 100 };

typedef struct {
  const cpu_machine_t *machine;
  const map_t *finished;  // The buffers that come earlier.
  extent_t wanted;
  // Users work in whole vectors and register blocks. Stale bytes there would change no result, but
  // may read as subnormal numbers, which are slow.
  int64_t multiple, slack;
  map_t visited;
  int budget;
} search_t;

static bool follow(search_t *search, MlirValue tile, int axis);

// A statement computes `buffer` from the tile that is being followed.
static bool follow_into(search_t *search, MlirValue buffer, int axis) {
  if (axis == storage_lane_axis(buffer) || axis == storage_packed_axis(buffer))
    search->multiple = max64(search->multiple, search->machine->lanes);
  // An earlier buffer may carry its elements into later iterations, for which this iteration's
  // bounds do not hold. So its own limit, found outside the loop, is used.
  if (!map_get(search->finished, buffer.ptr)) return follow(search, buffer, axis);
  MlirValue limit = ir_operand(ir_producer(buffer), axis);
  return IR_EXISTS(limit) && extent_cover(&search->wanted, limit);
}

static bool follow_dot(search_t *search, MlirOperation dot, int operand, int axis) {
  MlirValue buffer = ir_operand(dot, DOT_BUFFER);
  int rank = ir_rank(ir_type(buffer));
  if (operand != DOT_ACC && axis == rank - (operand == DOT_LHS ? 1 : 2)) return false;
  int64_t block = axis == storage_lane_axis(buffer)
                      ? ir_int_attr(dot, "vectors", 1) * ir_int_attr(dot, "lanes", 1)
                      : ir_int_attr(dot, "rows", 1);
  search->slack = max64(search->slack, block - 1);
  MlirValue end = ir_operand(dot, axis == rank - 2 ? DOT_ROW_TO : DOT_COLUMN_TO);
  if (axis >= rank - 2 && extent_cover(&search->wanted, end)) return true;
  return follow_into(search, buffer, axis);
}

static bool follow_use(search_t *search, MlirOperation user, int operand, int axis) {
  if (ir_is(ir_parent(user), OP_TILE_PANELS)) return false;
  if (ir_is(user, OP_TILE_WRITE)) return extent_cover(&search->wanted, access_of(user).upper[axis]);
  if (ir_is(user, OP_TD_SCATTER) && access_is_in_fallback(user))
    return extent_cover_fallback(&search->wanted, ir_parent(user));
  if (IR_IS_ANY(user, OP_CPU_STORE, OP_CPU_COPY))
    return follow_into(search, ir_operand(user, STORE_BUFFER), axis);
  if (ir_is(user, OP_CPU_DOT)) return follow_dot(search, user, operand, axis);
  if (ir_is(user, OP_TILE_LIVE) && ir_int_attr(user, "axis", 0) == axis)
    return extent_cover(&search->wanted, ir_operand(user, 1));
  if (ir_is(user, OP_CPU_UNIFORM_FROM) && ir_int_attr(user, "axis", 0) == axis) {
    search->slack = max64(search->slack, search->machine->lanes);  // One vector of the padding.
    return extent_cover(&search->wanted, ir_operand(user, 1));
  }
  // A gather would follow wild pointers, and an assert in a combiner would see wild numbers.
  bool is_harmless =
      storage_is_expression(user) ||
      (ir_is(user, OP_TD_REDUCE) && !ir_collect(search->visited.arena, user, OP_TD_ASSERT).count);
  int result_axis = is_harmless ? axes_to_result(user, operand, axis) : NO_AXIS;
  if (result_axis == NO_AXIS) return false;
  for (int i = 0; i < ir_result_count(user); ++i)
    if (!follow(search, ir_result(user, i), result_axis)) return false;
  return true;
}

static bool follow(search_t *search, MlirValue tile, int axis) {
  if (extent_was_visited(&search->visited, tile, axis)) return true;
  IR_FOR_EACH_USE(use, tile) {
    if (--search->budget < 0) return false;
    int operand = (int)mlirOpOperandGetOperandNumber(use);
    if (!storage_is_write(use) && !follow_use(search, mlirOpOperandGetOwner(use), operand, axis))
      return false;
  }
  return true;
}

static void limit_dot(MlirOperation dot, int operand, MlirValue limit, int64_t size) {
  if (ir_equals_int(ir_operand(dot, operand), size)) mlirOperationSetOperand(dot, operand, limit);
}

static void limit_dots_into(arena_t *arena, MlirValue buffer, ir_values_t limits) {
  int rows = limits.count - 2;
  ir_ops_t users = ir_users(arena, buffer);
  for (int i = 0; i < users.count; ++i) {
    MlirOperation dot = users.at[i];
    if (!ir_is(dot, OP_CPU_DOT) || !IR_SAME(ir_operand(dot, DOT_BUFFER), buffer)) continue;
    limit_dot(dot, DOT_ROW_TO, limits.at[rows], ir_size(ir_type(buffer), rows));
    limit_dot(dot, DOT_COLUMN_TO, limits.at[rows + 1], ir_size(ir_type(buffer), rows + 1));
  }
}

static void limit_buffer(pass_t *pass, const cpu_machine_t *machine, const map_t *finished,
                         MlirOperation op) {
  MlirValue buffer = ir_result(op, 0);
  MlirType type = ir_type(buffer);
  ir_builder_t b = ir_builder_before(pass->arena, op);
  ir_values_t limits = {0};
  bool is_limited = false;
  for (int axis = 0; axis < ir_rank(type); ++axis) {
    int64_t size = ir_size(type, axis);
    search_t search = {machine, finished, extent_before(&b, op, size), 1, 0, {b.arena}, MOST_TILES};
    int64_t least = axis == storage_lane_axis(buffer) ? machine->lanes : 1;
    bool has_limit = size > least && follow(&search, buffer, axis);
    VEC_PUSH(b.arena, &limits,
             has_limit ? extent_value(&search.wanted, search.multiple, search.slack) : IR_NO_VALUE);
    is_limited |= has_limit;
    if (has_limit)
      pass_remark(pass, op, "only the live part of axis %d of %s is computed", axis,
                  remark_block(b.arena, type));
  }
  if (!is_limited) return;
  for (int axis = 0; axis < limits.count; ++axis)
    if (!IR_EXISTS(limits.at[axis])) limits.at[axis] = ir_i64(&b, ir_size(type, axis));
  mlirOperationSetOperands(op, limits.count, limits.at);
  limit_dots_into(b.arena, buffer, limits);
}

static bool limit_buffers(pass_t *pass, MlirOperation function) {
  cpu_machine_t machine;
  if (!cpu_machine_of(pass, function, &machine)) return false;
  ir_ops_t buffers = ir_collect(pass->arena, function, OP_CPU_BUFFER);
  map_t finished = {pass->arena};
  for (int i = 0; i < buffers.count; ++i) {
    if (!ir_is(ir_parent(buffers.at[i]), OP_TILE_PANELS))
      limit_buffer(pass, &machine, &finished, buffers.at[i]);
    map_set(&finished, ir_result(buffers.at[i], 0).ptr, &finished);
  }
  return true;
}

const pass_info_t pass_cpu_limit_buffers = {
    "td-cpu-limit-buffers", "Compute only what can reach memory", .on_function = limit_buffers};
