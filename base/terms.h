// Integer expressions of a launch's arguments, which the compiler writes and the runtime evaluates.
// A term stands for every value that some scalar of the kernel takes during the launch, so its
// result is a range. Truths are 0 and 1. The numbers of the ops are stored, and never change.
#ifndef TDKIT_BASE_TERMS_H
#define TDKIT_BASE_TERMS_H

#include <stdint.h>

typedef enum term_op_t {
  TERM_CONSTANT,  // operands[0] is the value.
  TERM_SLOT,      // operands[0] is the number of an argument slot.
  TERM_GRID,      // The number of programs along the axis operands[0].
  TERM_UNKNOWN,   // Anything that fits the term's width.
  // The operands of the rest are positions of earlier terms.
  TERM_SWEEP,  // A program id or a loop's index: it starts at the first, and stays up to the
               // second.
  TERM_ADD,
  TERM_SUBTRACT,
  TERM_MULTIPLY,
  TERM_DIVIDE,  // Towards zero. This and the next are unknown unless the divisor is positive.
  TERM_REMAINDER,
  TERM_MIN,
  TERM_MAX,
  TERM_LESS,
  TERM_SELECT,
  TERM_OP_COUNT,
} term_op_t;

enum { TERM_OPERANDS = 3 };

typedef struct term_t {
  term_op_t op;
  int32_t bits;                     // The result wraps to this width: signed, unless it is 1.
  int64_t operands[TERM_OPERANDS];  // Unused ones are 0.
} term_t;

#endif  // TDKIT_BASE_TERMS_H
