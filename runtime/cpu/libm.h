// The math functions of abi.h, each as `double libm_NAME(double, double)`.
#ifndef TDKIT_RUNTIME_CPU_LIBM_H
#define TDKIT_RUNTIME_CPU_LIBM_H

#include <tdkit/abi.h>

#define LIBM_DECLARE(name, operands) double libm_##name(double x, double y);
TD_ABI_LIBM(LIBM_DECLARE)
#undef LIBM_DECLARE

#endif  // TDKIT_RUNTIME_CPU_LIBM_H
