#include "lowering/analysis/interior.h"

#include "lowering/analysis/loop.h"
#include "lowering/analysis/scalars.h"

// The ends are computed in i64 and must not overflow. So a value that might exceed NEEDS_NARROWING
// is checked at run time to be within NARROW, and a condition whose terms could add up to
// LARGEST_SUM is rejected.
static const wide_t NARROW = (wide_t)1 << 31;
static const wide_t NEEDS_NARROWING = (wide_t)1 << 48;
static const wide_t LARGEST_SUM = (wide_t)3 << 61;

// A condition with a constant this large only rules out wrap-around, and almost always holds.
static const wide_t WRAP_CHECK_CONSTANT = (wide_t)1 << 30;

// Each new condition costs a few proofs against all those before it.
enum { MAX_CONDITIONS = 128 };

interior_t interior_of(map_t *analyses, MlirOperation loop) {
  ranges_t *ranges = ranges_in(analyses, ir_body(loop, 0));
  return (interior_t){loop, ranges, ranges_expression(ranges, loop_index(loop)).terms[0].variable};
}

static const variable_t *variable_of(const interior_t *interior, linear_term_t term) {
  return interior->ranges->variables.at[term.variable];
}

// Whether the loop's body computes the variable. Code before the loop must then recompute it from
// its operands.
static bool is_derived(const interior_t *interior, linear_term_t term) {
  return term.variable != interior->index &&
         ir_defined_inside(variable_of(interior, term)->value, interior->loop);
}

static bool has_derived(const interior_t *interior, const linear_t *expression) {
  for (int i = 0; i < expression->count; ++i) {
    if (is_derived(interior, expression->terms[i])) return true;
  }
  return false;
}

static bool varies(const interior_t *interior, const linear_t *expression) {
  return linear_factor(expression, interior->index) != 0 || has_derived(interior, expression);
}

static wide_t largest_in(interval_t interval) {
  return wide_max(wide_abs(interval.min), wide_abs(interval.max));
}

// A bound on every partial sum of `expression` once the interior's checks have passed.
static wide_t magnitude(const interior_t *interior, const linear_t *expression) {
  wide_t sum = wide_abs(expression->constant);
  for (int i = 0; i < expression->count; ++i) {
    linear_term_t term = expression->terms[i];
    const variable_t *variable = variable_of(interior, term);
    wide_t size = largest_in(variable->interval);
    if (is_derived(interior, term) && variable->kind == VARIABLE_PRODUCT) {
      size =
          magnitude(interior, &variable->operands[0]) * magnitude(interior, &variable->operands[1]);
    } else if (size > NEEDS_NARROWING) {
      size = NARROW;
    }
    sum += wide_abs(term.factor) * wide_min(size, LARGEST_SUM);
  }
  return wide_min(sum, LARGEST_SUM);
}

// Rewriting a flag as conditions on the index and on loop-invariant values.

typedef struct {
  interior_t *interior;
  conditions_t pending;
  map_t unwrapped;  // The variables whose range is already among the conditions.
} expansion_t;

// A variable that might wrap around equals its exact, unwrapped expression only while that stays in
// range. Adds the two conditions that say so.
static void require_unwrapped(expansion_t *expansion, const variable_t *variable) {
  if (map_get(&expansion->unwrapped, variable)) return;
  map_set(&expansion->unwrapped, variable, variable);
  linear_t exact = variable->operands[0];
  wide_t min = wide_max(variable->interval.min, -NARROW);
  wide_t max = wide_min(variable->interval.max, NARROW - 1);
  arena_t *arena = expansion->unwrapped.arena;
  VEC_PUSH(arena, &expansion->pending, linear_plus(exact, -min));
  VEC_PUSH(arena, &expansion->pending, linear_plus(linear_negated(exact), max));
}

// Whether `expression` is the index times something invariant, plus something invariant.
static bool require_affine(expansion_t *expansion, const linear_t *expression) {
  const interior_t *interior = expansion->interior;
  for (int i = 0; i < expression->count; ++i) {
    if (!is_derived(interior, expression->terms[i])) continue;
    const variable_t *variable = variable_of(interior, expression->terms[i]);
    const linear_t *operands = variable->operands;
    if (variable->kind == VARIABLE_WRAPPED) {
      require_unwrapped(expansion, variable);
    } else if (variable->kind != VARIABLE_PRODUCT ||
               (varies(interior, &operands[0]) && varies(interior, &operands[1]))) {
      return false;
    }
    if (!require_affine(expansion, &operands[0]) || !require_affine(expansion, &operands[1])) {
      return false;
    }
  }
  return true;
}

// How many simpler conditions a term expands into, each with one operand in the term's place:
// min(a, b) >= c becomes a >= c and b >= c, and likewise max(a, b) <= c. A wrapped variable becomes
// its exact expression. 0 if the term stays.
static int expansion_count(const interior_t *interior, linear_term_t term) {
  variable_kind_t kind = variable_of(interior, term)->kind;
  if (!is_derived(interior, term)) return 0;
  if (kind == (term.factor > 0 ? VARIABLE_MINIMUM : VARIABLE_MAXIMUM)) return 2;
  return kind == VARIABLE_WRAPPED;
}

// `conditions` plus `added`, less those that `added` implies by differing only in a constant, of
// which an unrolled loop has many. Returns a new list: interior_require keeps the old one on
// failure.
static conditions_t with_condition(arena_t *arena, conditions_t conditions, linear_t added) {
  conditions_t kept = {0};
  for (int i = 0; i < conditions.count; ++i) {
    linear_t slack = conditions.at[i];
    bool is_implied = linear_add(&slack, -1, &added) && slack.count == 0 && slack.constant >= 0;
    if (!is_implied) VEC_PUSH(arena, &kept, conditions.at[i]);
  }
  VEC_PUSH(arena, &kept, added);
  return kept;
}

// Adds `condition` to the interior, unless it is implied. Returns false if it is not affine in the
// index, might overflow, or contradicts the conditions so far.
static bool accept(expansion_t *expansion, linear_t condition) {
  interior_t *interior = expansion->interior;
  linear_t violated = linear_plus(linear_negated(condition), -1);
  if (ranges_refute(interior->ranges, violated, interior->conditions)) return true;
  if (interior->conditions.count == MAX_CONDITIONS) return false;
  if (!require_affine(expansion, &condition)) return false;
  if (magnitude(interior, &condition) >= LARGEST_SUM) return false;
  if (ranges_refute(interior->ranges, condition, interior->conditions)) return false;
  interior->conditions = with_condition(interior->ranges->arena, interior->conditions, condition);
  return true;
}

static bool expand(expansion_t *expansion, linear_t condition) {
  for (int i = 0; i < condition.count; ++i) {
    linear_term_t term = condition.terms[i];
    const variable_t *variable = variable_of(expansion->interior, term);
    int count = expansion_count(expansion->interior, term);
    if (count == 0) continue;
    for (int j = 0; j < count; ++j) {
      linear_t simpler = condition;
      if (!linear_substitute(&simpler, term.variable, &variable->operands[j])) return false;
      VEC_PUSH(expansion->unwrapped.arena, &expansion->pending, simpler);
    }
    if (variable->kind == VARIABLE_WRAPPED) require_unwrapped(expansion, variable);
    return true;
  }
  return accept(expansion, condition);
}

static bool require_literal(interior_t *interior, literal_t literal) {
  enum { MAX_PENDING = 256 };
  ranges_t *ranges = interior->ranges;
  if (!ir_defined_inside(literal.value, interior->loop)) {
    if (ranges_prove_flag(ranges, literal.value, literal.truth)) return true;
    VEC_PUSH(ranges->arena, &interior->invariants, literal);
    return !ranges_prove_flag(ranges, literal.value, !literal.truth);
  }
  expansion_t expansion = {interior, .unwrapped = {ranges->arena}};
  if (!ranges_conditions(ranges, literal.value, literal.truth, &expansion.pending)) return false;
  for (int i = 0; i < expansion.pending.count; ++i) {
    if (i == MAX_PENDING || !expand(&expansion, expansion.pending.at[i])) return false;
  }
  return true;
}

bool interior_require(interior_t *interior, MlirValue flag) {
  interior_t narrowed = *interior;
  VEC_FOR_EACH(literal, literals_of(interior->ranges->arena, flag, true)) {
    if (!require_literal(&narrowed, literal)) return false;
  }
  *interior = narrowed;
  return true;
}

bool interior_is_everything(const interior_t *interior) {
  return interior->conditions.count + interior->invariants.count == 0;
}

// Computing the ends.

typedef struct {
  const interior_t *interior;
  ir_builder_t b;
  MlirValue from, to, step;  // i64; from <= to, and step >= 1.
  MlirValue is_valid;        // If this is false, the interior is empty.
} emitter_t;

static void check(emitter_t *emitter, ir_int_predicate_t predicate, MlirValue x, wide_t limit) {
  MlirValue holds = ir_cmpi_int(&emitter->b, predicate, x, (int64_t)limit);
  emitter->is_valid = ir_and(&emitter->b, emitter->is_valid, holds);
}

static MlirValue emit_narrow(emitter_t *emitter, MlirValue value, interval_t interval) {
  value = ir_resize_signed(&emitter->b, value, 64);
  if (largest_in(interval) > NEEDS_NARROWING) {
    check(emitter, IR_SGE, value, -NARROW);
    check(emitter, IR_SLE, value, NARROW);
  }
  return value;
}

// The value of `expression` where the loop's index is `index`.
static MlirValue emit(emitter_t *emitter, const linear_t *expression, MlirValue index) {
  ir_builder_t *b = &emitter->b;
  MlirValue sum = ir_i64(b, 0);
  for (int i = 0; i < expression->count; ++i) {
    linear_term_t term = expression->terms[i];
    const variable_t *variable = variable_of(emitter->interior, term);
    MlirValue value = index;
    if (is_derived(emitter->interior, term)) {
      value = emit(emitter, &variable->operands[0], index);
      if (variable->kind == VARIABLE_PRODUCT) {
        value = ir_mul(b, value, emit(emitter, &variable->operands[1], index));
      }
    } else if (term.variable != emitter->interior->index) {
      value = emit_narrow(emitter, variable->value, variable->interval);
    }
    value = ir_mul_int(b, value, (int64_t)wide_abs(term.factor));
    sum = term.factor > 0 ? ir_add(b, sum, value) : ir_sub(b, sum, value);
  }
  return ir_add_int(b, sum, (int64_t)expression->constant);
}

// The first iteration at or after `point`, or the loop's end.
static MlirValue next_iteration(emitter_t *emitter, MlirValue point) {
  ir_builder_t *b = &emitter->b;
  MlirValue distance = ir_sub(b, ir_clamp(b, point, emitter->from, emitter->to), emitter->from);
  distance = ir_add(b, distance, ir_add_int(b, emitter->step, -1));
  distance = ir_mul(b, ir_binary(b, OP_DIVUI, distance, emitter->step), emitter->step);
  return ir_binary(b, OP_MINSI, ir_add(b, emitter->from, distance), emitter->to);
}

// A head loop (the iterations before the interior) is a copy of the body, which costs compile time.
// So a condition that almost certainly holds from the first iteration is only checked: if it fails,
// the interior is empty and an edge loop runs every iteration. The guess takes offsets, sizes and
// program ids to be non-negative.
static bool likely_holds_at_start(const interior_t *interior, linear_t condition) {
  linear_t from = ranges_expression(interior->ranges, ir_operand(interior->loop, LOOP_FROM));
  if (!linear_substitute(&condition, interior->index, &from)) return false;
  for (int i = 0; i < condition.count; ++i) {
    if (condition.terms[i].factor < 0) return false;
  }
  return condition.constant >= 0;
}

// How a condition is enforced: by a run-time check that empties the interior if it fails, or by
// moving one end of the interior inwards.
typedef enum { CHECKED, MOVES_BEGIN, MOVES_END } role_t;

static role_t role_of(const interior_t *interior, const linear_t *condition) {
  int64_t slope = linear_factor(condition, interior->index);
  if (slope == 0 || has_derived(interior, condition) || condition->constant >= WRAP_CHECK_CONSTANT)
    return CHECKED;
  if (slope < 0) return MOVES_END;
  return likely_holds_at_start(interior, *condition) ? CHECKED : MOVES_BEGIN;
}

// The tightest limit that the conditions in `role` put on their end; null if there are none.
static MlirValue emit_limit(emitter_t *emitter, role_t role) {
  ir_builder_t *b = &emitter->b;
  const interior_t *interior = emitter->interior;
  MlirValue limit = IR_NO_VALUE;
  VEC_FOR_EACH(condition, interior->conditions) {
    if (role_of(interior, &condition) != role) continue;
    int64_t slope = (int64_t)wide_abs(linear_factor(&condition, interior->index));
    MlirValue slack = scalar_floor_divide(b, emit(emitter, &condition, ir_i64(b, 0)), slope);
    MlirValue point =
        role == MOVES_BEGIN ? ir_sub(b, ir_i64(b, 0), slack) : ir_add_int(b, slack, 1);
    op_t furthest = role == MOVES_BEGIN ? OP_MAXSI : OP_MINSI;
    limit = IR_EXISTS(limit) ? ir_binary(b, furthest, limit, point) : point;
  }
  return IR_EXISTS(limit) ? next_iteration(emitter, limit) : IR_NO_VALUE;
}

// What is affine in the index holds throughout if it holds at both ends.
static void emit_checks(emitter_t *emitter, MlirValue first, MlirValue last) {
  const interior_t *interior = emitter->interior;
  VEC_FOR_EACH(condition, interior->conditions) {
    if (role_of(interior, &condition) != CHECKED) continue;
    bool falls = linear_factor(&condition, interior->index) < 0;
    check(emitter, IR_SGE, emit(emitter, &condition, falls ? last : first), 0);
    if (has_derived(interior, &condition)) {
      check(emitter, IR_SGE, emit(emitter, &condition, falls ? first : last), 0);
    }
  }
}

static MlirValue emit_bound(emitter_t *emitter, int operand) {
  ranges_t *ranges = emitter->interior->ranges;
  MlirValue bound = ir_operand(emitter->interior->loop, operand);
  linear_t expression = ranges_expression(ranges, bound);
  return emit_narrow(emitter, bound, ranges_interval(ranges, &expression));
}

interior_ends_t interior_emit_ends(const interior_t *interior) {
  emitter_t emitter = {interior, ir_builder_before(interior->ranges->arena, interior->loop)};
  ir_builder_t *b = &emitter.b;
  emitter.is_valid = ir_bool(b, true);
  VEC_FOR_EACH(literal, interior->invariants) {
    emitter.is_valid = ir_and(b, emitter.is_valid, literal_flag(b, literal));
  }
  emitter.from = emit_bound(&emitter, LOOP_FROM);
  emitter.to = ir_binary(b, OP_MAXSI, emit_bound(&emitter, LOOP_TO), emitter.from);
  emitter.step = ir_binary_int(b, OP_MAXSI, emit_bound(&emitter, LOOP_STEP), 1);
  MlirValue begin = emit_limit(&emitter, MOVES_BEGIN);
  MlirValue end = emit_limit(&emitter, MOVES_END);
  bool has_head = IR_EXISTS(begin);
  bool has_tail = IR_EXISTS(end) || !has_head;
  if (!has_head) begin = emitter.from;
  end = IR_EXISTS(end) ? ir_binary(b, OP_MAXSI, end, begin) : emitter.to;
  emit_checks(&emitter, begin, ir_add_int(b, end, -1));

  MlirValue fallback = has_tail ? emitter.from : emitter.to;
  int bits = ir_bits(ir_type(loop_index(interior->loop)));
  begin = ir_resize_signed(b, ir_select(b, emitter.is_valid, begin, fallback), bits);
  end = ir_resize_signed(b, ir_select(b, emitter.is_valid, end, fallback), bits);
  return (interior_ends_t){has_head ? begin : IR_NO_VALUE, has_tail ? end : IR_NO_VALUE};
}
