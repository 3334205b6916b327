// td-cpu-plan-scratch: gives each tile.alloc a place in the worker's scratch memory, reusing the
// places of buffers that are dead.
//
// Needs:    td-cpu-vectorize, with no op moved since: a buffer lives from its tile.alloc on.
// Promises: no tile.alloc is left, and the module's cpu.scratch_bytes is the size needed.
#include <inttypes.h>

#include "lowering/common/allocate.h"
#include "lowering/cpu/machine.h"
#include "lowering/cpu/passes.h"
#include "lowering/llvm/ops.h"

enum { MAX_SCRATCH_BYTES = 1 << 30 };

static void cover_uses(const timeline_t *timeline, MlirOperation alloc, MlirValue pointer,
                       lifetime_t *lifetime) {
  ir_ops_t users = ir_users(timeline->spans.arena, pointer);
  for (int i = 0; i < users.count; ++i) {
    timeline_extend(timeline, lifetime, alloc, users.at[i]);
    if (ir_is(users.at[i], "llvm.getelementptr"))
      cover_uses(timeline, alloc, ir_result(users.at[i], 0), lifetime);
  }
}

static bool plan_scratch(pass_t *pass, MlirOperation function) {
  ir_ops_t allocs = ir_collect(pass->arena, function, "tile.alloc");
  timeline_t timeline = timeline_of(pass->arena, function);
  allocation_t *buffers = ARENA_NEW(pass->arena, allocation_t, allocs.count);
  for (int i = 0; i < allocs.count; ++i) {
    MlirOperation alloc = allocs.at[i];
    buffers[i] = (allocation_t){ir_int_attr(alloc, "bytes", 0), timeline_span(&timeline, alloc)};
    cover_uses(&timeline, alloc, ir_result(alloc, 0), &buffers[i].lifetime);
  }

  int64_t total = allocate_offsets(pass->arena, buffers, allocs.count, CPU_CACHE_LINE);
  if (total > MAX_SCRATCH_BYTES)
    return pass_error(pass, function,
                      "the kernel's tiles need %" PRId64
                      " bytes of scratch memory a thread; the limit is %d",
                      total, MAX_SCRATCH_BYTES);
  ir_set_int_attr(ir_parent(function), CPU_SCRATCH_BYTES, total);
  pass_report(pass, "scratch: %" PRId64 " bytes a thread", total);

  MlirBlock entry = ir_body(function, 0);
  ir_builder_t b = ir_builder_at_start(pass->arena, entry, mlirOperationGetLocation(function));
  MlirValue scratch = llvm_load_field(&b, ir_argument(entry, 0), offsetof(td_abi_call_t, scratch),
                                      llvm_pointer_type(&b));
  for (int i = 0; i < allocs.count; ++i) {
    b = ir_builder_before(pass->arena, allocs.at[i]);
    ir_replace_with(allocs.at[i], llvm_offset(&b, scratch, buffers[i].offset));
  }
  return true;
}

const pass_info_t pass_cpu_plan_scratch = {"td-cpu-plan-scratch", "Place buffers in scratch memory",
                                           .on_function = plan_scratch};
