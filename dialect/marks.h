// The table of marks, marks.def: a string constant for each mark, and the checks that IR obeys it.
// Passes trust a mark without proof, so none may come from the input unless the table allows it.
#ifndef TDKIT_DIALECT_MARKS_H
#define TDKIT_DIALECT_MARKS_H

#include <mlir-c/IR.h>

#include "base/arena.h"

#define MARK(constant, name, ...) static const char constant[] = name;
#include "dialect/marks.def"
#undef MARK

#ifdef __cplusplus
extern "C" {
#endif

// Leaves in `module` only the attributes that its ops define, the marks that users may set, and
// what a host program has attached under a prefix of its own.
void marks_strip(arena_t *arena, MlirOperation module);

// Whether each mark in `module` is declared for its carrier and has the declared kind of value.
// One that is not is reported as an error, and removed.
bool marks_verify(arena_t *arena, MlirOperation module);

// For MLIR's verifier, which also sees the input: accepts anything but a user's mark with the wrong
// kind of value. `parameter` is the index of the parameter of `op` that carries it, or -1.
bool mark_verify_if_public(MlirOperation op, int parameter, MlirNamedAttribute attr);

// As much of a parameter's td.divisibility as a signature's 32 bits can hold. A launch checks no
// more than that, so passes may assume no more.
int32_t mark_divisibility(MlirAttribute promise);

#ifdef __cplusplus
}
#endif

#endif
