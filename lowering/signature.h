// A kernel's parameters, as the runtime checks launch arguments against them.
#ifndef TDKIT_LOWERING_SIGNATURE_H
#define TDKIT_LOWERING_SIGNATURE_H

#include "base/artifact.h"
#include "lowering/pass.h"

// The ABI's name for a number type, or for the elements of a tensor. TD_DTYPE_ANY if it has none.
td_dtype_t signature_dtype(MlirType type);

// Sets the entry and the parameters of `artifact` from an imported `function`.
bool signature_read(pass_t *pass, MlirOperation function, artifact_t *artifact);

// Reports how the kernel uses memory, if the `explain` option is on.
void signature_explain(pass_t *pass, const artifact_t *artifact);

#endif
