// td-ascend-synchronize: the pipes of a core run side by side, and even one pipe overlaps its
// instructions. This finds each pair of accesses that overlap in an on-chip or in global memory
// and are not ordered yet, and makes the later one's pipe wait for the earlier one's.
//
//   TLOAD %a, %global      TLOAD %a, %global
//   TEXP %b, %a            tile.order "MTE2" before "V"
//   TLOG %b, %b        =>  TEXP %b, %a
//                          tile.order "V" before "V"
//                          TLOG %b, %b
//
// Needs:    td-ascend-place.
// Promises: the code means the same on the hardware as it does when read in order.
#include "base/bitset.h"
#include "lowering/ascend/instructions.h"
#include "lowering/ascend/order.h"
#include "lowering/ascend/passes.h"

// The cube keeps its products in order only if they have at least this many fractals. A smaller one
// may still be under way when the next begins.
enum { FRACTALS_IN_FLIGHT = 10, FRACTAL_ELEMENTS = 256 };

typedef struct {
  MlirOperation op;
  pipe_t pipe;
  MlirValue buffer;  // Null for the user's tensors in global memory.
  bool writes;
  bool is_flag;  // An acquire or a release, which its own pipe keeps in order.
  // Where the buffer lies, if that is fixed. Looked up once, since accesses are compared in pairs.
  bool is_placed;
  int memory;
  int64_t start, end;
} access_t;

// For each pipe, the accesses that may not be over when its next instruction begins.
typedef struct {
  bitset_t pending[PIPE_COUNT];
} state_t;

// What is known of an op that makes accesses, itself or in its regions. They have the numbers from
// `first` up to `end`.
typedef struct {
  int first, end;
  bool waits[PIPE_COUNT][PIPE_COUNT];      // [later][earlier]: what must stand before the op.
  MlirValue slot[PIPE_COUNT][PIPE_COUNT];  // The queue slot whose flag such a wait uses, if any.
  bool is_scalar;                          // It holds no instruction.
  bool is_explored;  // Of a loop: the waits that its body needs by itself have been found.
  state_t carried;   // Of a loop: its own accesses that were pending at the end of a trip.
} node_t;

typedef VEC(int) numbers_t;

typedef struct {
  arena_t *arena;
  VEC(access_t) accesses;
  map_t nodes;
  // If set, td-ascend-order-memory has already ordered the reads and writes of global memory.
  bool has_barriers;
  // Accesses by kind, so that each is compared only with those that it could depend on.
  bitset_t of_pipe[PIPE_COUNT];
  bitset_t unqueued[2][2];  // Those not of a slot: [in global memory, on chip][all, writes].
  map_t of_slot;            // From a slot to the numbers_t of its accesses.
  VEC(state_t) spare_states;
} analysis_t;

// Accesses.

static void add_accesses(analysis_t *a, MlirOperation op) {
  pipe_t pipe = ascend_pipe_of(op);
  VEC_FOR_EACH(touch, ascend_touches(a->arena, op))
    VEC_PUSH(a->arena, &a->accesses, (access_t){op, pipe, touch.buffer, touch.writes});
  for (int i = 0; i < ir_operand_count(op); ++i) {
    bool is_global =
        ascend_layout_of(ir_operand(op, i)) == LAYOUT_GLOBAL || (ir_is(op, OP_TD_GATHER) && i == 0);
    if (is_global && !ascend_is_in_ring(ir_operand(op, i)))
      VEC_PUSH(a->arena, &a->accesses, (access_t){op, pipe, .writes = i == 0 && pipe != PIPE_S});
  }
  if (!IR_IS_ANY(op, OP_TILE_ACQUIRE, OP_TILE_RELEASE)) return;
  bool acquires = ir_is(op, OP_TILE_ACQUIRE);
  MlirValue slot = acquires ? ir_result(op, 0) : ir_operand(op, 0);
  const queue_info_t *queue = ascend_queue_of(ir_producer(slot));
  VEC_PUSH(a->arena, &a->accesses,
           (access_t){op, acquires ? queue->producer : queue->consumer, slot, true, true});
}

// Numbers the accesses of `op` and of the ops in it. Returns whether any of those is a tile.pto.
static bool number_accesses(analysis_t *a, MlirOperation op) {
  int first = a->accesses.count;
  bool has_instruction = ir_is(op, OP_TILE_PTO);
  add_accesses(a, op);
  for (int region = 0; region < ir_region_count(op); ++region)
    VEC_FOR_EACH(nested, ir_block_ops(a->arena, ir_body(op, region)))
      has_instruction |= number_accesses(a, nested);
  if (a->accesses.count > first)
    *MAP_RECORD(&a->nodes, op.ptr, node_t) =
        (node_t){first, a->accesses.count, .is_scalar = !has_instruction};
  return has_instruction;
}

static bool is_slot(MlirValue buffer) { return ir_is(ir_producer(buffer), OP_TILE_ACQUIRE); }

static void locate(access_t *access) {
  access->is_placed = IR_EXISTS(access->buffer) && !is_slot(access->buffer);
  if (!access->is_placed) return;
  access->memory = (int)ascend_memory_of(access->buffer);
  access->start = ir_int_attr(ir_producer(access->buffer), ASCEND_ADDRESS, 0);
  access->end = access->start + ascend_buffer_bytes(access->buffer);
}

static void sort_by_kind(analysis_t *a) {
  int count = a->accesses.count;
  for (int pipe = 0; pipe < PIPE_COUNT; ++pipe) a->of_pipe[pipe] = bitset_new(a->arena, count);
  for (int i = 0; i < 4; ++i) a->unqueued[i / 2][i % 2] = bitset_new(a->arena, count);
  for (int i = 0; i < count; ++i) {
    access_t *access = &a->accesses.at[i];
    locate(access);
    bitset_add(a->of_pipe[access->pipe], i);
    if (is_slot(access->buffer)) {
      numbers_t *numbers = MAP_RECORD(&a->of_slot, access->buffer.ptr, numbers_t);
      VEC_PUSH(a->arena, numbers, i);
    } else {
      bitset_add(a->unqueued[access->is_placed][false], i);
      bitset_add(a->unqueued[access->is_placed][access->writes], i);
    }
  }
}

// Slots count as apart even if they share an address, since their queue's own flags order them.
static bool overlap(const access_t *x, const access_t *y) {
  if (!x->is_placed || !y->is_placed) return IR_SAME(x->buffer, y->buffer);
  return x->memory == y->memory && x->start < y->end && y->start < x->end;
}

static bool pipe_keeps_order(const access_t *earlier, const access_t *later) {
  if (earlier->is_flag || later->is_flag || later->pipe == PIPE_S || later->pipe == PIPE_MTE1)
    return true;
  if (later->pipe != PIPE_M) return false;
  MlirType sum = ir_type(ir_operand(earlier->op, 0));
  return mlirShapedTypeGetDimSize(sum, 0) * mlirShapedTypeGetDimSize(sum, 1) >=
         (int64_t)FRACTALS_IN_FLIGHT * FRACTAL_ELEMENTS;
}

static bool depends(const analysis_t *a, const access_t *earlier, const access_t *later) {
  if (!earlier->writes && !later->writes) return false;
  if (!IR_EXISTS(later->buffer) && a->has_barriers && earlier->writes != later->writes)
    return false;
  if (earlier->pipe == later->pipe && pipe_keeps_order(earlier, later)) return false;
  return overlap(earlier, later);
}

// States.

static state_t new_state(arena_t *arena, int accesses) {
  state_t state;
  for (int pipe = 0; pipe < PIPE_COUNT; ++pipe) state.pending[pipe] = bitset_new(arena, accesses);
  return state;
}

// States are large, and each op needs one for a moment: hand the copy back with drop_state.
static state_t copy_state(analysis_t *a, const state_t *state) {
  state_t copy = a->spare_states.count ? a->spare_states.at[--a->spare_states.count]
                                       : new_state(a->arena, a->accesses.count);
  for (int pipe = 0; pipe < PIPE_COUNT; ++pipe)
    bitset_assign(copy.pending[pipe], state->pending[pipe]);
  return copy;
}

static void drop_state(analysis_t *a, state_t state) {
  VEC_PUSH(a->arena, &a->spare_states, state);
}

static void clear_state(const state_t *state) {
  for (int pipe = 0; pipe < PIPE_COUNT; ++pipe) bitset_clear(state->pending[pipe]);
}

static bool join_states(const state_t *state, const state_t *other) {
  bool grew = false;
  for (int pipe = 0; pipe < PIPE_COUNT; ++pipe)
    grew |= bitset_join(state->pending[pipe], other->pending[pipe]);
  return grew;
}

// `later` waits for `earlier`, and so for all that `earlier` has waited for.
static void apply_wait(const analysis_t *a, const state_t *state, pipe_t earlier, pipe_t later) {
  bitset_intersect(state->pending[later], state->pending[earlier]);
  bitset_subtract(state->pending[later], a->of_pipe[earlier]);
}

static void drop_pending(const state_t *state, int access) {
  for (int pipe = 0; pipe < PIPE_COUNT; ++pipe) bitset_remove(state->pending[pipe], access);
}

// The first pending access from number `from` on that `later` might depend on, or -1.
static int next_candidate(const analysis_t *a, bitset_t pending, const access_t *later, int from) {
  const numbers_t *numbers =
      IR_EXISTS(later->buffer) ? map_get(&a->of_slot, later->buffer.ptr) : NULL;
  if (!numbers) {
    bool only_writes = !later->writes || (!later->is_placed && a->has_barriers);
    return bitset_next_in_both(pending, a->unqueued[later->is_placed][only_writes], from);
  }
  for (int i = 0; i < numbers->count; ++i)
    if (numbers->at[i] >= from && bitset_has(pending, numbers->at[i])) return numbers->at[i];
  return -1;
}

// Adds to `node` the waits that the access `later` needs. Those for other pipes go first, as they
// may make a barrier on its own pipe needless.
static void add_waits_for(const analysis_t *a, const state_t *state, node_t *node,
                          const access_t *later) {
  for (int own_pipe = 0; own_pipe < 2; ++own_pipe) {
    for (int i = -1; (i = next_candidate(a, state->pending[later->pipe], later, i + 1)) >= 0;) {
      const access_t *earlier = &a->accesses.at[i];
      if ((earlier->pipe == later->pipe) != own_pipe || !depends(a, earlier, later)) continue;
      node->waits[later->pipe][earlier->pipe] = true;
      const queue_info_t *queue = ascend_queue_of(ir_producer(later->buffer));
      if (queue && queue->producer == earlier->pipe && queue->consumer == later->pipe)
        node->slot[later->pipe][earlier->pipe] = later->buffer;
      apply_wait(a, state, earlier->pipe, later->pipe);
    }
  }
}

static void apply_waits(const analysis_t *a, const state_t *state, const node_t *node) {
  for (int later = 0; later < PIPE_COUNT; ++later) {
    for (int earlier = 0; earlier < PIPE_COUNT; ++earlier)
      if (node->waits[later][earlier]) apply_wait(a, state, earlier, later);
  }
}

static bool is_conditional_in(MlirOperation op, MlirOperation loop) {
  while (!IR_SAME(op, loop) && !ir_is(op, OP_SCF_IF)) op = ir_parent(op);
  return !IR_SAME(op, loop);
}

// Notes what `op` must wait for. For a loop, only the accesses that every trip makes count.
static void wait_before(analysis_t *a, const state_t *state, MlirOperation op, node_t *node) {
  state_t trial = copy_state(a, state);
  apply_waits(a, &trial, node);
  for (int i = node->first; i < node->end; ++i) {
    const access_t *access = &a->accesses.at[i];
    bool is_new = is_slot(access->buffer) && ir_is_inside(ir_producer(access->buffer), op);
    if (!is_new && (node->is_scalar || !is_conditional_in(access->op, op)))
      add_waits_for(a, &trial, node, access);
  }
  drop_state(a, trial);
}

static void walk(analysis_t *a, MlirBlock block, const state_t *state);

// Whether no other trip of `parallel_loop` touches the same bytes.
static bool is_private_to_trip(const access_t *access, MlirOperation parallel_loop) {
  return !IR_EXISTS(access->buffer) ||
         (ir_has_attr(ir_producer(access->buffer), ASCEND_PER_STRIP) &&
          !ir_defined_inside(access->buffer, parallel_loop));
}

static void note_carried(const node_t *node, const state_t *trip) {
  for (int pipe = 0; pipe < PIPE_COUNT; ++pipe) {
    for (int i = node->first; i < node->end; ++i)
      if (bitset_has(trip->pending[pipe], i))
        bitset_add(node->carried.pending[pipe], i - node->first);
  }
}

static void add_carried(const node_t *node, const state_t *head) {
  for (int pipe = 0; pipe < PIPE_COUNT; ++pipe) {
    BITSET_FOR_EACH(i, node->carried.pending[pipe]) {
      bitset_add(head->pending[pipe], node->first + i);
    }
  }
}

// Starting from what earlier visits found keeps each level of a nest from doubling the work.
static void walk_loop(analysis_t *a, MlirOperation loop, const node_t *node, const state_t *state) {
  state_t head = copy_state(a, state);
  add_carried(node, &head);
  for (bool grew = true; grew;) {
    state_t trip = copy_state(a, &head);
    for (int region = 0; region < ir_region_count(loop); ++region) {
      walk(a, ir_body(loop, region), &trip);
      join_states(state, &trip);
    }
    for (int i = node->first; i < node->end && ir_has_attr(loop, ASCEND_PARALLEL); ++i)
      if (is_private_to_trip(&a->accesses.at[i], loop)) drop_pending(&trip, i);
    note_carried(node, &trip);
    grew = join_states(&head, &trip);
    drop_state(a, trip);
  }
  drop_state(a, head);
}

// A wait for something before the loop is hoisted in front of it, unless the body has the same wait
// anyway for its own accesses.
static void enter_loop(analysis_t *a, MlirOperation loop, node_t *node, const state_t *state) {
  if (!node->is_explored) {
    node->is_explored = true;
    node->carried = new_state(a->arena, node->end - node->first);
    state_t fresh = copy_state(a, state);
    clear_state(&fresh);
    walk_loop(a, loop, node, &fresh);
    drop_state(a, fresh);
  }
  wait_before(a, state, loop, node);
  IR_FOR_EACH_OP(op, ir_body(loop, 0)) {
    const node_t *inner = map_get(&a->nodes, op.ptr);
    for (int i = 0; inner && i < PIPE_COUNT * PIPE_COUNT; ++i)
      node->waits[i / PIPE_COUNT][i % PIPE_COUNT] &= !inner->waits[i / PIPE_COUNT][i % PIPE_COUNT];
  }
  apply_waits(a, state, node);
  walk_loop(a, loop, node, state);
}

static void issue(const analysis_t *a, const state_t *state, MlirOperation op, const node_t *node) {
  if (ir_is(op, OP_TILE_RELEASE)) {
    const numbers_t *numbers = map_get(&a->of_slot, ir_operand(op, 0).ptr);
    for (int i = 0; i < numbers->count; ++i) drop_pending(state, numbers->at[i]);
    return;
  }
  for (int i = node->first; i < node->end; ++i)
    for (int pipe = 0; pipe < PIPE_COUNT; ++pipe) bitset_add(state->pending[pipe], i);
}

static void walk(analysis_t *a, MlirBlock block, const state_t *state) {
  if (!IR_EXISTS(block)) return;
  IR_FOR_EACH_OP(op, block) {
    if (IR_IS_ANY(op, OP_TD_BARRIER, OP_TILE_MEET)) clear_state(state);
    node_t *node = map_get(&a->nodes, op.ptr);
    if (!node) continue;
    if (ir_is(op, OP_SCF_IF)) {
      state_t otherwise = copy_state(a, state);
      walk(a, ir_body(op, 0), state);
      walk(a, ir_body(op, 1), &otherwise);
      join_states(state, &otherwise);
      drop_state(a, otherwise);
      continue;
    }
    if (flow_is_loop(op)) {
      enter_loop(a, op, node, state);
    } else {
      wait_before(a, state, op, node);
      apply_waits(a, state, node);
      issue(a, state, op, node);
    }
  }
}

static void insert_waits(arena_t *arena, MlirOperation op, const node_t *node) {
  ir_builder_t b = ir_builder_before(arena, op);
  for (int later = 0; later < PIPE_COUNT; ++later) {
    for (int earlier = 0; earlier < PIPE_COUNT; ++earlier) {
      if (!node->waits[later][earlier]) continue;
      MlirValue slot = node->slot[later][earlier];
      IR_CREATE(&b, OP_TILE_ORDER, (ir_values_t){&slot, IR_EXISTS(slot)},
                .attrs = IR_ATTRS({"first", ir_text_attr(&b, ascend_pipe_names[earlier])},
                                  {"then", ir_text_attr(&b, ascend_pipe_names[later])}));
    }
  }
}

static bool synchronize(pass_t *pass, MlirOperation function) {
  arena_t *arena = pass->arena;
  ir_ops_t ops = ir_collect(arena, function, OP_ANY);
  VEC_FOR_EACH(op, ops)
    if (ir_is(op, OP_TILE_PTO) && ascend_pipe_of(op) == PIPE_NONE)
      return pass_error(pass, op, "instructions.def has no pipe for '%s' on this core",
                        ir_string_attr(op, "instruction"));
  analysis_t a = {arena, .nodes = {arena}, .has_barriers = ascend_has_rings(function),
                  .of_slot = {arena}};
  number_accesses(&a, function);
  sort_by_kind(&a);
  state_t state = new_state(arena, a.accesses.count);
  walk(&a, ir_body(function, 0), &state);
  VEC_FOR_EACH(op, ops)
    if (map_get(&a.nodes, op.ptr)) insert_waits(arena, op, map_get(&a.nodes, op.ptr));
  return true;
}

const pass_info_t pass_ascend_synchronize = {"td-ascend-synchronize",
                                             "Derive the flags between pipes from dependences",
                                             .on_function = synchronize};
