#include "lowering/analysis/aligned_runs.h"

#include "dialect/ir_build.h"
#include "lowering/analysis/axes.h"

enum { MOST_STEPS = 256 };

typedef struct {
  ranges_t *ranges;
  int64_t width;
  int budget;
} query_t;

// Whether every element is a multiple of the width. Wrapping around keeps that.
static bool is_multiple(query_t *q, MlirValue value) {
  MlirOperation op = ir_producer(value);
  int64_t constant = 0;
  if (--q->budget < 0 || ir_bits(ir_type(value)) < 8) return false;
  if (ir_match_int(value, &constant)) return constant % q->width == 0;
  if (ir_has(op, TRAIT_KEEPS_ALL | TRAIT_RESIZES)) return is_multiple(q, ir_operand(op, 0));
  if (ir_is(op, OP_MULI) &&
      (is_multiple(q, ir_operand(op, 1)) || is_multiple(q, ir_operand(op, 0))))
    return true;
  if (IR_IS_ANY(op, OP_ADDI, OP_SUBI) && is_multiple(q, ir_operand(op, 1)) &&
      is_multiple(q, ir_operand(op, 0)))
    return true;
  if (ir_is_tensor(ir_type(value))) return false;
  linear_t expression = ranges_expression(q->ranges, value);
  return ranges_divisor(q->ranges, &expression) % q->width == 0;
}

static bool is_level(query_t *q, MlirValue value, int axis);

static bool is_level_multiple(query_t *q, MlirValue value, int axis) {
  return is_level(q, value, axis) && is_multiple(q, value);
}

// Whether each run counts up by 1 from a multiple of the width, and so does not wrap around.
static bool counts_up(query_t *q, MlirValue value, int axis) {
  MlirOperation op = ir_producer(value);
  if (--q->budget < 0 || axis == NO_AXIS || !IR_EXISTS(op) || ir_bits(ir_type(value)) < 8)
    return false;
  if (ir_is(op, OP_TD_RANGE)) return true;
  if (axes_is_view(op)) return counts_up(q, ir_operand(op, 0), axes_to_operand(op, 0, axis));
  if (ir_has(op, TRAIT_RESIZES)) return counts_up(q, ir_operand(op, 0), axis);
  for (int side = 0; side < ir_is(op, OP_SUBI) + (2 * ir_is(op, OP_ADDI)); ++side)
    if (is_level_multiple(q, ir_operand(op, 1 - side), axis))
      return counts_up(q, ir_operand(op, side), axis);
  return false;
}

// The operand that has to count up for a comparison with a multiple to change only between runs;
// -1 if there is none.
static int counting_side(MlirOperation comparison) {
  int64_t p = ir_int_attr(comparison, "predicate", IR_EQ);
  if (p == IR_SLT || p == IR_ULT || p == IR_SGE || p == IR_UGE) return 0;
  return p == IR_EQ || p == IR_NE ? -1 : 1;
}

static bool is_level(query_t *q, MlirValue value, int axis) {
  MlirOperation op = ir_producer(value);
  if (axis == NO_AXIS || !ir_is_tensor(ir_type(value)) || IR_EXISTS(ir_constant_of(value)))
    return true;
  if (--q->budget < 0 || !IR_EXISTS(op)) return false;
  if (axes_is_view(op)) return is_level(q, ir_operand(op, 0), axes_to_operand(op, 0, axis));
  int side = ir_is(op, OP_CMPI) ? counting_side(op) : -1;
  if (side >= 0 && counts_up(q, ir_operand(op, side), axis))
    return is_level_multiple(q, ir_operand(op, 1 - side), axis);
  if (!ir_has(op, TRAIT_ELEMENTWISE)) return false;
  for (int i = 0; i < ir_operand_count(op); ++i)
    if (!is_level(q, ir_operand(op, i), axis)) return false;
  return true;
}

bool aligned_runs_are_level(ranges_t *ranges, MlirValue tile, int axis, int64_t width) {
  return is_level(&(query_t){ranges, width, MOST_STEPS}, tile, axis);
}
