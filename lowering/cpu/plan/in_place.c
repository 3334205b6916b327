#include "lowering/cpu/plan/in_place.h"

#include "lowering/analysis/access.h"
#include "lowering/analysis/flow.h"
#include "lowering/cpu/storage.h"

enum { MOST_WRITES = 8 };

// After a barrier, another program's writes may be visible.
static bool may_change_memory(MlirOperation op) {
  return ir_has(op, TRAIT_STORES) || ir_is(op, OP_TD_BARRIER) || ir_has_attr(op, ACCESS_VOLATILE);
}

write_log_t write_log_of(arena_t *arena, MlirOperation function) {
  ir_ops_t ops = ir_collect(arena, function, OP_ANY);
  write_log_t log = {arena, timeline_of(arena, function),
                     .writes_before = ARENA_NEW(arena, int, ops.count + 1)};
  for (int time = 0; time < ops.count; ++time) {
    if (may_change_memory(ops.at[time])) VEC_PUSH(arena, &log.writes, ops.at[time]);
    log.writes_before[time + 1] = log.writes.count;
  }
  return log;
}

static bool is_reused_factor(MlirOperation statement, MlirValue buffer) {
  if (!ir_is(statement, OP_CPU_DOT) || ir_has_attr(statement, CPU_STREAMS)) return false;
  for (int factor = DOT_LHS; factor <= DOT_RHS; ++factor) {
    MlirValue tile = ir_operand(statement, factor);
    while (axes_is_view(ir_producer(tile))) tile = ir_operand(ir_producer(tile), 0);
    if (IR_SAME(tile, buffer) || !storage_is_place(tile)) return true;
  }
  return false;
}

const char *in_place_obstacle(const write_log_t *log, loaded_t *tile) {
  if (!IR_SAME(ir_defining_block(tile->buffer), mlirOperationGetBlock(tile->start)))
    return "it outlives its branch";
  IR_FOR_EACH_USE(use, tile->buffer) {
    MlirOperation user = mlirOpOperandGetOwner(use);
    if (IR_SAME(user, tile->filler)) continue;
    bool is_in_guard = ir_is_inside(user, tile->start);
    if (is_in_guard ? !storage_is_write(use) || !access_is_in_fallback(user)
                    : storage_is_write(use))
      return "its buffer has other uses too";
  }
  tile->live = timeline_span(&log->timeline, tile->start);
  VEC_FOR_EACH(statement, storage_statements_using(log->arena, tile->buffer)) {
    // A buffer's rows are spaced out so that they stay in the cache; those of a tensor may not be.
    if (is_reused_factor(statement, tile->buffer) ||
        IR_EXISTS(flow_reusing_loop(tile->buffer, statement)))
      return "each element is used many times";
    timeline_extend(&log->timeline, &tile->live, tile->start, statement);
  }
  return NULL;
}

static bytes_t bytes_at(lookahead_t *now, MlirValue pointer) {
  ir_builder_t *b = now->b;
  MlirValue known = lookahead_value(now, pointer);
  if (!IR_EXISTS(known)) return (bytes_t){0};
  MlirValue address = ir_cast(b, OP_TD_PTR_CAST, known, ir_int_type(b, 64));
  return (bytes_t){address, ir_add_int(b, address, ir_pointee_bytes(ir_type(pointer)))};
}

// It spans only real elements, whose addresses cannot overflow.
bytes_t in_place_bytes_of(lookahead_t *now, MlirOperation block_access) {
  ir_builder_t *b = now->b;
  access_t a = access_of(block_access);
  bytes_t bytes = bytes_at(now, a.origin);
  for (int axis = 0; axis < a.rank && IR_EXISTS(bytes.low); ++axis) {
    if (a.shape[axis] == 1) continue;
    MlirValue stride = lookahead_value(now, a.strides[axis]);
    MlirValue first = lookahead_value(now, a.lower[axis]);
    MlirValue end = lookahead_value(now, a.upper[axis]);
    if (!IR_EXISTS(stride) || !IR_EXISTS(first) || !IR_EXISTS(end)) return (bytes_t){0};
    stride = ir_mul_int(b, stride, ir_element_bytes(a.element));
    first = ir_mul(b, ir_binary_int(b, OP_MAXSI, first, 0), stride);
    MlirValue last =
        ir_mul(b, ir_add_int(b, ir_binary_int(b, OP_MINSI, end, a.shape[axis]), -1), stride);
    bytes.low = ir_add(b, bytes.low, ir_binary(b, OP_MINSI, first, last));
    bytes.high = ir_add(b, bytes.high, ir_binary(b, OP_MAXSI, first, last));
  }
  return bytes;
}

// A fallback may write anywhere, but only if its guard fails.
static bytes_t bytes_of_fallback(lookahead_t *now, MlirOperation guard) {
  ir_builder_t *b = now->b;
  MlirValue holds = lookahead_value(now, ir_operand(guard, 0));
  if (!IR_EXISTS(holds)) return (bytes_t){0};
  return (bytes_t){ir_i64(b, 0), ir_select(b, holds, ir_i64(b, 0), ir_i64(b, -1))};
}

static bytes_t bytes_written_by(lookahead_t *now, MlirOperation write) {
  if (ir_is(write, OP_TILE_WRITE)) return in_place_bytes_of(now, write);
  if (!ir_is(write, OP_TD_SCATTER)) return (bytes_t){0};
  if (access_is_in_fallback(write)) return bytes_of_fallback(now, ir_parent(write));
  MlirValue pointer = ir_operand(write, 0);
  return ir_is_tensor(ir_type(pointer)) ? (bytes_t){0} : bytes_at(now, pointer);
}

bool in_place_written(const write_log_t *log, ir_builder_t *b, const loaded_t *tile,
                      ir_values_t *bounds) {
  int first = log->writes_before[tile->live.first];
  int end = log->writes_before[tile->live.last + 1];
  if (end - first > MOST_WRITES) return false;
  lookahead_t now = {b, tile->start, .values = {b->arena}};
  for (int i = first; i < end; ++i) {
    bytes_t written = bytes_written_by(&now, log->writes.at[i]);
    if (!IR_EXISTS(written.low)) return false;
    VEC_PUSH(b->arena, bounds, written.low);
    VEC_PUSH(b->arena, bounds, written.high);
  }
  return true;
}

void in_place_redirect(arena_t *arena, const loaded_t *tile, MlirValue view) {
  VEC_FOR_EACH(user, ir_users(arena, tile->buffer)) {
    if (IR_SAME(user, tile->filler) || IR_SAME(user, ir_producer(view))) continue;
    if (!ir_is_inside(user, tile->start)) mlirOperationReplaceUsesOfWith(user, tile->buffer, view);
  }
}
