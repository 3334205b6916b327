// Words for what `--explain` tells a kernel's author, who knows the source and not the IR.
#ifndef TDKIT_LOWERING_ANALYSIS_REMARKS_H
#define TDKIT_LOWERING_ANALYSIS_REMARKS_H

#include "dialect/ir.h"

// A scalar as a short formula over the kernel's parameters, such as "2 * stride".
const char *remark_formula(arena_t *arena, MlirValue value);

// The type of a block or scalar, such as "64x32xf32".
const char *remark_block(arena_t *arena, MlirType type);

// The source lines of `ops` without repeats, such as "lines 40, 43".
const char *remark_lines(arena_t *arena, ir_ops_t ops);

#endif
