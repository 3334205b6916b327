// td-cpu-place-scratch: gives each buffer a place in the worker's scratch memory. Buffers whose
// live ranges do not overlap share a place.
//
//   %a = cpu.buffer bytes 256 ...    =>    %a = cpu.buffer bytes 256 ... {cpu.offset = 0}
//
// Needs:    the storage level. A buffer is live from its cpu.buffer to its last use, so no op may
//           move after this pass.
// Promises: each op that needs scratch memory has a cpu.offset, and the module's cpu.scratch_bytes
//           is the size needed.
#include <inttypes.h>

#include "lowering/analysis/allocate.h"
#include "lowering/analysis/remarks.h"
#include "lowering/cpu/machine.h"
#include "lowering/cpu/passes.h"
#include "lowering/cpu/storage.h"

enum { MAX_SCRATCH_BYTES = 1 << 30 };

static int64_t scratch_bytes_of(MlirOperation op) {
  if (ir_is(op, OP_CPU_PREFETCH)) return sizeof(int64_t);            // How far its dot has come.
  if (ir_is(op, OP_TD_PRINT)) return IR_MAX_RANK * sizeof(int32_t);  // An element's indices.
  return ir_is(op, OP_CPU_BUFFER) ? ir_int_attr(op, "bytes", 0) : 0;
}

static bool refers_to_operands(MlirOperation op) {
  return storage_is_expression(op) || IR_IS_ANY(op, OP_CPU_VIEW, OP_CPU_LINKED);
}

// An expression is live until the last statement that evaluates it, and keeps its operands live
// as long. So this needs the live ranges of the ops after `op`.
static lifetime_t live_range(const timeline_t *timeline, map_t *ranges, MlirOperation op) {
  lifetime_t range = timeline_span(timeline, op);
  for (int i = 0; i < ir_result_count(op); ++i) {
    IR_FOR_EACH_USE(use, ir_result(op, i)) {
      MlirOperation user = mlirOpOperandGetOwner(use);
      timeline_extend(timeline, &range, op, user);
      if (refers_to_operands(user))
        range.last = (int)max64(range.last, MAP_RECORD(ranges, user.ptr, lifetime_t)->last);
    }
  }
  return range;
}

static void explain(pass_t *pass, MlirOperation buffer, const allocation_t *place) {
  pass_remark(pass, buffer, "buffer for %s%s, vectors along axis %d: %" PRId64 " bytes at %" PRId64,
              ir_has_attr(buffer, "panel_axis") ? "one panel of " : "",
              remark_block(pass->arena, ir_type(ir_result(buffer, 0))),
              storage_lane_axis(ir_result(buffer, 0)), place->bytes, place->offset);
}

static bool place_scratch(pass_t *pass, MlirOperation function) {
  arena_t *arena = pass->arena;
  ir_ops_t ops = ir_collect(arena, function, OP_ANY);
  timeline_t timeline = timeline_of(arena, function);
  map_t ranges = {arena};
  for (int i = ops.count - 1; i >= 0; --i)
    if (scratch_bytes_of(ops.at[i]) || refers_to_operands(ops.at[i]))
      *MAP_RECORD(&ranges, ops.at[i].ptr, lifetime_t) = live_range(&timeline, &ranges, ops.at[i]);

  ir_ops_t owners = {0};
  VEC(allocation_t) places = {0};
  for (int i = 0; i < ops.count; ++i) {
    if (!scratch_bytes_of(ops.at[i])) continue;
    VEC_PUSH(arena, &owners, ops.at[i]);
    VEC_PUSH(arena, &places,
             (allocation_t){scratch_bytes_of(ops.at[i]),
                            *MAP_RECORD(&ranges, ops.at[i].ptr, lifetime_t)});
  }
  int64_t total = allocate_offsets(arena, places.at, places.count, CPU_CACHE_LINE);
  if (total > MAX_SCRATCH_BYTES)
    return pass_error(pass, function,
                      "the kernel's tiles need %" PRId64
                      " bytes of scratch memory a thread; the limit is %d",
                      total, MAX_SCRATCH_BYTES);

  for (int i = 0; i < owners.count; ++i) {
    ir_set_int_attr(owners.at[i], CPU_SCRATCH_OFFSET, places.at[i].offset);
    if (ir_is(owners.at[i], OP_CPU_BUFFER)) explain(pass, owners.at[i], &places.at[i]);
  }
  ir_set_int_attr(ir_parent(function), CPU_SCRATCH_BYTES, total);
  pass_report(pass, "scratch: %" PRId64 " bytes a thread", total);
  return true;
}

const pass_info_t pass_cpu_place_scratch = {
    "td-cpu-place-scratch", "Place buffers in scratch memory", .on_function = place_scratch};
