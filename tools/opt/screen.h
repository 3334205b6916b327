// The driver's checks of a file's text before MLIR parses it, declared so that C++ can call them.
#ifndef TDKIT_TOOLS_OPT_SCREEN_H
#define TDKIT_TOOLS_OPT_SCREEN_H

#include <mlir-c/Support.h>
#include <tdkit/runtime.h>

#ifdef __cplusplus
extern "C" {
#endif

// Where the IR starts in `contents`, or NULL if it is refused.
const char *screen_file(const char *name, MlirStringRef contents, td_error_t *error);

#ifdef __cplusplus
}
#endif

#endif
