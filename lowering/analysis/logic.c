#include "lowering/analysis/logic.h"

// Shared subexpressions could make the expansion exponential. Past this limit, an and or an or
// stays a single literal.
enum { MAX_EXPANSIONS = 64 };

literals_t literals_of(arena_t *arena, MlirValue value, bool truth) {
  literals_t literals = {0};
  VEC_PUSH(arena, &literals, (literal_t){value, truth});
  int expansions = 0;
  for (int i = 0; i < literals.count && expansions < MAX_EXPANSIONS;) {
    literal_t literal = literals.at[i];
    MlirOperation op = ir_producer(literal.value);
    if (ir_is(op, literal.truth ? OP_ANDI : OP_ORI)) {
      literals.at[i].value = ir_operand(op, 0);
      VEC_PUSH(arena, &literals, (literal_t){ir_operand(op, 1), literal.truth});
      ++expansions;
    } else if (ir_is(op, OP_XORI) && ir_equals_int(ir_operand(op, 1), 1)) {
      literals.at[i] = (literal_t){ir_operand(op, 0), !literal.truth};
    } else {
      ++i;
    }
  }
  return literals;
}

comparison_t comparison_of(MlirOperation op, bool truth) {
  ir_int_predicate_t predicate = (ir_int_predicate_t)ir_int_attr(op, "predicate", IR_EQ);
  MlirValue left = ir_operand(op, 0);
  MlirValue right = ir_operand(op, 1);
  if (predicate == IR_EQ || predicate == IR_NE) {
    return (comparison_t){left, right,
                          (predicate == IR_EQ) == truth ? RELATION_EQUAL : RELATION_UNEQUAL};
  }
  bool is_unsigned = predicate >= IR_ULT;
  if (is_unsigned) predicate -= IR_ULT - IR_SLT;
  // Negating a comparison swaps its sides and its strictness.
  bool is_ascending = (predicate == IR_SLT || predicate == IR_SLE) == truth;
  bool is_strict = (predicate == IR_SLT || predicate == IR_SGT) == truth;
  return (comparison_t){is_ascending ? left : right, is_ascending ? right : left,
                        is_strict ? RELATION_BELOW : RELATION_AT_MOST, is_unsigned};
}
