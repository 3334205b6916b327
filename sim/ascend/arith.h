// What the vector unit computes, on decoded elements.
#ifndef SIM_ASCEND_ARITH_H
#define SIM_ASCEND_ARITH_H

#include "sim/ascend/instruction.h"

// The element types that have the operation, as NPU_TYPE bits.
unsigned npu_types_with(npu_arith_t arith);

// a[i] = a[i] op b[i]. Floats are exact here and round when encoded; integers wrap.
void npu_apply(npu_arith_t arith, npu_type_t type, double *a, const double *b, int count);

bool npu_holds(npu_comparison_t comparison, double a, double b);

#endif  // SIM_ASCEND_ARITH_H
