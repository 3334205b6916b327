// Math functions as straight-line arithmetic, for targets that have no library to call.
//
// A target names the functions that it has instructions for, and takes the others from the family
// that suits its arithmetic. Each family gives what `op` would for `operands`, which need not be
// the op's own, or null if it has no formula for `op`.
#ifndef TDKIT_LOWERING_NUMERICS_FORMULAS_H
#define TDKIT_LOWERING_NUMERICS_FORMULAS_H

#include "dialect/ir_build.h"

// Whether `op` is one that C would leave to libm or to a builtin.
bool formula_is_function(MlirOperation op);
const char *formula_name(MlirOperation function);  // Without its dialect, such as "exp".
bool formula_is_named(MlirOperation function, const char *name);

// An instruction for x * 2^n with a whole float n, which gives 0 for n = -inf and inf for n = inf
// even if x is NaN. Pass NULL where the hardware has none.
typedef MlirValue (*formula_scale_t)(ir_builder_t *b, MlirValue x, MlirValue n);

// The commonest functions of f32 scalars or vectors, within 3 ulp. Needs integer arithmetic on
// their bits, and for sin and cos a fused multiply-add.
MlirValue formula_in_f32(ir_builder_t *b, MlirOperation op, ir_values_t operands,
                         formula_scale_t scale);

// Nearly every function of the math dialect, on f32 or f64 scalars or vectors, by plain series.
// Needs fast f64 with a fused multiply-add and rounding; f32 results are then within 1 ulp.
MlirValue formula_in_f64(ir_builder_t *b, MlirOperation op, ir_values_t operands);

// erfc, fmod and the functions that only td.libm has, of f32 scalars or vectors. Needs the same.
MlirValue formula_special(ir_builder_t *b, MlirOperation op, ir_values_t operands);

// True in the lanes whose f32 arguments are too large for the three families above to reduce, so
// that their result is wrong. Null if they hold for every argument of `op`.
MlirValue formula_is_out_of_range(ir_builder_t *b, MlirOperation op, ir_values_t operands);

// All of the above on f32 scalars or tensors, but for erfinv and the gamma and Bessel functions.
// Needs instructions for exp, log, sqrt and rounding, and integer arithmetic on bits. exp2 is exp
// of a rounded product, and fma rounds twice.
MlirValue formula_by_exp(ir_builder_t *b, MlirOperation op, ir_values_t operands);

// Whether that formula for `op` reduces its operands, to skip work that no element needs.
bool formula_by_exp_branches(MlirOperation op);

// What the families share.

typedef MlirValue (*formula_mul_add_t)(ir_builder_t *b, MlirValue x, MlirValue y, MlirValue z);

// tanh or erf of f32. With `has_exp` it leaves math.exp to the hardware.
MlirValue formula_levelling_off(ir_builder_t *b, MlirOperation op, MlirValue x, bool has_exp);

// tanh of the f32 `x`, from a `far` that equals tanh |x| wherever |x| is at least 5/8.
MlirValue formula_tanh_given(ir_builder_t *b, MlirValue x, MlirValue far);

// sin of the f32 `x`, for |x| up to 1.67.
MlirValue formula_near_sin(ir_builder_t *b, MlirValue x);

// terms[0] + terms[1] x + ...
MlirValue formula_polynomial(ir_builder_t *b, formula_mul_add_t mul_add, MlirValue x,
                             const double *terms, int count);

#endif
