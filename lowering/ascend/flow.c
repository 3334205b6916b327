#include "lowering/ascend/flow.h"

enum { FOR_BOUNDS = 3 };

static MlirOperation owner_of(MlirValue value) {
  MlirOperation producer = ir_producer(value);
  return IR_EXISTS(producer) ? producer : mlirBlockGetParentOperation(ir_defining_block(value));
}

MlirValue flow_variable(MlirValue value) {
  if (IR_EXISTS(ir_producer(value))) return value;
  MlirOperation owner = owner_of(value);
  int position = ir_position(value);
  if (ir_is(owner, "scf.for") && position > 0) return ir_result(owner, position - 1);
  if (ir_is(owner, "scf.while") && IR_SAME(ir_defining_block(value), ir_body(owner, 1)))
    return ir_result(owner, position);
  return value;
}

MlirValue flow_destination(MlirOperation op, int operand) {
  if (ir_is(op, "scf.for"))
    return operand < FOR_BOUNDS ? IR_NO_VALUE : ir_result(op, operand - FOR_BOUNDS);
  if (ir_is(op, "scf.while")) return ir_argument(ir_body(op, 0), operand);
  if (ir_is(op, "scf.condition"))
    return operand == 0 ? IR_NO_VALUE : ir_result(ir_parent(op), operand - 1);
  if (!ir_is(op, "scf.yield")) return IR_NO_VALUE;
  MlirOperation parent = ir_parent(op);
  return ir_is(parent, "scf.while") ? flow_destination(parent, operand)
                                    : ir_result(parent, operand);
}

ir_values_t flow_sources(arena_t *arena, MlirValue value) {
  ir_values_t sources = {0};
  MlirOperation owner = owner_of(value);
  if (!flow_is_control(owner)) return sources;
  for (int region = -1; region < ir_region_count(owner); ++region) {
    MlirOperation sender = region < 0 ? owner : ir_terminator(owner, region);
    for (int i = 0; IR_EXISTS(sender) && i < ir_operand_count(sender); ++i)
      if (IR_SAME(flow_destination(sender, i), flow_variable(value)))
        VEC_PUSH(arena, &sources, ir_operand(sender, i));
  }
  return sources;
}

ir_values_t flow_inputs(arena_t *arena, MlirOperation op) {
  ir_values_t inputs = ir_operands(arena, op);
  ir_ops_t nested = ir_collect(arena, op, NULL);
  for (int i = 0; i < nested.count; ++i) {
    for (int j = 0; j < ir_operand_count(nested.at[i]); ++j)
      if (!ir_defined_inside(ir_operand(nested.at[i], j), op))
        VEC_PUSH(arena, &inputs, ir_operand(nested.at[i], j));
  }
  return inputs;
}

bool flow_contains(arena_t *arena, MlirOperation op, bool (*test)(MlirOperation)) {
  ir_ops_t nested = ir_collect(arena, op, NULL);
  for (int i = 0; i < nested.count; ++i)
    if (test(nested.at[i])) return true;
  return test(op);
}

flow_blocks_t flow_blocks(arena_t *arena, MlirOperation function) {
  flow_blocks_t blocks = {0};
  VEC_PUSH(arena, &blocks, ir_body(function, 0));
  ir_ops_t ops = ir_collect(arena, function, NULL);
  for (int i = 0; i < ops.count; ++i) {
    for (int region = 0; flow_is_control(ops.at[i]) && region < ir_region_count(ops.at[i]);
         ++region)
      if (IR_EXISTS(ir_body(ops.at[i], region)))
        VEC_PUSH(arena, &blocks, ir_body(ops.at[i], region));
  }
  return blocks;
}

flow_segments_t flow_segments(arena_t *arena, MlirBlock block,
                              bool (*is_fence)(arena_t *, MlirOperation)) {
  flow_segments_t segments = {0};
  ir_ops_t segment = {0};
  IR_FOR_EACH_OP(op, block) {
    if (IR_EXISTS(mlirOperationGetNextInBlock(op)) && !is_fence(arena, op)) {
      VEC_PUSH(arena, &segment, op);
    } else if (segment.count) {
      VEC_PUSH(arena, &segments, segment);
      segment = (ir_ops_t){0};
    }
  }
  return segments;
}

void flow_sort(ir_ops_t ops, int64_t (*key)(MlirOperation)) {
  MlirOperation end = mlirOperationGetNextInBlock(ops.at[ops.count - 1]);
  for (int64_t current = INT64_MIN; current != INT64_MAX;) {
    int64_t next = INT64_MAX;
    for (int i = 0; i < ops.count; ++i) {
      int64_t own = key(ops.at[i]);
      if (own == current) mlirOperationMoveBefore(ops.at[i], end);
      if (own > current) next = min64(next, own);
    }
    current = next;
  }
}

bool flow_has_effect(MlirOperation op) {
  return IR_IS_ANY(op, "tile.write", "td.scatter", "td.atomic", "td.assert", "td.barrier",
                   "tile.reserve", "tile.send", "tile.receive", "tile.free", "tile.pto",
                   "tile.set");
}

ir_ops_t flow_effects(arena_t *arena, MlirOperation function) {
  ir_ops_t all = ir_collect(arena, function, NULL);
  ir_ops_t effects = {0};
  for (int i = 0; i < all.count; ++i)
    if (flow_has_effect(all.at[i])) VEC_PUSH(arena, &effects, all.at[i]);
  return effects;
}

// Slicing. One map holds the needed ops and variables; a work list keeps the stack flat.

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
  for (; !ir_is(op, "func.func") && !map_get(&slice->needed, op.ptr); op = ir_parent(op)) {
    map_set(&slice->needed, op.ptr, op.ptr);
    ir_values_t inputs =
        flow_is_control(op) ? ir_operands(slice->arena, op) : flow_inputs(slice->arena, op);
    for (int i = 0; i < inputs.count; ++i)
      if (!flow_is_control(op) || !IR_EXISTS(flow_destination(op, i)))
        need_value(slice, inputs.at[i]);
    if (ir_is(op, "scf.while")) need_value(slice, ir_operand(ir_terminator(op, 0), 0));
  }
}

static map_t find_needed(arena_t *arena, ir_ops_t roots) {
  slice_t slice = {arena, {arena}};
  for (int i = 0; i < roots.count; ++i) need_op(&slice, roots.at[i]);
  while (slice.work.count) {
    MlirValue value = slice.work.at[--slice.work.count];
    need_op(&slice, owner_of(value));
    ir_values_t sources = flow_sources(arena, value);
    for (int i = 0; i < sources.count; ++i) need_value(&slice, sources.at[i]);
  }
  return slice.needed;
}

ir_ops_t flow_slice(arena_t *arena, MlirOperation function, ir_ops_t roots) {
  map_t needed = find_needed(arena, roots);
  ir_ops_t all = ir_collect(arena, function, NULL);
  ir_ops_t kept = {0};
  for (int i = 0; i < all.count; ++i)
    if (map_get(&needed, all.at[i].ptr)) VEC_PUSH(arena, &kept, all.at[i]);
  return kept;
}

static ir_values_t needed_among(arena_t *arena, const map_t *needed, ir_values_t values) {
  ir_values_t kept = {0};
  for (int i = 0; i < values.count; ++i) {
    bool is_index =
        !IR_EXISTS(ir_producer(values.at[i])) && i == 0 && ir_is(owner_of(values.at[i]), "scf.for");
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
  MlirOperation copy = IR_CREATE(b, ir_name(op), operands, ir_types_of(b->arena, results),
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

void flow_prune(arena_t *arena, MlirOperation function, ir_ops_t roots) {
  map_t needed = find_needed(arena, roots);
  map_t map = {arena};
  MlirBlock body = ir_body(function, 0);
  ir_ops_t old = ir_block_ops(arena, body);
  ir_builder_t b = ir_builder_at_end(arena, body, mlirOperationGetLocation(function));
  copy_needed(&b, old, &needed, &map);
  for (int i = old.count - 1; i >= 0; --i) mlirOperationDestroy(old.at[i]);
}
