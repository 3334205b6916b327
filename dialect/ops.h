// The table of ops, ops.def: an enumerator for each op, its name, and what is true of it.
#ifndef TDKIT_DIALECT_OPS_H
#define TDKIT_DIALECT_OPS_H

typedef enum {
  TRAIT_LANGUAGE = 1 << 0,     // A user's kernel may contain it.
  TRAIT_TRITON = 1 << 1,       // It is of the tt dialect, so td-import must translate it.
  TRAIT_ARITH = 1 << 2,        // It is of the arith dialect.
  TRAIT_MATH = 1 << 3,         // It is of the math dialect.
  TRAIT_ELEMENTWISE = 1 << 4,  // Result element i depends only on element i of each operand.
  TRAIT_CHEAP = 1 << 5,        // It costs little and has no effect, so it may run speculatively.
  TRAIT_DIVISION = 1 << 6,     // An integer quotient or remainder. On some hardware it can trap.
  TRAIT_RESIZES = 1 << 7,      // It changes the width of an integer.
  TRAIT_REARRANGES = 1 << 8,   // It moves or repeats the elements of tensors, and computes none.
  TRAIT_KEEPS_ALL = 1 << 9,    // Its result holds every element of its operand, and no others.
  TRAIT_LOADS = 1 << 10,       // In the middle layer, it reads global memory through operand 0.
  TRAIT_STORES = 1 << 11,      // It writes there. An atomic has this and not TRAIT_LOADS.
  TRAIT_ATOMIC = 1 << 12,      // Always atomic. (A td.store is so only with `combine`.)
  TRAIT_FLOW = 1 << 13,        // A structured loop or branch, or the end of one of its blocks.
  TRAIT_ENDS_BLOCK = 1 << 14,  // It ends a block of structured code.

  // Sets that many rows share.
  TRAIT_ARITHMETIC = TRAIT_LANGUAGE | TRAIT_ARITH | TRAIT_ELEMENTWISE | TRAIT_CHEAP,
  TRAIT_FUNCTION = TRAIT_LANGUAGE | TRAIT_MATH | TRAIT_ELEMENTWISE,
  TRAIT_FROM_TRITON = TRAIT_LANGUAGE | TRAIT_TRITON,
} op_trait_t;

typedef enum {
  OP_NONE,  // A null op, or one that has no row.
#define OP(id, ...) OP_##id,
#include "dialect/ops.def"
#undef OP
  OP_COUNT,
  OP_ANY,  // For the functions that collect ops.
} op_t;

// The positions of named operands. The first enumerator keeps the list from being empty.
#define OP(id, name, traits, ...) enum { OPERANDS_OF_##id = -1, __VA_ARGS__ };
#include "dialect/ops.def"
#undef OP

const char *op_name(op_t op);  // With its dialect, as in "arith.addf".
op_t op_named(const char *name);
int op_traits(op_t op);

#endif
