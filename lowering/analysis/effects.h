// What ops do besides computing their results.
#ifndef TDKIT_LOWERING_ANALYSIS_EFFECTS_H
#define TDKIT_LOWERING_ANALYSIS_EFFECTS_H

#include "dialect/ir.h"

// Of any access to memory in the middle layer, operand 0 is the pointer.
static inline bool effect_is_load(MlirOperation op) {
  return IR_IS_ANY(op, "tile.read", "td.gather");
}

// Atomics are stores.
static inline bool effect_is_store(MlirOperation op) {
  return IR_IS_ANY(op, "tile.write", "td.scatter", "td.atomic", "td.atomic_cas");
}

static inline bool effect_is_atomic(MlirOperation op) {
  return IR_IS_ANY(op, "td.atomic", "td.atomic_cas") ||
         (ir_is(op, "tile.write") && ir_has_attr(op, "combine"));
}

// How a td.atomic or a tile.write combines its value with memory, such as "add"; otherwise "".
static inline const char *effect_atomic_kind(MlirOperation op) {
  return ir_string_attr(op, ir_is(op, "td.atomic") ? "kind" : "combine");
}

// Whether `op` is cheap and has no effect, so that it may run where nothing wants its result. On
// some hardware a division is not quite so: it can trap.
static inline bool effect_is_harmless(MlirOperation op) {
  return ir_name_starts(op, "arith.") ||
         IR_IS_ANY(op, "td.add_ptr", "td.ptr_cast", "td.range", "td.splat", "td.broadcast",
                   "td.reshape", "td.transpose", "td.program_id", "td.num_programs");
}

#endif
