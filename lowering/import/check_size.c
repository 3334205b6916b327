// td-check-size: refuses a kernel that would take minutes to compile. Even a short text can be
// one, since inlining can double its size at each level of calls.
//
// Needs:    td-import.
// Promises: no change, or an error at the op that goes beyond a limit.
#include "lowering/analysis/flow.h"
#include "lowering/import/passes.h"
#include "lowering/limits.h"

// Each becomes tens or hundreds of ops on every target.
static bool is_large(MlirOperation op) {
  return ir_region_count(op) > 0 ||
         IR_IS_ANY(op, OP_TD_LOAD, OP_TD_STORE, OP_TD_LOAD_ROWS, OP_TD_STORE_ROWS, OP_TD_GATHER,
                   OP_TD_SCATTER, OP_TD_ATOMIC, OP_TD_ATOMIC_CAS, OP_TD_DOT, OP_TD_HISTOGRAM,
                   OP_TD_TAKE);
}

static int loop_depth(MlirOperation op) {
  int depth = 0;
  for (; IR_EXISTS(op); op = ir_parent(op)) depth += flow_is_loop(op);
  return depth;
}

static bool check_size(pass_t *pass, MlirOperation function) {
  ir_ops_t ops = ir_collect(pass->arena, function, OP_ANY);
  if (ops.count > LIMIT_OPS)
    return pass_error(pass, ops.at[LIMIT_OPS], "the kernel has more than %d ops", LIMIT_OPS);
  int large = 0;
  VEC_FOR_EACH(op, ops) {
    large += is_large(op);
    if (large > LIMIT_LARGE_OPS)
      return pass_error(pass, op,
                        "the kernel has more than %d accesses, dots, reductions, loops and "
                        "branches; use a loop in place of unrolled code",
                        LIMIT_LARGE_OPS);
    if (flow_is_loop(op) && loop_depth(op) > LIMIT_LOOP_NESTING)
      return pass_error(pass, op, "loops nest more than %d deep", LIMIT_LOOP_NESTING);
    if (flow_is_control(op) &&
        max64(ir_result_count(op), ir_argument_count(ir_body(op, 0))) > LIMIT_RESULTS)
      return pass_error(pass, op, "a loop or branch carries at most %d values", LIMIT_RESULTS);
  }
  return true;
}

const pass_info_t pass_check_size = {"td-check-size", "Refuse a kernel that is too large",
                                     .on_function = check_size};
