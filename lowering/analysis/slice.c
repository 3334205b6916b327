#include "lowering/analysis/slice.h"

#include "lowering/analysis/flow.h"

// One map holds the needed ops and variables; a work list keeps the stack flat.

typedef struct {
  arena_t *arena;
  map_t needed;
  ir_values_t work;
} slice_t;

static void need_value(slice_t *slice, MlirValue value) {
  value = flow_variable(value);
  if (map_get(&slice->needed, value.ptr)) return;
  map_set(&slice->needed, value.ptr, value.ptr);
  VEC_PUSH(slice->arena, &slice->work, value);
}

static void need_op(slice_t *slice, MlirOperation op) {
  for (; !ir_is(op, OP_FUNC_FUNC) && !map_get(&slice->needed, op.ptr); op = ir_parent(op)) {
    map_set(&slice->needed, op.ptr, op.ptr);
    ir_values_t inputs =
        flow_is_control(op) ? ir_operands(slice->arena, op) : flow_inputs(slice->arena, op);
    for (int i = 0; i < inputs.count; ++i)
      if (!flow_is_control(op) || !IR_EXISTS(flow_destination(op, i)))
        need_value(slice, inputs.at[i]);
    if (ir_is(op, OP_SCF_WHILE)) need_value(slice, ir_operand(ir_terminator(op, 0), 0));
  }
}

static map_t find_needed(arena_t *arena, ir_ops_t roots) {
  slice_t slice = {arena, {arena}};
  VEC_FOR_EACH(root, roots) need_op(&slice, root);
  while (slice.work.count) {
    MlirValue value = slice.work.at[--slice.work.count];
    need_op(&slice, flow_owner(value));
    VEC_FOR_EACH(source, flow_sources(arena, value)) need_value(&slice, source);
  }
  return slice.needed;
}

ir_ops_t slice_of(arena_t *arena, MlirOperation function, ir_ops_t roots) {
  map_t needed = find_needed(arena, roots);
  ir_ops_t kept = {0};
  VEC_FOR_EACH(op, ir_collect(arena, function, OP_ANY))
    if (map_get(&needed, op.ptr)) VEC_PUSH(arena, &kept, op);
  return kept;
}

static ir_values_t needed_among(arena_t *arena, const map_t *needed, ir_values_t values) {
  ir_values_t kept = {0};
  for (int i = 0; i < values.count; ++i) {
    bool is_index = !IR_EXISTS(ir_producer(values.at[i])) && i == 0 &&
                    ir_is(flow_owner(values.at[i]), OP_SCF_FOR);
    if (is_index || map_get(needed, flow_variable(values.at[i]).ptr))
      VEC_PUSH(arena, &kept, values.at[i]);
  }
  return kept;
}

static void copy_needed(ir_builder_t *b, ir_ops_t ops, const map_t *needed, map_t *map);

// Copies a control op or a terminator without the variables that nothing needs.
static void copy_narrowed(ir_builder_t *b, MlirOperation op, const map_t *needed, map_t *map) {
  ir_values_t operands = {0};
  for (int i = 0; i < ir_operand_count(op); ++i) {
    MlirValue destination = flow_destination(op, i);
    if (!IR_EXISTS(destination) || map_get(needed, destination.ptr))
      VEC_PUSH(b->arena, &operands, ir_mapped(map, ir_operand(op, i)));
  }
  ir_values_t results = needed_among(b->arena, needed, ir_results(b->arena, op));
  b->location = mlirOperationGetLocation(op);
  MlirOperation copy = IR_CREATE(b, ir_kind(op), operands, ir_types_of(b->arena, results),
                                 ir_attrs_of(b->arena, op), ir_region_count(op));
  ir_map_all(map, results, ir_results(b->arena, copy));
  for (int region = 0; region < ir_region_count(op); ++region) {
    MlirBlock body = ir_body(op, region);
    if (!IR_EXISTS(body)) continue;
    ir_values_t arguments = needed_among(b->arena, needed, ir_arguments(b->arena, body));
    MlirBlock block = ir_add_block(b, copy, region, ir_types_of(b->arena, arguments));
    ir_map_all(map, arguments, ir_arguments(b->arena, block));
    ir_builder_t inside = ir_builder_at_end(b->arena, block, b->location);
    copy_needed(&inside, ir_block_ops(b->arena, body), needed, map);
  }
}

static void copy_needed(ir_builder_t *b, ir_ops_t ops, const map_t *needed, map_t *map) {
  for (int i = 0; i < ops.count; ++i) {
    bool is_terminator = i == ops.count - 1;
    if (!is_terminator && !map_get(needed, ops.at[i].ptr)) continue;
    if (is_terminator || flow_is_control(ops.at[i])) {
      copy_narrowed(b, ops.at[i], needed, map);
    } else {
      ir_clone(b, ops.at[i], map);
    }
  }
}

void slice_keep_only(arena_t *arena, MlirOperation function, ir_ops_t roots) {
  map_t needed = find_needed(arena, roots);
  map_t map = {arena};
  MlirBlock body = ir_body(function, 0);
  ir_ops_t old = ir_block_ops(arena, body);
  ir_builder_t b = ir_builder_at_end(arena, body, mlirOperationGetLocation(function));
  copy_needed(&b, old, &needed, &map);
  for (int i = old.count - 1; i >= 0; --i) mlirOperationDestroy(old.at[i]);
}
