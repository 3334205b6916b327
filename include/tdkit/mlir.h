// tdkit inside a host's own MLIR context and pass manager. Unlike the other headers, this one needs
// the host to link the very same shared libMLIR, of version 22, as tdkit does.
#ifndef TDKIT_MLIR_H
#define TDKIT_MLIR_H

#include <mlir-c/Pass.h>
#include <tdkit/compiler.h>

#ifdef __cplusplus
extern "C" {
#endif

// Loads `td`, `tt` and every dialect that tdkit's passes produce. A context can hold only one `tt`,
// so it must not also have Triton's own.
TD_API void td_mlir_load_dialects(MlirContext context);

// Appends the passes that take Triton IR or td IR to `stage` of `target` (NULL for "cpu"), with
// every setting at its default. `manager` runs on a builtin.module, and reports through the
// context's diagnostics. The stage "td" is stable, and td_compile() reads it; later stages are
// for debugging, and may change or go.
// Returns TD_INVALID_ARGUMENT, having added nothing, if `stage` is not a stage of IR.
TD_API td_status_t td_mlir_add_passes(MlirOpPassManager manager, const char *target,
                                      const char *stage, td_optimization_t optimization,
                                      td_error_t *error);

#ifdef __cplusplus
}
#endif

#endif  // TDKIT_MLIR_H
