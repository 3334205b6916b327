#include "lowering/numerics/formulas.h"

#include <string.h>

bool formula_is_function(MlirOperation op) {
  return ir_has(op, TRAIT_MATH) || IR_IS_ANY(op, OP_TD_LIBM, OP_REMF);
}

const char *formula_name(MlirOperation function) {
  if (ir_is(function, OP_TD_LIBM)) return ir_string_attr(function, "name");
  return strchr(ir_name(function), '.') + 1;
}

MlirValue formula_polynomial(ir_builder_t *b, formula_mul_add_t mul_add, MlirValue x,
                             const double *terms, int count) {
  MlirValue sum = ir_float_like(b, x, terms[count - 1]);
  for (int i = count - 2; i >= 0; --i) sum = mul_add(b, sum, x, ir_float_like(b, x, terms[i]));
  return sum;
}
