// td-cpu-read-in-place: uses a block where it lies in global memory, and not through a copy.
//
//   %read = tile.read ...                   %read = tile.read ...
//   %x = cpu.buffer ...               =>    %x = cpu.view %read
//   cpu.copy %read into %x
//
// Needs:    td-cpu-plan-dots.
// Promises: the same results. A block stays a copy if anything may write global memory while it is
//           in use, since any two of a kernel's pointers may lead to the same tensor.
#include "lowering/analysis/access.h"
#include "lowering/analysis/allocate.h"
#include "lowering/analysis/effects.h"
#include "lowering/analysis/flow.h"
#include "lowering/analysis/remarks.h"
#include "lowering/cpu/passes.h"
#include "lowering/cpu/storage.h"

typedef struct {
  arena_t *arena;
  timeline_t timeline;
  int *writes_before;  // For each time: how many earlier ops may change global memory.
} planner_t;

// After a barrier, another program's writes may be visible.
static bool may_change_memory(MlirOperation op) {
  return ir_has(op, TRAIT_STORES) || ir_is(op, OP_TD_BARRIER) || ir_has_attr(op, ACCESS_VOLATILE);
}

static bool writes_buffer(MlirOperation statement, MlirValue buffer) {
  if (ir_is(statement, OP_CPU_DOT)) return IR_SAME(ir_operand(statement, DOT_BUFFER), buffer);
  return IR_IS_ANY(statement, OP_CPU_STORE, OP_CPU_COPY) &&
         IR_SAME(ir_operand(statement, STORE_BUFFER), buffer);
}

// Why the users of the buffer that `copy` fills need a copy; NULL if they do not.
static const char *need_of_users(const planner_t *p, MlirOperation copy) {
  MlirValue buffer = ir_operand(copy, STORE_BUFFER);
  lifetime_t use = timeline_span(&p->timeline, copy);
  ir_ops_t statements = storage_statements_using(p->arena, buffer);
  for (int i = 0; i < statements.count; ++i) {
    MlirOperation statement = statements.at[i];
    if (IR_SAME(statement, copy)) continue;
    if (writes_buffer(statement, buffer)) return "its buffer is also filled elsewhere";
    if (!ir_dominates(ir_operand(copy, STORE_SOURCE), statement)) return "it outlives its branch";
    // A buffer's rows are spaced out so that they stay in the cache; those of a tensor may not be.
    if (ir_is(statement, OP_CPU_DOT) || IR_EXISTS(flow_reusing_loop(buffer, statement)))
      return "each element is used many times";
    timeline_extend(&p->timeline, &use, copy, statement);
  }
  bool is_written = p->writes_before[use.last + 1] > p->writes_before[use.first];
  return is_written ? "memory may be written while it is in use" : NULL;
}

static const char *need_of_copy(const planner_t *p, MlirOperation read, MlirOperation copy) {
  access_t a = access_of(read);
  MlirValue buffer = ir_operand(copy, STORE_BUFFER);
  if (!access_is_in_bounds(&a)) return "it may need padding";
  if (!ir_equals_int(a.strides[storage_lane_axis(buffer)], 1)) return "it may not be contiguous";
  if (!IR_SAME(a.element, ir_element(ir_type(buffer)))) return "it is widened on the way";
  return need_of_users(p, copy);
}

static void replace_by_view(arena_t *arena, MlirOperation copy) {
  MlirValue buffer = ir_operand(copy, STORE_BUFFER);
  ir_builder_t b = ir_builder_after(arena, copy);
  MlirValue view = IR_CREATE_VALUE(
      &b, OP_CPU_VIEW, IR_VALUES(ir_operand(copy, STORE_SOURCE)), IR_TYPES(ir_type(buffer)),
      IR_ATTRS({"lane_axis", ir_i32_attr(&b, storage_lane_axis(buffer))}));
  mlirOperationDestroy(copy);
  ir_replace_with(ir_producer(buffer), view);
}

static bool read_in_place(pass_t *pass, MlirOperation function) {
  ir_ops_t ops = ir_collect(pass->arena, function, OP_ANY);
  planner_t p = {pass->arena, timeline_of(pass->arena, function),
                 ARENA_NEW(pass->arena, int, ops.count + 1)};
  for (int time = 0; time < ops.count; ++time)
    p.writes_before[time + 1] = p.writes_before[time] + may_change_memory(ops.at[time]);

  ir_ops_t reads = ir_collect(pass->arena, function, OP_TILE_READ);
  for (int i = 0; i < reads.count; ++i) {
    MlirOperation read = reads.at[i];
    MlirOperation copy = ir_only_user(ir_result(read, 0));
    const char *block = remark_block(pass->arena, ir_type(ir_result(read, 0)));
    const char *need = need_of_copy(&p, read, copy);
    if (need) {
      pass_remark(pass, read, "copy of %s to scratch, because %s", block, need);
    } else {
      pass_remark(pass, read, "view of %s, which is read in place", block);
      replace_by_view(pass->arena, copy);
    }
  }
  return true;
}

const pass_info_t pass_cpu_read_in_place = {
    "td-cpu-read-in-place", "Use blocks without copying them", .on_function = read_in_place};
