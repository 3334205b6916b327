// Elementary functions of f32 scalars or vectors, as straight-line arithmetic. Each is within
// 3 ulp, and right for NaN, infinities and subnormal numbers.
#ifndef TDKIT_LOWERING_COMMON_ELEMENTARY_H
#define TDKIT_LOWERING_COMMON_ELEMENTARY_H

#include "dialect/ir_build.h"

// An instruction for x * 2^n with a whole float n, which gives 0 for n = -inf and inf for n = inf
// even if x is NaN. Pass NULL where the hardware has none.
typedef MlirValue (*elementary_scale_t)(ir_builder_t *b, MlirValue x, MlirValue n);

MlirValue elementary_exp2(ir_builder_t *b, MlirValue x, elementary_scale_t scale);
MlirValue elementary_exp(ir_builder_t *b, MlirValue x, elementary_scale_t scale);
MlirValue elementary_tanh(ir_builder_t *b, MlirValue x, elementary_scale_t scale);
MlirValue elementary_log(ir_builder_t *b, MlirValue x);
MlirValue elementary_log2(ir_builder_t *b, MlirValue x);

// x * y + z, fused where the hardware can.
MlirValue elementary_mul_add(ir_builder_t *b, MlirValue x, MlirValue y, MlirValue z);

#endif
