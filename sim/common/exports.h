// What both simulators' libraries offer the runtime.
#ifndef TDKIT_SIM_COMMON_EXPORTS_H
#define TDKIT_SIM_COMMON_EXPORTS_H

#include "runtime/simulator.h"

#define DECLARE(result, name, ...) TD_API result name(__VA_ARGS__);
SIMULATOR_FUNCTIONS(DECLARE)
#undef DECLARE

#endif  // TDKIT_SIM_COMMON_EXPORTS_H
