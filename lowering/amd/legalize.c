// td-amd-legalize: the shared legaliser (numerics/legalize.h), with the rules of the chip.
//
// Needs:    the middle layer.
// Promises: a dot's factors have types that an MFMA takes, or the accumulator's own. Other ops
//           only move and convert 8-bit floats. math ops work on f32 or f64.
#include "lowering/numerics/legalize.h"

#include "lowering/amd/chip.h"
#include "lowering/amd/passes.h"

static bool has_mfma(pass_t *pass, MlirType left, MlirType right, MlirType sum) {
  return amd_find_mfma(amd_config(pass).chip, pass->arena, right, left, sum, 16);
}

static bool legalize(pass_t *pass, MlirOperation function) {
  amd_config_t config = amd_config(pass);
  if (!is_power_of_two(config.waves))
    return pass_error(pass, function, "waves must be a power of two, not %d", config.waves);
  const number_rules_t rules = {
      .target = config.chip->name,
      .has_16_bit_arithmetic = true,
      .has_fma = true,
      .has_fma_to_f16 = true,
      .has_dot = has_mfma,
      .missing_atomic_ints = 1,
      .missing_atomic_floats = 8,
  };
  return legalize_numbers(pass, function, &rules);
}

const pass_info_t pass_amd_legalize = {"td-amd-legalize", "Convert or refuse what the chip lacks",
                                       .on_function = legalize};
