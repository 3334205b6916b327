// What is known about the scalar integers in one block.
//
// Each integer is given a linear expression that equals its signed value exactly. An op that might
// wrap around is not looked through: it becomes a variable of its own. Facts about variables come
// from the ops that make them, and from the loops and branches around the block.
//
// Results are remembered by value, so do not destroy ops while an analysis is in use.
#ifndef TDKIT_LOWERING_ANALYSIS_RANGE_H
#define TDKIT_LOWERING_ANALYSIS_RANGE_H

#include "dialect/ir.h"
#include "lowering/analysis/linear.h"

// Each expression stands for the condition that it is at least 0.
typedef VEC(linear_t) conditions_t;

typedef struct {
  wide_t min, max;
} interval_t;

typedef enum {
  VARIABLE_OPAQUE,
  VARIABLE_WRAPPED,  // Equals operands[0] whenever that lies in `interval`.
  VARIABLE_PRODUCT,  // The exact product of the operands; `value` is the arith.muli.
  VARIABLE_MINIMUM,  // Of the two operands.
  VARIABLE_MAXIMUM,
} variable_kind_t;

typedef struct {
  MlirValue value;
  variable_kind_t kind;
  linear_t operands[2];
  interval_t interval;
  int64_t divisor;  // The variable is a multiple of this.
  conditions_t facts;
} variable_t;

typedef struct {
  arena_t *arena;
  map_t expressions;  // From a value to its linear_t.
  VEC(variable_t *) variables;
  conditions_t facts;  // From the enclosing loops and branches.
  int depth;           // Of the recursion in ranges_expression.
} ranges_t;

// The analysis of `block`, which `cache` keeps.
ranges_t *ranges_in(map_t *cache, MlirBlock block);

// `value` is a scalar integer of more than one bit.
linear_t ranges_expression(ranges_t *ranges, MlirValue value);

// Appends conditions that hold whenever the scalar `flag` equals `truth`. Returns whether the
// converse holds too.
bool ranges_conditions(ranges_t *ranges, MlirValue flag, bool truth, conditions_t *out_conditions);

// Queries (range_prove.c). False means "not proved", never "disproved".

interval_t ranges_interval(const ranges_t *ranges, const linear_t *expression);
int64_t ranges_divisor(const ranges_t *ranges, const linear_t *expression);  // At least 1.
bool ranges_prove(const ranges_t *ranges, linear_t condition);
// Whether `condition` cannot hold together with `assumed`.
bool ranges_refute(const ranges_t *ranges, linear_t condition, conditions_t assumed);
bool ranges_prove_flag(ranges_t *ranges, MlirValue flag, bool truth);

#endif
