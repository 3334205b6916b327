// Whatever has no rule here becomes TERM_UNKNOWN, which is always right.
#include "lowering/transforms/limit_terms.h"

#include <string.h>

#include "lowering/analysis/loop.h"

// The first two terms are these constants, so each one's position is its value.
enum { ZERO, ONE };
enum { MAX_DEPTH = 256, RECENT_TERMS = 512, STORED_FIELDS = 2 + TERM_OPERANDS };

static int add_term(terms_t *t, term_t term) {
  for (int i = (int)max64(t->list.count - RECENT_TERMS, 0); i < t->list.count; ++i)
    if (memcmp(&t->list.at[i], &term, sizeof term) == 0) return i;
  bool is_exact = term.op != TERM_UNKNOWN && term.op != TERM_SWEEP;
  for (int i = 0; term.op >= TERM_SWEEP && i < TERM_OPERANDS; ++i)
    is_exact &= t->is_exact.at[term.operands[i]];
  if (term.op == TERM_DIVIDE || term.op == TERM_REMAINDER) {
    const term_t *divisor = &t->list.at[term.operands[1]];
    is_exact &= divisor->op == TERM_CONSTANT && divisor->operands[0] > 0;
  }
  VEC_PUSH(t->arena, &t->list, term);
  VEC_PUSH(t->arena, &t->is_exact, is_exact);
  return t->list.count - 1;
}

static int leaf(terms_t *t, term_op_t op, int64_t number) {
  return add_term(t, (term_t){op, 64, {number}});
}

static int constant(terms_t *t, int64_t number) { return leaf(t, TERM_CONSTANT, number); }
static int unknown(terms_t *t, int bits) { return add_term(t, (term_t){TERM_UNKNOWN, bits}); }

static int wrapping(terms_t *t, term_op_t op, int bits, int x, int y) {
  return add_term(t, (term_t){op, bits, {x, y}});
}

static int binary(terms_t *t, term_op_t op, int x, int y) { return wrapping(t, op, 64, x, y); }
static int negated(terms_t *t, int truth) { return binary(t, TERM_SUBTRACT, ONE, truth); }

static int selected(terms_t *t, int truth, int x, int y) {
  return add_term(t, (term_t){TERM_SELECT, 64, {truth, x, y}});
}

static int differ(terms_t *t, int x, int y) {
  int is_less = binary(t, TERM_LESS, x, y);
  return binary(t, TERM_MAX, is_less, binary(t, TERM_LESS, y, x));
}

// `result` if neither `x` nor `y` is negative, so that signed ops can stand for unsigned ones.
static int if_natural(terms_t *t, int x, int y, int result, int bits) {
  int is_negative = binary(t, TERM_LESS, binary(t, TERM_MIN, x, y), ZERO);
  return selected(t, is_negative, unknown(t, bits), result);
}

terms_t terms_new(arena_t *arena) {
  terms_t terms = {arena, .positions = {arena}};
  constant(&terms, ZERO);
  constant(&terms, ONE);
  return terms;
}

static int term_of(terms_t *t, MlirValue value);

static int operand(terms_t *t, MlirOperation op, int index) {
  return term_of(t, ir_operand(op, index));
}

static int signed_comparison(terms_t *t, ir_int_predicate_t predicate, int x, int y) {
  switch (predicate) {
    case IR_EQ: return negated(t, differ(t, x, y));
    case IR_NE: return differ(t, x, y);
    case IR_SLT: return binary(t, TERM_LESS, x, y);
    case IR_SLE: return negated(t, binary(t, TERM_LESS, y, x));
    case IR_SGT: return binary(t, TERM_LESS, y, x);
    default: return negated(t, binary(t, TERM_LESS, x, y));
  }
}

static int comparison(terms_t *t, MlirOperation op) {
  ir_int_predicate_t predicate = (ir_int_predicate_t)ir_int_attr(op, "predicate", 0);
  if (ir_bits(ir_type(ir_operand(op, 0))) == 1) return unknown(t, 1);
  int x = operand(t, op, 0);
  int y = operand(t, op, 1);
  if (predicate < IR_ULT) return signed_comparison(t, predicate, x, y);
  // Of two numbers with different signs, the negative one is the greater as unsigned.
  int as_signed = signed_comparison(t, predicate - IR_ULT + IR_SLT, x, y);
  int x_is_negative = binary(t, TERM_LESS, x, ZERO);
  return differ(t, as_signed, differ(t, x_is_negative, binary(t, TERM_LESS, y, ZERO)));
}

static int logic(terms_t *t, MlirOperation op) {
  if (ir_is(op, OP_CMPI)) return comparison(t, op);
  if (!IR_IS_ANY(op, OP_ANDI, OP_ORI, OP_XORI)) return unknown(t, 1);
  int x = operand(t, op, 0);
  int y = operand(t, op, 1);
  if (!ir_is(op, OP_XORI)) return binary(t, ir_is(op, OP_ANDI) ? TERM_MIN : TERM_MAX, x, y);
  return y == ONE ? negated(t, x) : differ(t, x, y);
}

static const struct {
  op_t kind;
  term_op_t op;
  bool is_unsigned;
} binary_ops[] = {
    {OP_ADDI, TERM_ADD},           {OP_SUBI, TERM_SUBTRACT},         {OP_MULI, TERM_MULTIPLY},
    {OP_DIVSI, TERM_DIVIDE},       {OP_REMSI, TERM_REMAINDER},       {OP_MINSI, TERM_MIN},
    {OP_MAXSI, TERM_MAX},          {OP_MINUI, TERM_MIN, true},       {OP_MAXUI, TERM_MAX, true},
    {OP_DIVUI, TERM_DIVIDE, true}, {OP_REMUI, TERM_REMAINDER, true},
};

// Shifts by a constant, and masks of low bits.
static int bitwise(terms_t *t, MlirOperation op, int bits) {
  int64_t y = 0;
  if (!ir_match_int(ir_operand(op, 1), &y) || y < 0 || y == INT64_MAX) return unknown(t, bits);
  bool is_mask = ir_is(op, OP_ANDI);
  if (is_mask ? (y & (y + 1)) != 0 : y >= bits - 1) return unknown(t, bits);
  int x = operand(t, op, 0);
  int power = constant(t, is_mask ? y + 1 : INT64_C(1) << y);
  if (ir_is(op, OP_SHLI)) return wrapping(t, TERM_MULTIPLY, bits, x, power);
  return if_natural(t, x, x, binary(t, is_mask ? TERM_REMAINDER : TERM_DIVIDE, x, power), bits);
}

static int arithmetic(terms_t *t, MlirOperation op, int bits) {
  for (int i = 0; i < COUNT_OF(binary_ops); ++i) {
    if (!ir_is(op, binary_ops[i].kind)) continue;
    int x = operand(t, op, 0);
    int y = operand(t, op, 1);
    int result = wrapping(t, binary_ops[i].op, bits, x, y);
    return binary_ops[i].is_unsigned ? if_natural(t, x, y, result, bits) : result;
  }
  if (IR_IS_ANY(op, OP_SHLI, OP_SHRSI, OP_SHRUI, OP_ANDI)) return bitwise(t, op, bits);
  if (!IR_IS_ANY(op, OP_ABSI, OP_EXTSI, OP_EXTUI, OP_TRUNCI)) return unknown(t, bits);
  int x = operand(t, op, 0);
  bool is_truth = ir_bits(ir_type(ir_operand(op, 0))) == 1;
  switch (ir_kind(op)) {
    case OP_ABSI: return binary(t, TERM_MAX, x, wrapping(t, TERM_SUBTRACT, bits, ZERO, x));
    case OP_EXTSI: return is_truth ? binary(t, TERM_SUBTRACT, ZERO, x) : x;
    case OP_EXTUI: return is_truth ? x : if_natural(t, x, x, x, bits);
    default: return wrapping(t, TERM_ADD, bits, x, ZERO);
  }
}

static int counting_up_to(terms_t *t, int first, int end) {
  return binary(t, TERM_SWEEP, first, binary(t, TERM_SUBTRACT, end, ONE));
}

// A loop whose step is not positive may do anything.
static int if_counts_up(terms_t *t, MlirOperation loop, int result, int bits) {
  int64_t step = 0;
  if (ir_match_int(ir_operand(loop, LOOP_STEP), &step) && step > 0) return result;
  int counts_up = binary(t, TERM_LESS, ZERO, operand(t, loop, LOOP_STEP));
  return selected(t, counts_up, result, unknown(t, bits));
}

static int of_argument(terms_t *t, MlirValue value, int bits) {
  if (ir_parameter_position(value) >= 0) return leaf(t, TERM_SLOT, ir_parameter_position(value));
  MlirOperation loop = mlirBlockGetParentOperation(ir_defining_block(value));
  if (!ir_is(loop, OP_SCF_FOR) || ir_position(value) > 0) return unknown(t, bits);
  int from = operand(t, loop, LOOP_FROM);
  return if_counts_up(t, loop, counting_up_to(t, from, operand(t, loop, LOOP_TO)), bits);
}

// Ascend's workers share the programs out in a loop. There is at least one, and the first is 0.
static int of_place(terms_t *t, MlirOperation op) {
  const char *what = ir_string_attr(op, "what");
  if (strcmp(what, "worker") == 0) return counting_up_to(t, ZERO, constant(t, INT32_MAX));
  return binary(t, TERM_MAX, unknown(t, 32), strcmp(what, "workers") == 0 ? ONE : ZERO);
}

static int of_choice(terms_t *t, MlirValue condition, MlirValue then, MlirValue otherwise) {
  int truth = term_of(t, condition);
  int x = term_of(t, then);
  return selected(t, truth, x, term_of(t, otherwise));
}

static int translate(terms_t *t, MlirValue value, int bits) {
  MlirOperation op = ir_producer(value);
  int64_t number = 0;
  if (ir_match_int(value, &number)) return constant(t, number);
  if (!IR_EXISTS(op)) return of_argument(t, value, bits);
  switch (ir_kind(op)) {
    case OP_TD_NUM_PROGRAMS: return leaf(t, TERM_GRID, ir_int_attr(op, "axis", 0));
    case OP_TD_PROGRAM_ID:
      return counting_up_to(t, ZERO, leaf(t, TERM_GRID, ir_int_attr(op, "axis", 0)));
    case OP_TILE_PLACE: return of_place(t, op);
    case OP_SELECT: return of_choice(t, ir_operand(op, 0), ir_operand(op, 1), ir_operand(op, 2));
    case OP_SCF_IF:
      return of_choice(t, ir_operand(op, 0), ir_operand(ir_terminator(op, 0), ir_position(value)),
                       ir_operand(ir_terminator(op, 1), ir_position(value)));
    default: return bits == 1 ? logic(t, op) : arithmetic(t, op, bits);
  }
}

// `value` is an integer.
static int term_of(terms_t *t, MlirValue value) {
  const int *known = map_get(&t->positions, value.ptr);
  if (known) return *known;
  int bits = ir_bits(ir_type(value));
  if (t->depth == MAX_DEPTH || ir_rank(ir_type(value)) > 0) return unknown(t, bits);
  ++t->depth;
  int position = translate(t, value, bits);
  --t->depth;
  return *MAP_RECORD(&t->positions, value.ptr, int) = position;
}

// Whether a program that reaches the parent of `op` passes `op` by.
static int is_skipped(terms_t *t, MlirOperation op) {
  MlirOperation parent = ir_parent(op);
  if (ir_is(parent, OP_SCF_IF)) {
    int truth = operand(t, parent, 0);
    return IR_SAME(mlirOperationGetBlock(op), ir_body(parent, 0)) ? negated(t, truth) : truth;
  }
  if (!ir_is(parent, OP_SCF_FOR)) return unknown(t, 1);
  int from = operand(t, parent, LOOP_FROM);
  int is_empty = signed_comparison(t, IR_SGE, from, operand(t, parent, LOOP_TO));
  return if_counts_up(t, parent, is_empty, 1);
}

int terms_of_assert(terms_t *terms, MlirOperation op) {
  int is_safe = operand(terms, op, 0);
  for (; !IR_IS_ANY(ir_parent(op), OP_FUNC_FUNC, OP_BUILTIN_MODULE); op = ir_parent(op))
    is_safe = binary(terms, TERM_MAX, is_safe, is_skipped(terms, op));
  return is_safe;
}

MlirAttribute terms_attribute(const terms_t *terms, const ir_builder_t *b) {
  VEC(int64_t) numbers = {0};
  VEC_FOR_EACH(term, terms->list) {
    VEC_PUSH(b->arena, &numbers, term.op);
    VEC_PUSH(b->arena, &numbers, term.bits);
    for (int i = 0; i < TERM_OPERANDS; ++i) VEC_PUSH(b->arena, &numbers, term.operands[i]);
  }
  return ir_i64_array_attr(b, numbers.count, numbers.at);
}

void terms_describe_limits(arena_t *arena, MlirOperation module, artifact_t *artifact) {
  MlirAttribute list = ir_attr(module, MODULE_LIMITS);
  if (!IR_EXISTS(list)) return;
  MlirAttribute numbers = ir_attr(module, MODULE_TERMS);
  artifact->term_count = (size_t)(ir_array_size(numbers) / STORED_FIELDS);
  term_t *terms = ARENA_NEW(arena, term_t, artifact->term_count);
  for (int i = 0, next = 0; i < (int)artifact->term_count; ++i) {
    terms[i].op = (term_op_t)ir_array_at(numbers, next++);
    terms[i].bits = (int32_t)ir_array_at(numbers, next++);
    for (int j = 0; j < TERM_OPERANDS; ++j) terms[i].operands[j] = ir_array_at(numbers, next++);
  }
  artifact->limit_count = (size_t)mlirArrayAttrGetNumElements(list);
  artifact_limit_t *limits = ARENA_NEW(arena, artifact_limit_t, artifact->limit_count);
  for (intptr_t i = 0; i < (intptr_t)artifact->limit_count; ++i) {
    MlirAttribute limit = mlirArrayAttrGetElement(list, i);
    ir_source_t source = ir_source(mlirLocationFromAttribute(mlirArrayAttrGetElement(limit, 1)));
    limits[i] = (artifact_limit_t){
        (uint32_t)mlirIntegerAttrGetValueInt(mlirArrayAttrGetElement(limit, 0)),
        {source.file, source.line, mlirStringAttrGetValue(mlirArrayAttrGetElement(limit, 2)).data}};
  }
  artifact->terms = terms;
  artifact->limits = limits;
  artifact->checks_only_limits = ir_has_attr(module, MODULE_ONLY_LIMITS);
}
