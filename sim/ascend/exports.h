// What the simulator's library offers the runtime.
#ifndef SIM_ASCEND_EXPORTS_H
#define SIM_ASCEND_EXPORTS_H

#include "runtime/ascend/acl.h"
#include "sim/ascend/instruction.h"

// NOLINTNEXTLINE(bugprone-macro-parentheses): these are a type and a parameter list.
#define NPU_DECLARE(result, name, parameters) NPU_API result name parameters;
ACL_FUNCTIONS(NPU_DECLARE)
ACL_SIMULATOR_FUNCTIONS(NPU_DECLARE)
#undef NPU_DECLARE

// Stands for a context that the host program makes for itself, as for another card. The simulator
// has one for each thread.
NPU_API int aclrtCreateContext(void **out_context, int32_t ordinal);

NPU_API int rtGetC2cCtrlAddr(uint64_t *out_address, uint32_t *out_bytes);

#endif  // SIM_ASCEND_EXPORTS_H
