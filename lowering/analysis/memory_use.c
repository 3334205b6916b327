// A forward dataflow analysis. The origins of a value are the parameters whose addresses went into
// it. Integers have origins too, so that p + (q - p) counts as q, and so does memory as a whole, in
// case the kernel stores an address and loads it again.
#include "lowering/analysis/memory_use.h"

#include "base/bitset.h"
#include "lowering/analysis/flow.h"
#include "lowering/analysis/loop.h"

typedef struct {
  arena_t *arena;
  int stray;         // The origin that stands for no parameter. It follows those that do.
  map_t origins;     // From a flow_variable to its bitset_t. Most numbers have none.
  bitset_t stored;   // The origins of all that the kernel writes.
  bitset_t scratch;  // Those of the op at hand.
  bool changed;
} tracer_t;

static bool is_address(MlirValue value) {
  return ir_is_desc(ir_type(value)) || ir_is_ptr(ir_element(ir_type(value)));
}

static td_access_t access_by(MlirOperation op) {
  if (ir_has(op, TRAIT_ATOMIC) || (ir_is(op, OP_TD_STORE) && ir_has_attr(op, "combine")))
    return TD_ACCESS_READ_WRITE;
  if (ir_has(op, TRAIT_STORES) || IR_IS_ANY(op, OP_TD_STORE, OP_TD_STORE_ROWS))
    return TD_ACCESS_WRITE;
  bool reads = ir_has(op, TRAIT_LOADS) || IR_IS_ANY(op, OP_TD_LOAD, OP_TD_LOAD_ROWS);
  return reads ? TD_ACCESS_READ : TD_ACCESS_NONE;
}

static void take_from(tracer_t *t, MlirValue value) {
  const bitset_t *origins = map_get(&t->origins, flow_variable(value).ptr);
  if (origins) bitset_join(t->scratch, *origins);
}

static void take_operands(tracer_t *t, MlirOperation op, int first, int end) {
  for (int i = first; i < end && i < ir_operand_count(op); ++i) take_from(t, ir_operand(op, i));
}

static void give_to(tracer_t *t, MlirValue value) {
  if (!IR_EXISTS(value) || bitset_next(t->scratch, 0) < 0) return;
  bitset_t *origins = MAP_RECORD(&t->origins, flow_variable(value).ptr, bitset_t);
  if (!origins->words) *origins = bitset_new(t->arena, t->stray);
  t->changed |= bitset_join(*origins, t->scratch);
}

static void trace_control(tracer_t *t, MlirOperation op) {
  if (ir_is(op, OP_SCF_FOR)) {
    take_operands(t, op, 0, LOOP_FIRST_INITIAL);
    give_to(t, ir_argument(ir_body(op, 0), 0));
  }
  for (int i = 0; i < ir_operand_count(op); ++i) {
    bitset_clear(t->scratch);
    take_from(t, ir_operand(op, i));
    give_to(t, flow_destination(op, i));
  }
}

// Operand 0 is the address, which does not become part of the data.
static void trace_access(tracer_t *t, MlirOperation op) {
  take_operands(t, op, 1, ir_operand_count(op));
  if (access_by(op) & TD_ACCESS_WRITE) t->changed |= bitset_join(t->stored, t->scratch);
  if (!ir_result_count(op)) return;
  MlirValue result = ir_result(op, 0);
  if (is_address(result)) bitset_add(t->scratch, t->stray);
  bitset_join(t->scratch, t->stored);
  give_to(t, result);
}

// In p + (n - p), the address p cancels out and leaves the integer n, which may point anywhere.
static bool may_cancel_address(const tracer_t *t, MlirOperation op) {
  return ir_is(op, OP_SUBI) && map_get(&t->origins, flow_variable(ir_operand(op, 1)).ptr) &&
         !IR_EXISTS(ir_producer_if(ir_operand(op, 0), OP_TD_PTR_CAST));
}

static void trace_computation(tracer_t *t, MlirOperation op) {
  bool takes_address = false;
  for (int i = 0; i < ir_operand_count(op); ++i) takes_address |= is_address(ir_operand(op, i));
  take_operands(t, op, 0, ir_operand_count(op));
  if (may_cancel_address(t, op)) bitset_add(t->scratch, t->stray);
  if (ir_region_count(op)) {  // A reduction, a scan or a map may mix all that passes through it.
    MlirOperation yield = ir_terminator(op, 0);
    take_operands(t, yield, 0, ir_operand_count(yield));
    for (int i = 0; i < ir_argument_count(ir_body(op, 0)); ++i)
      give_to(t, ir_argument(ir_body(op, 0), i));
  }
  for (int i = 0; i < ir_result_count(op); ++i) {
    if (is_address(ir_result(op, i)) && !takes_address) bitset_add(t->scratch, t->stray);
    give_to(t, ir_result(op, i));
  }
}

static void trace(tracer_t *t, MlirOperation op) {
  bitset_clear(t->scratch);
  if (ir_has(op, TRAIT_FLOW))
    trace_control(t, op);
  else if (access_by(op))
    trace_access(t, op);
  else if (!ir_is(op, OP_CMPI))  // Testing an address, say for alignment, passes none of it on.
    trace_computation(t, op);
}

static void note_access(tracer_t *t, MlirBlock body, MlirOperation op, td_access_t *accesses) {
  bool is_unchecked = ir_array_size(ir_attr(op, "unchecked_lower")) > 0 ||
                      ir_array_size(ir_attr(op, "unchecked_upper")) > 0;
  bitset_clear(t->scratch);
  take_operands(t, op, 0, is_unchecked ? ir_operand_count(op) : 1);
  BITSET_FOR_EACH(origin, t->scratch) {
    accesses[origin] |= access_by(op);
    if (is_unchecked && origin != t->stray && ir_is_desc(ir_type(ir_argument(body, origin))))
      accesses[t->stray] |= access_by(op);
  }
}

memory_use_t memory_use_of(arena_t *arena, MlirOperation function) {
  MlirBlock body = ir_body(function, 0);
  int count = ir_argument_count(body);
  tracer_t t = {arena, count, {arena}, bitset_new(arena, count), bitset_new(arena, count)};
  for (int i = 0; i < count; ++i) {
    bitset_clear(t.scratch);
    bitset_add(t.scratch, i);
    if (is_address(ir_argument(body, i))) give_to(&t, ir_argument(body, i));
  }
  ir_ops_t ops = ir_collect(arena, function, OP_ANY);
  do {
    t.changed = false;
    VEC_FOR_EACH(op, ops) trace(&t, op);
  } while (t.changed);

  td_access_t *accesses = ARENA_NEW(arena, td_access_t, count + 1);
  VEC_FOR_EACH(op, ops)
    if (access_by(op)) note_access(&t, body, op, accesses);
  return (memory_use_t){accesses, accesses[count]};
}
