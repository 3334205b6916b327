// Loads the shared object in a CPU artifact, straight from memory.
#ifndef TDKIT_RUNTIME_CPU_LOADER_H
#define TDKIT_RUNTIME_CPU_LOADER_H

#include "base/artifact.h"

typedef struct loaded_code_t {
  void *library;
  td_abi_cpu_entry_t entry;
  _Atomic int64_t program_nanoseconds;  // What a program took in the latest launch; 0 before any.
} loaded_code_t;

// The device's `load` and `unload`, which need no `state`. The code is a loaded_code_t. Code that
// needs features which this CPU lacks is refused.
td_status_t loader_load(void *state, const artifact_t *artifact, void **out_code,
                        td_error_t *error);
void loader_unload(void *state, void *loaded);

#endif  // TDKIT_RUNTIME_CPU_LOADER_H
