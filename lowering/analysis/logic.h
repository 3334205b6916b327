// Flags and masks in a normal form, so that analyses need not know the many ways to spell one.
#ifndef TDKIT_LOWERING_ANALYSIS_LOGIC_H
#define TDKIT_LOWERING_ANALYSIS_LOGIC_H

#include "dialect/ir_build.h"

// The statement that `value`, an i1 or a tensor of them, equals `truth`.
typedef struct {
  MlirValue value;
  bool truth;
} literal_t;

typedef VEC(literal_t) literals_t;

// An i1 value, or a tensor of them, that is true where the statement holds.
static inline MlirValue literal_flag(ir_builder_t *b, literal_t literal) {
  return literal.truth ? literal.value : ir_not(b, literal.value);
}

// Takes `value == truth` apart, through and, or and not, into statements that must all hold.
literals_t literals_of(arena_t *arena, MlirValue value, bool truth);

typedef enum { RELATION_BELOW, RELATION_AT_MOST, RELATION_EQUAL, RELATION_UNEQUAL } relation_t;

typedef struct {
  MlirValue low, high;
  relation_t relation;
  bool is_unsigned;
} comparison_t;

// The relation `low` < `high` (or <=, ==, !=) that holds when the arith.cmpi `op` gives `truth`.
comparison_t comparison_of(MlirOperation op, bool truth);

#endif
