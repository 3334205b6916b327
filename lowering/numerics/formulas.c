#include "lowering/numerics/formulas.h"

#include <string.h>

bool formula_is_function(MlirOperation op) {
  return ir_has(op, TRAIT_MATH) || IR_IS_ANY(op, OP_TD_LIBM, OP_REMF);
}

const char *formula_name(MlirOperation function) {
  if (ir_is(function, OP_TD_LIBM)) return ir_string_attr(function, "name");
  return strchr(ir_name(function), '.') + 1;
}

bool formula_is_named(MlirOperation function, const char *name) {
  return strcmp(formula_name(function), name) == 0;
}

MlirValue formula_is_out_of_range(ir_builder_t *b, MlirOperation op, ir_values_t operands) {
  // The limit is on the first argument, or on its quotient by the second.
  static const struct {
    const char *name;
    double limit;
  } LIMITS[] = {{"sin", 0x1p20}, {"cos", 0x1p20},  {"tan", 0x1p47},
                {"j0", 0x1p47},  {"j1", 0x1p47},   {"y0", 0x1p47},
                {"y1", 0x1p47},  {"remf", 0x1p26}, {"remainder", 0x1p26}};
  MlirValue x = operands.at[0];
  for (int i = 0; i < COUNT_OF(LIMITS); ++i) {
    if (!formula_is_named(op, LIMITS[i].name)) continue;
    MlirValue limit = ir_float_like(b, x, LIMITS[i].limit);
    if (operands.count > 1)
      limit = ir_mul(b, limit, ir_unary(b, OP_ABSF, ir_convert(b, operands.at[1], ir_f32_type(b))));
    return ir_cmpf(b, IR_F_OGT, ir_unary(b, OP_ABSF, x), limit);
  }
  return IR_NO_VALUE;
}

MlirValue formula_polynomial(ir_builder_t *b, formula_mul_add_t mul_add, MlirValue x,
                             const double *terms, int count) {
  MlirValue sum = ir_float_like(b, x, terms[count - 1]);
  for (int i = count - 2; i >= 0; --i) sum = mul_add(b, sum, x, ir_float_like(b, x, terms[i]));
  return sum;
}
