// td-find-runs: finds the gathers, scatters and atomics whose pointers advance evenly in runs along
// one axis, as with `i // n`, `i % n`, or rows taken from a table. Their addresses and masks are
// then computed once for each run, and not for each element.
//
//   %column = arith.remsi %i, %n             %room = arith.subi %n, %column
//   %p = td.add_ptr %base, %column     =>    %runs = tile.runs %p steps %ones lengths %room axis 0
//   %x = td.gather %p                        %x = td.gather %runs
//
// Needs:    the middle layer.
// Promises: the same accesses. A target may ignore the runs.
#include "lowering/analysis/access.h"
#include "lowering/analysis/axes.h"
#include "lowering/analysis/pointer_access.h"
#include "lowering/analysis/remarks.h"
#include "lowering/analysis/runs.h"
#include "lowering/transforms/passes.h"

enum { SHORTEST_AXIS = 4, SHORTEST_ASSERT = 128 };

// Makes `runs` the first operand of `op`.
static void attach(runs_finder_t *f, MlirOperation op, const runs_t *runs) {
  ir_builder_t *b = f->b;
  MlirType type = ir_with_int_element(ir_type(runs->value), 64);
  MlirValue step = IR_EXISTS(runs->step) ? runs->step : ir_zero(b, type);
  MlirValue length = IR_EXISTS(runs->length) ? runs->length : ir_int(b, type, f->size);
  MlirValue marked = IR_CREATE_VALUE(
      b, OP_TILE_RUNS, IR_VALUES(runs->value, step, length), IR_TYPES(ir_type(runs->value)),
      IR_ATTRS({"axis", ir_i32_attr(b, runs->axis)},
               {"period", f->period ? ir_i64_attr(b, f->period) : mlirAttributeGetNull()}));
  mlirOperationSetOperand(op, 0, marked);
}

// Gives the access its runs along `axis`, if it has them and, where that is asked, they are known
// to be contiguous.
static bool try_axis(ir_builder_t *b, const pointer_access_t *a, int axis, bool only_contiguous) {
  runs_finder_t f = runs_finder(b, a->pointers, axis);
  runs_t pointers;
  runs_t mask = {0};
  if (f.size < SHORTEST_AXIS || !runs_find(&f, a->pointers, axis, &pointers)) return false;
  if (only_contiguous && !ir_equals_int(pointers.step, 1)) return false;
  if (IR_EXISTS(a->mask) && !runs_find(&f, a->mask, axis, &mask)) return false;
  runs_shorten(&f, &pointers, mask.length);
  attach(&f, a->op, &pointers);
  return true;
}

// An assert on an index that was loaded for a whole run needs to look at it only once.
static void find_runs_of_assert(arena_t *arena, MlirOperation op) {
  MlirValue condition = ir_operand(op, 0);
  if (ir_rank(ir_type(condition)) == 0) return;
  ir_builder_t b = ir_builder_before(arena, op);
  int axis = axes_innermost(ir_type(condition));
  runs_finder_t f = runs_finder(&b, condition, axis);
  runs_t runs;
  if (f.size >= SHORTEST_ASSERT && runs_find(&f, condition, axis, &runs) && !IR_EXISTS(runs.step) &&
      (f.period == 0 || f.period >= SHORTEST_ASSERT))
    attach(&f, op, &runs);
}

static bool is_candidate(const pointer_access_t *a) {
  if (ir_has_attr(a->op, ACCESS_GUARDED) && !ir_has_attr(a->op, ACCESS_AT_EDGES)) return false;
  MlirOperation fill = ir_producer(a->fill);
  bool is_one_fill =
      !IR_EXISTS(a->fill) || ir_is(fill, OP_TD_SPLAT) || IR_EXISTS(ir_constant_of(a->fill));
  if (ir_is(a->op, OP_TD_ATOMIC) && !ir_is_unused(a->op)) return false;
  return is_one_fill && !ir_has_attr(a->op, ACCESS_VOLATILE);
}

// The guard of a block read holds only if one run covers each row. Where a division may cut the
// rows, the runs serve both cases, so the fallback takes the guard's place.
static void replace_guard(arena_t *arena, MlirOperation gather) {
  MlirOperation guard = ir_parent(gather);
  if (ir_collect(arena, guard, OP_TD_GATHER).count != 1 || ir_result_count(guard) != 1) return;
  ir_remove_attr(gather, ACCESS_GUARDED);
  ir_remove_attr(gather, ACCESS_AT_EDGES);
  MlirOperation yield = ir_terminator(guard, 1);
  while (!IR_SAME(mlirBlockGetFirstOperation(ir_body(guard, 1)), yield))
    mlirOperationMoveBefore(mlirBlockGetFirstOperation(ir_body(guard, 1)), guard);
  ir_replace_with(guard, ir_operand(yield, 0));
}

static void find_runs_of(pass_t *pass, MlirOperation op, bool has_dots) {
  pointer_access_t a = pointer_access_of(op);
  MlirType type = ir_type(a.pointers);
  if (ir_rank(type) == 0 || !is_candidate(&a) || pointer_access_run_axis(op) != NO_AXIS) return;
  ir_builder_t b = ir_builder_before(pass->arena, op);
  // Of two stores to one address the later must win, so a scatter keeps its order.
  int first_axis = ir_is(op, OP_TD_SCATTER) ? axes_innermost(type) : 0;
  bool is_found = false;
  for (int axis = ir_rank(type) - 1; axis >= first_axis && !is_found; --axis)
    is_found = try_axis(&b, &a, axis, true);
  if (!is_found && !try_axis(&b, &a, axes_innermost(type), false)) return;
  pass_remark(pass, op, "%s %s: in runs along axis %d", IR_EXISTS(a.value) ? "store" : "load",
              remark_block(pass->arena, ir_with_element(type, a.element)),
              pointer_access_run_axis(op));
  // Dots prefetch blocks, and mostly cut their indices only to stay inside a tensor.
  if (ir_is(op, OP_TD_GATHER) && access_is_in_fallback(op) && pointer_access_rows_are_cut(op) &&
      !has_dots)
    replace_guard(pass->arena, op);
}

static bool find_runs(pass_t *pass, MlirOperation function) {
  ir_ops_t accesses = {0};
  VEC_FOR_EACH(op, ir_collect(pass->arena, function, OP_ANY)) {
    if (IR_IS_ANY(op, OP_TD_GATHER, OP_TD_SCATTER, OP_TD_ATOMIC))
      VEC_PUSH(pass->arena, &accesses, op);
  }
  bool has_dots = ir_collect(pass->arena, function, OP_TD_DOT).count > 0;
  VEC_FOR_EACH(access, accesses) find_runs_of(pass, access, has_dots);
  VEC_FOR_EACH(op, ir_collect(pass->arena, function, OP_TD_ASSERT)) {
    find_runs_of_assert(pass->arena, op);
  }
  return true;
}

const pass_info_t pass_find_runs = {"td-find-runs", "Move gathered elements a run at a time",
                                    .on_function = find_runs};
