// td-ascend-place: gives every buffer and queue its address, and reports how full each memory is.
//
//   %a = tile.buffer  =>  %a = tile.buffer {ascend.address = 0}
//   %b = tile.buffer      %b = tile.buffer {ascend.address = 65536}
//
// Needs:    td-ascend-rotate.
// Promises: buffers that are alive at the same time do not overlap, and nothing overlaps a queue.
//           If a memory is too small, the error names its largest buffers.
#include <inttypes.h>

#include "lowering/analysis/allocate.h"
#include "lowering/ascend/machine.h"
#include "lowering/ascend/passes.h"

enum { BUFFERS_NAMED = 4, SMALL_BYTES = KIB };

typedef struct {
  ir_ops_t ops;  // The buffers, and one acquire for each queue.
  VEC(allocation_t) allocations;
  int64_t bytes;
} plan_t;

allocation_t ascend_buffer_allocation(arena_t *arena, const timeline_t *timeline,
                                      MlirOperation op) {
  allocation_t allocation = {ascend_buffer_bytes(ir_result(op, 0)), timeline_span(timeline, op)};
  VEC_FOR_EACH(user, ascend_buffer_users(arena, ir_result(op, 0)))
    timeline_extend(timeline, &allocation.lifetime, op, user);
  return allocation;
}

// Reusing an address costs a barrier. So with `spread`, a small buffer is taken to be live to the
// end of its block, and keeps its address to itself.
static plan_t try_plan(arena_t *arena, MlirOperation function, memory_t memory, bool spread) {
  plan_t plan = {0};
  timeline_t timeline = timeline_of(arena, function);
  map_t queues = {arena};
  VEC_FOR_EACH(op, ir_collect(arena, function, OP_ANY)) {
    const queue_info_t *queue = ascend_queue_of(op);
    if (queue && queue->memory == memory && !map_get(&queues, queue)) {
      map_set(&queues, queue, queue);
      int64_t bytes = ir_int_attr(op, ASCEND_SLOTS, 1) * ir_int_attr(op, ASCEND_SLOT_BYTES, 0);
      VEC_PUSH(arena, &plan.allocations, (allocation_t){bytes, {0, INT32_MAX}});
    } else if (ir_is(op, OP_TILE_BUFFER) && ascend_memory_of(ir_result(op, 0)) == memory) {
      allocation_t allocation = ascend_buffer_allocation(arena, &timeline, op);
      if (spread && allocation.bytes <= SMALL_BYTES)
        timeline_extend(&timeline, &allocation.lifetime, op,
                        mlirBlockGetTerminator(mlirOperationGetBlock(op)));
      VEC_PUSH(arena, &plan.allocations, allocation);
    } else {
      continue;
    }
    VEC_PUSH(arena, &plan.ops, op);
  }
  plan.bytes = allocate_offsets(arena, plan.allocations.at, plan.allocations.count,
                                ascend_memories[memory].alignment);
  return plan;
}

static plan_t plan_memory(arena_t *arena, MlirOperation function, memory_t memory) {
  plan_t plan = try_plan(arena, function, memory, true);
  return plan.bytes <= ascend_memories[memory].bytes ? plan
                                                     : try_plan(arena, function, memory, false);
}

int64_t ascend_ub_bytes(arena_t *arena, MlirOperation function) {
  return plan_memory(arena, function, MEMORY_UB).bytes;
}

static bool refuse(pass_t *pass, plan_t plan, memory_t memory) {
  const char *names = "";
  MlirOperation culprit = IR_NO_OP;
  for (int named = 0; named < BUFFERS_NAMED && named < plan.ops.count; ++named) {
    int largest = 0;
    for (int i = 1; i < plan.ops.count; ++i)
      if (plan.allocations.at[i].bytes > plan.allocations.at[largest].bytes) largest = i;
    if (named == 0) culprit = plan.ops.at[largest];
    names = arena_format(pass->arena, "%s%s%" PRId64 " bytes at line %d", names, named ? ", " : "",
                         plan.allocations.at[largest].bytes,
                         ir_source(mlirOperationGetLocation(plan.ops.at[largest])).line);
    plan.allocations.at[largest].bytes = 0;
  }
  return pass_error(pass, culprit,
                    "this kernel needs %" PRId64 " bytes of %s but ascend910b has %" PRId64
                    ", and its tiles cannot be split further; the largest buffers take %s",
                    plan.bytes, ascend_memories[memory].name, ascend_memories[memory].bytes, names);
}

static void set_addresses(arena_t *arena, MlirOperation function, const plan_t *plan) {
  ir_ops_t acquires = ir_collect(arena, function, OP_TILE_ACQUIRE);
  for (int i = 0; i < plan->ops.count; ++i) {
    int64_t address = plan->allocations.at[i].offset;
    ir_set_int_attr(plan->ops.at[i], ASCEND_ADDRESS, address);
    for (int j = 0; j < acquires.count; ++j)
      if (ascend_queue_of(acquires.at[j]) == ascend_queue_of(plan->ops.at[i]))
        ir_set_int_attr(acquires.at[j], ASCEND_ADDRESS, address);
  }
}

static bool place(pass_t *pass, MlirOperation function) {
  for (int memory = 0; memory < MEMORY_COUNT; ++memory) {
    plan_t plan = plan_memory(pass->arena, function, memory);
    if (plan.bytes > ascend_memories[memory].bytes) return refuse(pass, plan, memory);
    set_addresses(pass->arena, function, &plan);
    if (ascend_on_cube(function) != (memory == MEMORY_UB))
      pass_report(pass, "%s: %" PRId64 " of %" PRId64 " bytes", ascend_memories[memory].name,
                  plan.bytes, ascend_memories[memory].bytes);
  }
  return true;
}

const pass_info_t pass_ascend_place = {"td-ascend-place", "Give buffers their addresses",
                                       .on_function = place};
