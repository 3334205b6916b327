// td-ascend-rotate: lets one pipe fill the next buffer while another still drains the last. Buffers
// that pass between two pipes take turns in the slots of a queue, which all parts of a kernel
// share.
//
//   %b = tile.buffer       %b = tile.acquire "loads"
//   TLOAD %b, %global  =>  TLOAD %b, %global
//   TEXP %c, %b            TEXP %c, %b
//                          tile.release %b
//
// Needs:    td-ascend-loop-strips.
// Promises: a slot is acquired just before its first use and released after its last, in one
//           block, and fewer slots are acquired in between than its queue has.
#include "lowering/analysis/allocate.h"
#include "lowering/ascend/instructions.h"
#include "lowering/ascend/order.h"
#include "lowering/ascend/passes.h"

enum { L1_OPERANDS = 3 };  // Each copy of a step's operands takes about this many slots.

// A buffer that could become a slot, with the first and last ops of its block that use it.
typedef struct {
  MlirOperation buffer, first, last;
} candidate_t;

typedef VEC(candidate_t) candidates_t;

static bool passes_through(arena_t *arena, MlirValue buffer, const queue_info_t *queue) {
  if (ascend_pipe_uses(arena, PIPE_MTE2, buffer)) return queue->producer == PIPE_MTE2;
  return queue->consumer == PIPE_MTE3 && ascend_pipe_uses(arena, PIPE_MTE3, buffer);
}

static bool suits(arena_t *arena, MlirOperation op, const queue_info_t *queue) {
  MlirValue buffer = ir_result(op, 0);
  if (ascend_memory_of(buffer) != queue->memory || ir_has_attr(op, ASCEND_RESIDENT)) return false;
  return queue->memory != MEMORY_UB ||
         (!ir_has_attr(op, ASCEND_PER_STRIP) && ascend_buffer_bytes(buffer) <= ASCEND_SLOT_LIMIT &&
          passes_through(arena, buffer, queue));
}

static candidate_t find_live_range(arena_t *arena, const timeline_t *timeline,
                                   MlirOperation buffer) {
  candidate_t candidate = {buffer};
  ir_ops_t uses = ascend_buffer_users(arena, ir_result(buffer, 0));
  for (int i = 0; i < uses.count; ++i) {
    MlirOperation use = ir_ancestor_in(mlirOperationGetBlock(buffer), uses.at[i]);
    int time = timeline_span(timeline, use).first;
    if (i == 0 || time < timeline_span(timeline, candidate.first).first) candidate.first = use;
    if (i == 0 || time > timeline_span(timeline, candidate.last).first) candidate.last = use;
  }
  return candidate;
}

// Whether the queue could wrap around to the slot of `candidate` while that is still in use.
static bool is_reused_too_soon(const timeline_t *timeline, const candidate_t *candidate,
                               candidates_t others, int64_t slots) {
  int64_t acquired = 0;
  for (int i = 0; i < others.count; ++i) {
    int time = timeline_span(timeline, others.at[i].first).first;
    if (&others.at[i] == candidate || time < timeline_span(timeline, candidate->first).first ||
        time > timeline_span(timeline, candidate->last).last)
      continue;
    ++acquired;
    for (MlirOperation op = ir_parent(others.at[i].first);
         !IR_SAME(op, ir_parent(candidate->first)); op = ir_parent(op))
      if (flow_is_loop(op)) return true;
  }
  return acquired >= slots;
}

static void replace_with_slot(arena_t *arena, const candidate_t *candidate,
                              const queue_info_t *queue, int64_t slots, int64_t slot_bytes) {
  ir_builder_t b = ir_builder_before(arena, candidate->first);
  b.location = mlirOperationGetLocation(candidate->buffer);
  MlirValue slot = IR_CREATE_VALUE(
      &b, OP_TILE_ACQUIRE, IR_NONE, IR_TYPES(ir_type(ir_result(candidate->buffer, 0))),
      IR_ATTRS({"queue", ir_text_attr(&b, queue->name)}, {ASCEND_SLOTS, ir_i64_attr(&b, slots)},
               {ASCEND_SLOT_BYTES, ir_i64_attr(&b, slot_bytes)}));
  b = ir_builder_after(arena, candidate->last);
  IR_CREATE(&b, OP_TILE_RELEASE, IR_VALUES(slot));
  ir_replace_with(candidate->buffer, slot);
}

static void fill_queue(pass_t *pass, MlirOperation function, const queue_info_t *queue) {
  arena_t *arena = pass->arena;
  timeline_t timeline = timeline_of(arena, function);
  candidates_t candidates = {0};
  VEC(allocation_t) residents = {0};
  int64_t slot_bytes = ascend_memories[queue->memory].alignment;
  VEC_FOR_EACH(op, ir_collect(arena, function, OP_TILE_BUFFER)) {
    MlirValue buffer = ir_result(op, 0);
    if (ir_has_attr(op, ASCEND_RESIDENT) && ascend_memory_of(buffer) == queue->memory) {
      allocation_t resident = ascend_buffer_allocation(arena, &timeline, op);
      // Operands count in full, which leaves L1 slack for the gaps between buffers of many sizes.
      if (queue->memory == MEMORY_L1) resident.lifetime = (lifetime_t){0, INT32_MAX};
      VEC_PUSH(arena, &residents, resident);
    }
    if (!ir_use_count(buffer) || !suits(arena, op, queue)) continue;
    VEC_PUSH(arena, &candidates, find_live_range(arena, &timeline, op));
    slot_bytes = max64(slot_bytes, ascend_buffer_bytes(buffer));
  }
  int64_t room = ascend_memories[queue->memory].bytes -
                 allocate_offsets(arena, residents.at, residents.count,
                                  ascend_memories[queue->memory].alignment);
  int64_t copies = pass_int_option(pass->settings, "copies", ASCEND_DEFAULT_COPIES);
  // A dot that loads panels of two tiles may hold four at once, which even one copy must allow.
  if (queue->memory == MEMORY_L1)
    copies = (copies * L1_OPERANDS) + (slot_bytes > INT64_C(2) * ASCEND_SLOT_LIMIT);
  int64_t slots = min64(min64(copies, queue->max_slots), room / slot_bytes);
  if (candidates.count && slots < copies && pass_int_option(pass->settings, "copies", 0))
    pass_remark(pass, candidates.at[0].buffer, "queue \"%s\" has room for %d of %d slots",
                queue->name, (int)slots, (int)copies);
  for (int i = 0; i < candidates.count; ++i)
    if (!is_reused_too_soon(&timeline, &candidates.at[i], candidates, slots))
      replace_with_slot(arena, &candidates.at[i], queue, slots, slot_bytes);
}

static bool rotate(pass_t *pass, MlirOperation function) {
  if (!pass->settings->optimise || ascend_thrift(function) >= THRIFT_NO_QUEUES) return true;
  for (int i = 0; i < ASCEND_QUEUE_COUNT; ++i) fill_queue(pass, function, &ascend_queues[i]);
  return true;
}

const pass_info_t pass_ascend_rotate = {"td-ascend-rotate",
                                        "Let buffers between two pipes take turns in a queue",
                                        .on_function = rotate};
