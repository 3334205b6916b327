// What ops do besides computing their results.
#ifndef TDKIT_LOWERING_ANALYSIS_EFFECTS_H
#define TDKIT_LOWERING_ANALYSIS_EFFECTS_H

#include <string.h>

#include "dialect/ir.h"

static inline bool effect_is_atomic(MlirOperation op) {
  return ir_has(op, TRAIT_ATOMIC) || (ir_is(op, OP_TILE_WRITE) && ir_has_attr(op, "combine"));
}

// How a td.atomic or a tile.write combines its value with memory, such as "add"; otherwise "".
static inline const char *effect_atomic_kind(MlirOperation op) {
  return ir_string_attr(op, ir_is(op, OP_TD_ATOMIC) ? "kind" : "combine");
}

// Whether `op` is an atomic whose memory ordering includes `half`: "acquire" or "release".
static inline bool effect_orders(MlirOperation op, const char *half) {
  const char *ordering = ir_string_attr(op, "ordering");
  return strcmp(ordering, half) == 0 || strcmp(ordering, "acq_rel") == 0;
}

#endif
