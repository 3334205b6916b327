// Small pieces of scalar IR that several passes need.
#ifndef TDKIT_LOWERING_ANALYSIS_SCALARS_H
#define TDKIT_LOWERING_ANALYSIS_SCALARS_H

#include "dialect/ir_build.h"

// The attribute `name` of `value`, if that is a kernel parameter and has one; else null.
MlirAttribute scalar_parameter_attr(MlirValue value, const char *name);

// x / divisor, rounded down, for a positive divisor.
MlirValue scalar_floor_divide(ir_builder_t *b, MlirValue x, int64_t divisor);

// A td.add_ptr on addresses that are kept as i64, alone or in vectors.
MlirValue scalar_add_to_address(ir_builder_t *b, MlirValue address, MlirValue elements,
                                MlirType pointer);

// If `value` is a scalar, or a tensor known to repeat one (a splat), that scalar; else null.
MlirValue scalar_filling(ir_builder_t *b, MlirValue value);

// Whether `value` is the constant zero, or a tensor of it, of any number type.
bool scalar_is_zero(MlirValue value);

// The one binary op that a reduction or a scan applies; null if it does more.
MlirOperation scalar_combiner(MlirOperation fold);

#endif
