// What a kernel's waves did during its latest launch. These are amounts of work, not times.
#ifndef TDKIT_SIM_AMD_PROFILE_H
#define TDKIT_SIM_AMD_PROFILE_H

#include "runtime/hip/hip_api.h"
#include "sim/amd/code_object.h"

void profile_reset(kernel_t *kernel);
void profile_visit_counters(const kernel_t *kernel, td_counter_visitor_t visit, void *user);
void profile_visit_instructions(const kernel_t *kernel, hip_instruction_visitor_t visit,
                                void *user);

#endif
