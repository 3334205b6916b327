// td-ascend-coalesce: merges buffers whose contents are never needed at the same time, as a
// register allocator would: first the two sides of a copy, then an instruction's result and its
// operand.
//
//   TEXP %b, %a      TEXP %a, %a
//   TLOG %c, %b  =>  TLOG %a, %a
//   TMOV %a, %c
//
// Needs:    td-ascend-bufferize.
// Promises: the same meaning. Buffers that are loaded or stored stay apart from the arithmetic,
//           where there is room, so that transfers can overlap it.
#include "base/bitset.h"
#include "lowering/ascend/instructions.h"
#include "lowering/ascend/order.h"
#include "lowering/ascend/passes.h"

typedef struct {
  MlirValue value;
  int merged_into;            // Itself at first.
  bitset_t interferes;        // The buffers that it cannot be merged with.
  bool is_loaded, is_stored;  // From or to global memory.
  bool is_copied;             // It has been merged with the other side of a copy.
} buffer_t;

// The interference graph.
typedef struct {
  arena_t *arena;
  buffer_t *buffers;
  int count;
  map_t by_value;
  map_t live_in_loops;  // From a loop to the bitset_t found on the last visit.
  thrift_t thrift;
} graph_t;

static int number_of(const graph_t *graph, MlirValue buffer) {
  return (int)((buffer_t *)map_get(&graph->by_value, buffer.ptr) - graph->buffers);
}

static void add_interference(const graph_t *graph, int a, int b) {
  bitset_add(graph->buffers[a].interferes, b);
  bitset_add(graph->buffers[b].interferes, a);
}

// Whether `op` can compute in place, with `result` where `operand` is.
static bool may_share(MlirOperation op, const touch_t *result, const touch_t *operand) {
  MlirType to = ir_type(result->tile);
  MlirType from = ir_type(operand->tile);
  bool needs_apart = ascend_instructions[ascend_instruction_of(op)].rules & RULE_APART;
  return ascend_pipe_of(op) == PIPE_V && !needs_apart && !operand->writes &&
         mlirShapedTypeGetDimSize(to, 0) == mlirShapedTypeGetDimSize(from, 0) &&
         mlirShapedTypeGetDimSize(to, 1) == mlirShapedTypeGetDimSize(from, 1) &&
         ir_bits(mlirShapedTypeGetElementType(to)) == ir_bits(mlirShapedTypeGetElementType(from));
}

// Turns what is live after `op` into what is live before it, and notes what its writes rule out.
static void update_live(const graph_t *graph, MlirOperation op, bitset_t live) {
  touches_t touches = ascend_touches(graph->arena, op);
  bool is_copy = ascend_instruction_of(op) == PTO_TMOV;
  for (int i = 0; i < touches.count; ++i) {
    if (!touches.at[i].writes) continue;
    int written = number_of(graph, touches.at[i].buffer);
    BITSET_FOR_EACH(other, live) {
      if (!is_copy || other != number_of(graph, touches.at[1].buffer))
        add_interference(graph, written, other);
    }
    for (int j = 0; j < touches.count; ++j)
      if (!may_share(op, &touches.at[i], &touches.at[j]))
        add_interference(graph, written, number_of(graph, touches.at[j].buffer));
  }
  VEC_FOR_EACH(touch, touches)
    if (touch.overwrites) bitset_remove(live, number_of(graph, touch.buffer));
  VEC_FOR_EACH(touch, touches)
    if (touch.reads) bitset_add(live, number_of(graph, touch.buffer));
}

static void walk_back(graph_t *graph, MlirBlock block, bitset_t live);

// Iterates until the live set stops growing, since the body may run any number of times. Starting
// from the answer of the last visit keeps each level of a nest from doubling the work.
static void walk_back_loop(graph_t *graph, MlirOperation loop, bitset_t live) {
  bitset_t *known = MAP_RECORD(&graph->live_in_loops, loop.ptr, bitset_t);
  if (known->words) bitset_join(live, *known);
  for (bool grew = true; grew;) {
    bitset_t inside = bitset_copy(graph->arena, live);
    grew = false;
    for (int region = 0; region < ir_region_count(loop); ++region) {
      walk_back(graph, ir_body(loop, region), inside);
      grew |= bitset_join(live, inside);
    }
  }
  *known = bitset_copy(graph->arena, live);
}

// Turns what is live after `block` into what is live before it.
static void walk_back(graph_t *graph, MlirBlock block, bitset_t live) {
  ir_ops_t ops = ir_block_ops(graph->arena, block);
  for (int i = ops.count - 1; i >= 0; --i) {
    MlirOperation op = ops.at[i];
    if (ir_is(op, OP_TILE_BUFFER)) {
      bitset_remove(live, number_of(graph, ir_result(op, 0)));
    } else if (flow_is_loop(op)) {
      walk_back_loop(graph, op, live);
    } else if (ir_is(op, OP_SCF_IF)) {
      bitset_t otherwise = bitset_copy(graph->arena, live);
      walk_back(graph, ir_body(op, 0), live);
      walk_back(graph, ir_body(op, 1), otherwise);
      bitset_join(live, otherwise);
    } else {
      update_live(graph, op, live);
    }
  }
}

static int representative(const graph_t *graph, MlirValue buffer) {
  int number = number_of(graph, buffer);
  while (graph->buffers[number].merged_into != number) number = graph->buffers[number].merged_into;
  return number;
}

// Whether computing in place would keep a buffer from taking turns in a queue, or hold it longer
// than `thrift` allows.
static bool hinders_transfers(const buffer_t *a, const buffer_t *b, thrift_t thrift) {
  if (thrift >= THRIFT_NO_QUEUES || ascend_buffer_bytes(a->value) > ASCEND_SLOT_LIMIT) return false;
  if (a->is_stored || b->is_stored) return true;
  if (!a->is_loaded && !b->is_loaded) return false;
  return thrift == THRIFT_NONE || (a->is_loaded ? b->is_copied : a->is_copied);
}

// The earlier buffer stays: its definition dominates the other's.
static void try_merge(const graph_t *graph, MlirValue x, MlirValue y, bool is_copy) {
  int first = (int)min64(representative(graph, x), representative(graph, y));
  int second = (int)max64(representative(graph, x), representative(graph, y));
  buffer_t *kept = &graph->buffers[first];
  buffer_t *other = &graph->buffers[second];
  if (first == second || bitset_has(kept->interferes, second) || !IR_SAME(ir_type(x), ir_type(y)) ||
      !IR_SAME(ir_attr(ir_producer(x), ASCEND_STRIPS), ir_attr(ir_producer(y), ASCEND_STRIPS)))
    return;
  if (!is_copy && hinders_transfers(kept, other, graph->thrift)) return;
  other->merged_into = first;
  kept->is_loaded |= other->is_loaded;
  kept->is_stored |= other->is_stored;
  kept->is_copied |= other->is_copied || is_copy;
  BITSET_FOR_EACH(neighbour, other->interferes) { add_interference(graph, first, neighbour); }
}

// Tries to merge each result with its operands, in those of `ops` that are `copies` or in the rest.
static void merge_operands(const graph_t *graph, ir_ops_t ops, bool copies) {
  VEC_FOR_EACH(op, ops) {
    if ((ascend_instruction_of(op) == PTO_TMOV) != copies) continue;
    touches_t touches = ascend_touches(graph->arena, op);
    for (int j = 1; j < touches.count; ++j)
      if (may_share(op, &touches.at[0], &touches.at[j]))
        try_merge(graph, touches.at[0].buffer, touches.at[j].buffer, copies);
  }
}

static graph_t build_graph(arena_t *arena, MlirOperation function) {
  ir_ops_t buffers = ir_collect(arena, function, OP_TILE_BUFFER);
  graph_t graph = {arena,         ARENA_NEW(arena, buffer_t, buffers.count),
                   buffers.count, {arena},
                   {arena},       ascend_thrift(function)};
  for (int i = 0; i < buffers.count; ++i) {
    MlirValue buffer = ir_result(buffers.at[i], 0);
    graph.buffers[i] = (buffer_t){buffer, i, bitset_new(arena, buffers.count),
                                  .is_loaded = ascend_pipe_uses(arena, PIPE_MTE2, buffer),
                                  .is_stored = ascend_pipe_uses(arena, PIPE_MTE3, buffer)};
    map_set(&graph.by_value, buffer.ptr, &graph.buffers[i]);
  }
  walk_back(&graph, ir_body(function, 0), bitset_new(arena, buffers.count));
  return graph;
}

static bool coalesce(pass_t *pass, MlirOperation function) {
  if (ascend_on_cube(function)) return true;
  arena_t *arena = pass->arena;
  ir_ops_t ops = ir_collect(arena, function, OP_TILE_PTO);
  graph_t graph = build_graph(arena, function);

  merge_operands(&graph, ops, true);
  merge_operands(&graph, ops, false);
  for (int i = 0; i < graph.count; ++i) {
    MlirValue buffer = graph.buffers[i].value;
    MlirValue kept = graph.buffers[representative(&graph, buffer)].value;
    if (!IR_SAME(kept, buffer)) ir_replace_with(ir_producer(buffer), kept);
  }
  VEC_FOR_EACH(op, ops) {
    touches_t touches = ascend_touches(arena, op);
    if (ascend_instruction_of(op) == PTO_TMOV &&
        IR_SAME(touches.at[0].buffer, touches.at[1].buffer))
      mlirOperationDestroy(op);
  }
  order_remove_dead(arena, function);
  return true;
}

const pass_info_t pass_ascend_coalesce = {
    "td-ascend-coalesce", "Remove copies and compute in place", .on_function = coalesce};
