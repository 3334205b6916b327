// Which of a kernel's parameters each pointer is derived from.
#ifndef TDKIT_LOWERING_ANALYSIS_PROVENANCE_H
#define TDKIT_LOWERING_ANALYSIS_PROVENANCE_H

#include "dialect/ir.h"

typedef struct {
  map_t parameters;  // From a pointer's flow_variable to the position of its parameter.
  bool changed;
} provenance_t;

// `function` holds no descriptor, and only scf control flow.
provenance_t provenance_of(arena_t *arena, MlirOperation function);

// For a pointer that was loaded, was made of an integer, or may come from several parameters.
enum { PROVENANCE_UNKNOWN = -1 };

// The position of the parameter behind `pointer`, a scalar or a tensor.
int provenance_parameter(const provenance_t *provenance, MlirValue pointer);

#endif
