// Every pass of every pipeline, for tools that run passes by name. It is plain enough for C++.
#ifndef TDKIT_TOOLS_OPT_REGISTRY_H
#define TDKIT_TOOLS_OPT_REGISTRY_H

#include <mlir-c/Pass.h>

#ifdef __cplusplus
extern "C" {
#endif

// A new instance of pass number `index`, or null past the last. A pass may have several numbers.
MlirPass registry_create_pass(size_t index);

// All those passes share one set of "key=value" options and one report. `options` is borrowed.
void registry_set_options(const char *const *options, int count, bool optimise);
const char *registry_report(void);

#ifdef __cplusplus
}
#endif

#endif
