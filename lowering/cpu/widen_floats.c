// td-cpu-widen-floats: CPUs compute in f32, so arithmetic on narrower floats is done there and
// rounded back, which gives the same result. Dots get operands of their accumulator's type, so
// that a tile is widened once and not in the inner loop. Sums and products along an axis are
// rounded only at the end: we take their terms in a row, and 256 + 1 is 256 in bf16.
//
// Needs:    the middle layer.
// Promises: f16, bf16 and fp8 values are only moved, selected, bit-cast or converted.
//           The exception is the operands of a bf16 dot, if the machine has an instruction for it.
#include "lowering/common/in_f32.h"
#include "lowering/cpu/machine.h"
#include "lowering/cpu/passes.h"
#include "lowering/cpu/schedule.h"

// Just after `x` is made, which may be outside the loop that uses it.
static MlirValue extend_early(arena_t *arena, MlirOperation user, MlirValue x, MlirType element) {
  MlirOperation producer = ir_producer(x);
  ir_builder_t b =
      IR_EXISTS(producer) ? ir_builder_after(arena, producer) : ir_builder_before(arena, user);
  return ir_convert(&b, x, element);
}

static bool runs_on_bf16_pairs(const cpu_machine_t *machine, MlirOperation dot) {
  MlirType lhs = ir_type(ir_operand(dot, DOT_LHS));
  MlirType rhs = ir_type(ir_operand(dot, DOT_RHS));
  MlirType result = ir_type(ir_result(dot, 0));
  int rank = ir_rank(result);
  enum { FEWEST_LANES = 4 };
  return machine->has_bf16_dot && mlirTypeIsABF16(ir_element(lhs)) &&
         mlirTypeIsABF16(ir_element(rhs)) && mlirTypeIsAF32(ir_element(result)) &&
         ir_size(lhs, rank - 1) % 2 == 0 && ir_size(result, rank - 1) % FEWEST_LANES == 0 &&
         ir_size(result, rank - 2) % FEWEST_LANES == 0 && machine->panel % FEWEST_LANES == 0;
}

static void widen_dot(arena_t *arena, MlirOperation dot) {
  MlirType element = in_f32_sum(arena, dot);
  for (int i = DOT_LHS; i <= DOT_RHS; ++i)
    mlirOperationSetOperand(dot, i, extend_early(arena, dot, ir_operand(dot, i), element));
}

static bool widen_floats(pass_t *pass, MlirOperation function) {
  cpu_machine_t machine;
  if (!cpu_machine_of(pass, function, &machine)) return false;
  in_f32_rounding_folds(pass->arena, function);
  ir_ops_t ops = ir_collect(pass->arena, function, NULL);
  for (int i = 0; i < ops.count; ++i) {
    MlirOperation op = ops.at[i];
    if (ir_is(op, "td.dot") && !runs_on_bf16_pairs(&machine, op)) widen_dot(pass->arena, op);
    // Through f32, a large integer would be rounded twice.
    if (in_f32_is_arithmetic(op) && !IR_IS_ANY(op, "arith.sitofp", "arith.uitofp"))
      in_f32(pass->arena, op);
  }
  return true;
}

const pass_info_t pass_cpu_widen_floats = {
    "td-cpu-widen-floats", "Do arithmetic on narrow floats in f32", .on_function = widen_floats};
