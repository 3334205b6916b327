// Reads integer ops into linear expressions, variables and facts.
#include "lowering/analysis/range.h"

#include "lowering/analysis/logic.h"
#include "lowering/analysis/loop.h"
#include "lowering/analysis/scalars.h"

// Looking no further back keeps recursion shallow and the cost of a question bounded.
enum { MAX_DEPTH = 32 };

static interval_t interval_of_type(MlirType type) {
  wide_t half = (wide_t)1 << (ir_bits(type) - 1);
  return (interval_t){-half, half - 1};
}

static void narrow(variable_t *variable, wide_t min, wide_t max) {
  variable->interval.min = wide_max(variable->interval.min, min);
  variable->interval.max = wide_min(variable->interval.max, max);
}

// Adds a variable for `value`, and sets `out_self` to the expression that is just that variable.
static variable_t *add_variable(ranges_t *ranges, MlirValue value, linear_t *out_self) {
  variable_t *variable = ARENA_NEW(ranges->arena, variable_t, 1);
  variable->value = value;
  variable->interval = interval_of_type(ir_type(value));
  variable->divisor = 1;
  *out_self = linear_variable(ranges->variables.count);
  VEC_PUSH(ranges->arena, &ranges->variables, variable);
  return variable;
}

static linear_t opaque(ranges_t *ranges, MlirValue value, interval_t known) {
  linear_t self;
  narrow(add_variable(ranges, value, &self), known.min, known.max);
  return self;
}

static linear_t unknown(ranges_t *ranges, MlirValue value) {
  return opaque(ranges, value, interval_of_type(ir_type(value)));
}

// Appends `low + gap <= high`.
static bool push_order(ranges_t *ranges, conditions_t *list, linear_t low, wide_t gap,
                       linear_t high) {
  if (!linear_add(&high, -1, &low)) return false;
  VEC_PUSH(ranges->arena, list, linear_plus(high, -gap));
  return true;
}

// The expression for `value`, which is `exact` wrapped around into `interval`, whose size is a
// power of two. That is `exact` itself if it provably fits, and otherwise a new variable.
static linear_t wrapped(ranges_t *ranges, MlirValue value, linear_t exact, interval_t interval) {
  bool never_above = ranges_prove(ranges, linear_plus(linear_negated(exact), interval.max));
  bool never_below = ranges_prove(ranges, linear_plus(exact, -interval.min));
  if (never_above && never_below) return exact;
  linear_t self;
  variable_t *variable = add_variable(ranges, value, &self);
  variable->kind = VARIABLE_WRAPPED;
  variable->operands[0] = exact;
  variable->interval = interval;
  variable->divisor =
      (int64_t)wide_gcd(ranges_divisor(ranges, &exact), interval.max - interval.min + 1);
  // Wrapping at the top only lowers a value, and at the bottom only raises it.
  if (never_below) push_order(ranges, &variable->facts, self, 0, exact);
  if (never_above) push_order(ranges, &variable->facts, exact, 0, self);
  return self;
}

// `value` is base + scale * addend, in its own type.
static linear_t sum(ranges_t *ranges, MlirValue value, linear_t base, wide_t scale,
                    linear_t addend) {
  if (!linear_add(&base, scale, &addend)) return unknown(ranges, value);
  return wrapped(ranges, value, base, interval_of_type(ir_type(value)));
}

static linear_t product(ranges_t *ranges, MlirValue value, linear_t x, linear_t y) {
  if (x.count == 0) return sum(ranges, value, linear_constant(0), x.constant, y);
  if (y.count == 0) return sum(ranges, value, linear_constant(0), y.constant, x);
  interval_t type = interval_of_type(ir_type(value));
  interval_t sides[2] = {ranges_interval(ranges, &x), ranges_interval(ranges, &y)};
  linear_t self;
  variable_t *variable = add_variable(ranges, value, &self);
  *variable = (variable_t){value, VARIABLE_PRODUCT, {x, y}, {0, 0}, 1};
  for (int corner = 0; corner < 4; ++corner) {
    wide_t left = corner & 1 ? wide_min(sides[0].max, type.max) : wide_max(sides[0].min, type.min);
    wide_t right = corner & 2 ? wide_min(sides[1].max, type.max) : wide_max(sides[1].min, type.min);
    variable->interval.min = wide_min(variable->interval.min, left * right);
    variable->interval.max = wide_max(variable->interval.max, left * right);
  }
  // Products of 64-bit numbers are too large to compute with.
  if (variable->interval.max - variable->interval.min > (wide_t)1 << 65) {
    return unknown(ranges, value);
  }
  return wrapped(ranges, value, self, type);
}

static linear_t min_or_max(ranges_t *ranges, MlirValue value, bool is_minimum, linear_t x,
                           linear_t y) {
  linear_t self;
  variable_t *variable = add_variable(ranges, value, &self);
  variable->kind = is_minimum ? VARIABLE_MINIMUM : VARIABLE_MAXIMUM;
  variable->operands[0] = x;
  variable->operands[1] = y;
  variable->divisor = (int64_t)wide_gcd(ranges_divisor(ranges, &x), ranges_divisor(ranges, &y));
  interval_t a = ranges_interval(ranges, &x);
  interval_t b = ranges_interval(ranges, &y);
  wide_t (*pick)(wide_t, wide_t) = is_minimum ? wide_min : wide_max;
  narrow(variable, pick(a.min, b.min), pick(a.max, b.max));
  for (int i = 0; i < 2; ++i) {
    linear_t side = variable->operands[i];
    push_order(ranges, &variable->facts, is_minimum ? self : side, 0, is_minimum ? side : self);
  }
  return self;
}

// Division by a positive constant, rounded down or else towards zero.
static linear_t quotient(ranges_t *ranges, MlirValue value, linear_t x, wide_t divisor,
                         bool rounds_down) {
  linear_t self;
  variable_t *variable = add_variable(ranges, value, &self);
  interval_t range = ranges_interval(ranges, &x);
  narrow(variable, (range.min - (range.min < 0 ? divisor - 1 : 0)) / divisor, range.max / divisor);
  linear_t multiple = linear_constant(0);
  if (linear_add(&multiple, divisor, &self)) {
    push_order(ranges, &variable->facts, multiple, rounds_down ? 0 : 1 - divisor, x);
    push_order(ranges, &variable->facts, x, 1 - divisor, multiple);
  }
  return self;
}

static linear_t division(ranges_t *ranges, MlirOperation op, linear_t x, linear_t y) {
  MlirValue value = ir_result(op, 0);
  bool is_non_negative = ranges_prove(ranges, x);
  if (!ranges_prove(ranges, linear_plus(y, -1))) return unknown(ranges, value);
  if (IR_IS_ANY(op, OP_DIVSI, OP_DIVUI)) {
    if (y.count == 0 && (is_non_negative || ir_is(op, OP_DIVSI))) {
      return quotient(ranges, value, x, y.constant, is_non_negative);
    }
    if (!is_non_negative) return unknown(ranges, value);
    return opaque(ranges, value, (interval_t){0, ranges_interval(ranges, &x).max});
  }
  linear_t self;
  variable_t *remainder = add_variable(ranges, value, &self);
  wide_t largest = ranges_interval(ranges, &y).max - 1;
  narrow(remainder, is_non_negative || ir_is(op, OP_REMUI) ? 0 : -largest, largest);
  push_order(ranges, &remainder->facts, self, 1, y);
  if (is_non_negative) push_order(ranges, &remainder->facts, self, 0, x);
  return self;
}

static linear_t bitwise(ranges_t *ranges, MlirOperation op, linear_t x, linear_t y) {
  MlirValue value = ir_result(op, 0);
  if (y.count > 0 || y.constant < 0) return unknown(ranges, value);
  if (ir_is(op, OP_ANDI)) return opaque(ranges, value, (interval_t){0, y.constant});
  if (y.constant >= ir_bits(ir_type(value))) return unknown(ranges, value);
  wide_t power = (wide_t)1 << y.constant;
  if (ir_is(op, OP_SHLI)) return sum(ranges, value, linear_constant(0), power, x);
  bool is_floor = ir_is(op, OP_SHRSI) || ranges_prove(ranges, x);
  return is_floor ? quotient(ranges, value, x, power, true) : unknown(ranges, value);
}

static linear_t resized(ranges_t *ranges, MlirOperation op) {
  MlirValue value = ir_result(op, 0);
  MlirValue source = ir_operand(op, 0);
  int bits = ir_bits(ir_type(source));
  if (bits == 1) return opaque(ranges, value, (interval_t){ir_is(op, OP_EXTUI) ? 0 : -1, 1});
  linear_t x = ranges_expression(ranges, source);
  if (ir_is(op, OP_EXTSI)) return x;
  interval_t as_unsigned = {0, ((wide_t)1 << bits) - 1};
  return wrapped(ranges, value, x,
                 ir_is(op, OP_EXTUI) ? as_unsigned : interval_of_type(ir_type(value)));
}

static linear_t chosen(ranges_t *ranges, MlirOperation select) {
  linear_t x = ranges_expression(ranges, ir_operand(select, 1));
  linear_t y = ranges_expression(ranges, ir_operand(select, 2));
  interval_t a = ranges_interval(ranges, &x);
  interval_t b = ranges_interval(ranges, &y);
  return opaque(ranges, ir_result(select, 0),
                (interval_t){wide_min(a.min, b.min), wide_max(a.max, b.max)});
}

static linear_t induction(ranges_t *ranges, MlirOperation loop) {
  linear_t from = ranges_expression(ranges, ir_operand(loop, LOOP_FROM));
  linear_t to = ranges_expression(ranges, ir_operand(loop, LOOP_TO));
  linear_t step = ranges_expression(ranges, ir_operand(loop, LOOP_STEP));
  linear_t self;
  variable_t *index = add_variable(ranges, loop_index(loop), &self);
  narrow(index, ranges_interval(ranges, &from).min, ranges_interval(ranges, &to).max - 1);
  int64_t divisor = (int64_t)wide_gcd(ranges_divisor(ranges, &from), ranges_divisor(ranges, &step));
  index->divisor = max64(divisor, ir_int_attr(loop, LOOP_DIVISIBILITY, 1));
  push_order(ranges, &index->facts, from, 0, self);
  push_order(ranges, &index->facts, self, 1, to);
  return self;
}

static linear_t argument(ranges_t *ranges, MlirValue value) {
  MlirOperation owner = mlirBlockGetParentOperation(ir_defining_block(value));
  if (loop_is_counted(owner) && ir_position(value) == 0) return induction(ranges, owner);
  linear_t self;
  variable_t *variable = add_variable(ranges, value, &self);
  MlirAttribute promise = scalar_parameter_attr(value, PARAMETER_DIVISIBILITY);
  if (IR_EXISTS(promise)) variable->divisor = mark_divisibility(promise);
  return self;
}

static linear_t binary(ranges_t *ranges, MlirOperation op) {
  MlirValue value = ir_result(op, 0);
  linear_t x = ranges_expression(ranges, ir_operand(op, 0));
  linear_t y = ranges_expression(ranges, ir_operand(op, 1));
  if (ir_is(op, OP_ADDI)) return sum(ranges, value, x, 1, y);
  if (ir_is(op, OP_SUBI)) return sum(ranges, value, x, -1, y);
  if (ir_is(op, OP_MULI)) return product(ranges, value, x, y);
  if (IR_IS_ANY(op, OP_MINSI, OP_MAXSI)) {
    return min_or_max(ranges, value, ir_is(op, OP_MINSI), x, y);
  }
  if (IR_IS_ANY(op, OP_DIVSI, OP_DIVUI, OP_REMSI, OP_REMUI)) {
    return division(ranges, op, x, y);
  }
  if (IR_IS_ANY(op, OP_ANDI, OP_SHLI, OP_SHRSI, OP_SHRUI)) {
    return bitwise(ranges, op, x, y);
  }
  return unknown(ranges, value);
}

static linear_t read_expression(ranges_t *ranges, MlirValue value) {
  int64_t number = 0;
  MlirOperation op = ir_producer(value);
  if (ir_match_int(value, &number)) return linear_constant(number);
  if (ranges->depth > MAX_DEPTH) return unknown(ranges, value);
  if (!IR_EXISTS(op)) return argument(ranges, value);
  if (ir_is(op, OP_TD_PROGRAM_ID)) return opaque(ranges, value, (interval_t){0, INT32_MAX - 1});
  if (ir_is(op, OP_TD_NUM_PROGRAMS)) return opaque(ranges, value, (interval_t){1, INT32_MAX});
  if (ir_is(op, OP_SELECT)) return chosen(ranges, op);
  if (ir_has(op, TRAIT_RESIZES)) return resized(ranges, op);
  bool is_binary = ir_has(op, TRAIT_ARITH) && ir_operand_count(op) == 2;
  return is_binary ? binary(ranges, op) : unknown(ranges, value);
}

linear_t ranges_expression(ranges_t *ranges, MlirValue value) {
  const linear_t *known = map_get(&ranges->expressions, value.ptr);
  if (known) return *known;
  ++ranges->depth;
  linear_t expression = read_expression(ranges, value);
  --ranges->depth;
  *MAP_RECORD(&ranges->expressions, value.ptr, linear_t) = expression;
  return expression;
}

static bool comparison_conditions(ranges_t *ranges, MlirOperation op, bool truth,
                                  conditions_t *out_conditions) {
  MlirType type = ir_type(ir_operand(op, 0));
  if (!mlirTypeIsAInteger(type) || ir_bits(type) == 1) return false;
  comparison_t comparison = comparison_of(op, truth);
  linear_t low = ranges_expression(ranges, comparison.low);
  linear_t high = ranges_expression(ranges, comparison.high);
  if (comparison.is_unsigned && !(ranges_prove(ranges, low) && ranges_prove(ranges, high))) {
    return false;
  }
  if (comparison.relation == RELATION_UNEQUAL) return false;
  return push_order(ranges, out_conditions, low, comparison.relation == RELATION_BELOW, high) &&
         (comparison.relation != RELATION_EQUAL ||
          push_order(ranges, out_conditions, high, 0, low));
}

bool ranges_conditions(ranges_t *ranges, MlirValue flag, bool truth, conditions_t *out_conditions) {
  bool is_exact = true;
  VEC_FOR_EACH(literal, literals_of(ranges->arena, flag, truth)) {
    MlirOperation comparison = ir_producer_if(literal.value, OP_CMPI);
    if (ir_equals_int(literal.value, !literal.truth)) {
      VEC_PUSH(ranges->arena, out_conditions, linear_constant(-1));
    } else if (!ir_equals_int(literal.value, literal.truth)) {
      is_exact &= IR_EXISTS(comparison) &&
                  comparison_conditions(ranges, comparison, literal.truth, out_conditions);
    }
  }
  return is_exact;
}

// Adds the facts of the loops and branches around `block`. Outermost first, so that the outer facts
// help to analyse the inner conditions.
static void add_enclosing_facts(ranges_t *ranges, MlirBlock block) {
  MlirOperation owner = mlirBlockGetParentOperation(block);
  if (!ir_has(owner, TRAIT_FLOW)) return;
  add_enclosing_facts(ranges, mlirOperationGetBlock(owner));
  if (ir_is(owner, OP_SCF_IF)) {
    ranges_conditions(ranges, ir_operand(owner, 0), IR_SAME(block, ir_body(owner, 0)),
                      &ranges->facts);
  } else if (loop_is_counted(owner)) {
    linear_t from = ranges_expression(ranges, ir_operand(owner, LOOP_FROM));
    linear_t to = ranges_expression(ranges, ir_operand(owner, LOOP_TO));
    push_order(ranges, &ranges->facts, from, 1, to);
  }
}

ranges_t *ranges_in(map_t *cache, MlirBlock block) {
  ranges_t *ranges = MAP_RECORD(cache, block.ptr, ranges_t);
  if (!ranges->arena) {
    *ranges = (ranges_t){cache->arena, {cache->arena}};
    add_enclosing_facts(ranges, block);
  }
  return ranges;
}
