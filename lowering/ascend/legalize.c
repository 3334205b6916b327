// td-ascend-legalize: the shared legaliser (numerics/legalize.h), with the rules of the Ascend
// cores. It then rewrites the ops that the vector unit lacks (expansions.h).
//
//   %y = math.exp2 %x : f16  =>  %wide = arith.extf %x : f32
//                                %y = arith.truncf (math.exp (%wide * ln 2)) : f16
//
// Needs:    the middle layer.
// Promises: floats are computed in f32 and only stored narrower. The math functions left are exp,
//           log, sqrt, abs, copysign, the roundings, and those that td-ascend-vectorize expands.
//           Only bitcasts and moves touch 8-bit floats. Dots have types that the cube has. Tensors
//           are compared by one ordered test or its negation, and selected by a tensor.
#include "lowering/numerics/legalize.h"

#include "lowering/ascend/expansions.h"
#include "lowering/ascend/passes.h"
#include "lowering/numerics/formulas.h"
#include "lowering/numerics/narrow_floats.h"

static bool cube_has_dot(pass_t *pass, MlirType left, MlirType right, MlirType sum) {
  (void)pass;
  return IR_SAME(left, right) && !narrow_is_fp8(left) && ir_bits(left) <= 32 && ir_bits(sum) == 32;
}

static const number_rules_t RULES = {
    .target = "ascend910b",
    .missing_floats = 64,
    .has_only_f32 = true,
    .has_dot = cube_has_dot,
    .has_only_i8_integer_dots = true,
    .missing_atomic_ints = 1 | 8 | 16 | 64,
    .atomics_only_add = true,
};

static bool expand_all(pass_t *pass, ir_ops_t ops) {
  VEC_FOR_EACH(op, ops) {
    // Its formula reduces the tensor, which would keep that from being cut.
    if (formula_by_exp_branches(op)) continue;
    rewritten_t made = ascend_rewrite(pass->arena, op, ascend_expansion);
    if (made.results.count) {
      ir_replace(op, made.results);
      if (!expand_all(pass, made.ops)) return false;
    } else if (formula_is_function(op) && !ascend_has_function(op)) {
      return pass_error(pass, op, "%s has no f64, which '%s' needs", RULES.target,
                        formula_name(op));
    }
  }
  return true;
}

static bool legalize(pass_t *pass, MlirOperation function) {
  if (!legalize_numbers(pass, function, &RULES)) return false;
  ascend_expand_min_max(pass->arena, function);
  return expand_all(pass, ir_collect(pass->arena, function, OP_ANY));
}

const pass_info_t pass_ascend_legalize = {"td-ascend-legalize",
                                          "Rewrite arithmetic into what the Ascend cores have",
                                          .on_function = legalize};
