// td-cpu-widen-floats: CPUs compute in f32, so arithmetic on narrower floats is done there and
// rounded back, which gives the same result. Sums and products along an axis are rounded only at
// the end: we take their terms in a row, and 256 + 1 is 256 in bf16.
//
// Needs:    the middle layer.
// Promises: f16, bf16 and fp8 values are only moved, selected, bit-cast or converted, or are
//           the factors of a dot.
#include "lowering/cpu/passes.h"
#include "lowering/numerics/in_f32.h"

static bool widen_floats(pass_t *pass, MlirOperation function) {
  in_f32_rounding_folds(pass->arena, function);
  ir_ops_t ops = ir_collect(pass->arena, function, OP_ANY);
  for (int i = 0; i < ops.count; ++i) {
    MlirOperation op = ops.at[i];
    if (ir_is(op, OP_TD_DOT)) in_f32_sum(pass->arena, op);
    // Through f32, a large integer would be rounded twice.
    if (in_f32_is_arithmetic(op) && !IR_IS_ANY(op, OP_SITOFP, OP_UITOFP)) in_f32(pass->arena, op);
  }
  return true;
}

const pass_info_t pass_cpu_widen_floats = {
    "td-cpu-widen-floats", "Do arithmetic on narrow floats in f32", .on_function = widen_floats};
