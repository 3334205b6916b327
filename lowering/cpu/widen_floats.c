// td-cpu-widen-floats: the shared legaliser (numerics/legalize.h), with the rules of a CPU.
//
// Needs:    the middle layer.
// Promises: f16, bf16 and fp8 values are only moved, selected, bit-cast or converted, or are
//           the factors of a dot.
#include "lowering/cpu/passes.h"
#include "lowering/numerics/legalize.h"

static bool widen_floats(pass_t *pass, MlirOperation function) {
  static const number_rules_t RULES = {"cpu", .has_fma = true, .can_print = true};
  return legalize_numbers(pass, function, &RULES);
}

const pass_info_t pass_cpu_widen_floats = {
    "td-cpu-widen-floats", "Do arithmetic on narrow floats in f32", .on_function = widen_floats};
