// td-amd-check-size: refuses a kernel that would keep LLVM busy for minutes. A thread's program is
// unrolled over its share of each tile, so a short kernel on large tiles can be very long.
//
// Needs:    layouts on any tensors. On tiles it makes a low estimate, so that nothing huge is
//           built; on a thread's program it counts.
// Promises: no change, or an error.
#include "lowering/amd/layout/layout.h"
#include "lowering/amd/passes.h"
#include "lowering/analysis/allocate.h"
#include "lowering/analysis/axes.h"
#include "lowering/analysis/dot.h"
#include "lowering/limits.h"
#include "lowering/numerics/formulas.h"

enum { OPS_IN_A_FUNCTION = 8, TERMS_IN_A_PRODUCT = 128 };

// How many values of a thread `value` stands for, if they have to be computed.
static int64_t values_in(MlirValue value) {
  MlirOperation op = ir_producer(value);
  if (IR_EXISTS(op) && (ir_is(op, OP_CONSTANT) || axes_is_view(op))) return 0;
  if (!ir_is_tensor(ir_type(value))) return 1;
  amd_layout_t layout = amd_layout_of(value);
  return amd_register_count(&layout);
}

static int64_t ops_for(MlirOperation op) {
  MlirValue value = ir_result_count(op) ? ir_result(op, 0) : ir_operand(op, 1);
  int64_t count = IR_EXISTS(value) ? values_in(value) : 1;
  if (formula_is_function(op)) return count * OPS_IN_A_FUNCTION;
  if (!dot_is(op)) return count;
  MlirType left = ir_type(ir_operand(op, DOT_LHS));
  return count * ceil_div(ir_size(left, ir_rank(left) - 1), TERMS_IN_A_PRODUCT);
}

static bool check_length(pass_t *pass, ir_ops_t ops) {
  int64_t length = 0;
  VEC_FOR_EACH(op, ops) {
    length += ops_for(op);
    if (length > LIMIT_THREAD_OPS)
      return pass_error(pass, op,
                        "each thread would have more than %d ops; use smaller tiles, more waves, "
                        "or a loop in place of unrolled code",
                        LIMIT_THREAD_OPS);
  }
  return true;
}

// `ops` are all of `module`'s, in the order of the timeline.
static bool check_live_values(pass_t *pass, MlirOperation module, ir_ops_t ops) {
  timeline_t timeline = timeline_of(pass->arena, module);
  int64_t *dying = ARENA_NEW(pass->arena, int64_t, ops.count);
  int64_t alive = 0;
  for (int time = 0; time < ops.count; alive -= dying[time++]) {
    MlirOperation op = ops.at[time];
    for (int i = 0; i < ir_result_count(op); ++i) {
      if (ir_is_tensor(ir_type(ir_result(op, i))) || !values_in(ir_result(op, i))) continue;
      lifetime_t life = {time, time};
      VEC_FOR_EACH(user, ir_users(pass->arena, ir_result(op, i)))
        timeline_extend(&timeline, &life, op, user);
      ++alive;
      ++dying[life.last];
    }
    if (alive > LIMIT_THREAD_VALUES)
      return pass_error(pass, op,
                        "each thread would hold more than %d values at once; use smaller tiles, "
                        "or fewer at a time",
                        LIMIT_THREAD_VALUES);
  }
  return true;
}

static bool check_size(pass_t *pass, MlirOperation module) {
  ir_ops_t ops = ir_collect(pass->arena, module, OP_ANY);
  return check_length(pass, ops) && check_live_values(pass, module, ops);
}

const pass_info_t pass_amd_check_size = {
    "td-amd-check-size", "Refuse a thread's program that is too large", .on_module = check_size};
