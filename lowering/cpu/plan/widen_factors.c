// td-cpu-widen-factors: converts the factors of each dot to the type that its instruction takes.
// A tile is then widened once, where it is made, and not in the dot's inner loop.
//
//   %c = td.dot %a, %b, %acc          %wide_a = arith.extf %a : f16 to f32
//        : f16, f16 -> f32      =>    %wide_b = arith.extf %b : f16 to f32
//                                     %c = td.dot %wide_a, %wide_b, %acc
//
// Needs:    no dot that sums in a float narrower than f32.
// Promises: both factors have the type of the dot's row in dots.def.
#include "lowering/analysis/dot.h"
#include "lowering/cpu/dots.h"
#include "lowering/cpu/passes.h"

static void widen_factor(arena_t *arena, MlirOperation dot, int operand, MlirType element) {
  MlirValue factor = ir_operand(dot, operand);
  // The factor may be made outside the loop that the dot is in.
  MlirOperation producer = ir_producer(factor);
  ir_builder_t b =
      IR_EXISTS(producer) ? ir_builder_after(arena, producer) : ir_builder_before(arena, dot);
  mlirOperationSetOperand(dot, operand, ir_convert(&b, factor, element));
}

static bool widen_factors(pass_t *pass, MlirOperation function) {
  cpu_machine_t machine;
  if (!cpu_machine_of(pass, function, &machine)) return false;
  ir_ops_t dots = ir_collect(pass->arena, function, OP_TD_DOT);
  for (int i = 0; i < dots.count; ++i) {
    MlirOperation dot = dots.at[i];
    MlirType element =
        dot_instruction_factor(dot_instruction_for(&machine, dot), dot_element(dot, DOT_ACC));
    widen_factor(pass->arena, dot, DOT_LHS, element);
    widen_factor(pass->arena, dot, DOT_RHS, element);
  }
  return true;
}

const pass_info_t pass_cpu_widen_factors = {"td-cpu-widen-factors",
                                            "Give dots the factors that their instructions take",
                                            .on_function = widen_factors};
