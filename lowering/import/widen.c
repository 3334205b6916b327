#include "lowering/import/widen.h"

#include "lowering/analysis/loop.h"
#include "lowering/import/tensors.h"

typedef struct {
  ir_builder_t *b;
  MlirType shape;  // A type of the arguments' shape.
  map_t values;
} widener_t;

// Whether `op` gives the same scalar for every element.
static bool is_uniform(MlirOperation op) {
  return IR_IS_ANY(op, OP_CONSTANT, OP_TD_PROGRAM_ID, OP_TD_NUM_PROGRAMS);
}

bool widen_accepts(MlirOperation op) {
  return ir_has(op, TRAIT_ELEMENTWISE | TRAIT_FLOW) || is_uniform(op) ||
         IR_IS_ANY(op, OP_TD_GATHER, OP_TD_ASSERT, OP_TD_YIELD);
}

// Scalars from outside the function are splat.
static ir_values_t wide_operands(widener_t *w, MlirOperation op) {
  ir_values_t operands = ir_operands(w->b->arena, op);
  for (int i = 0; i < operands.count; ++i) {
    MlirValue value = ir_mapped(&w->values, operands.at[i]);
    operands.at[i] = ir_is_tensor(ir_type(value)) ? value : ir_splat(w->b, value, w->shape);
  }
  return operands;
}

static ir_types_t wide_result_types(widener_t *w, MlirOperation op) {
  ir_types_t types = ir_types_of(w->b->arena, ir_results(w->b->arena, op));
  for (int i = 0; i < types.count; ++i) types.at[i] = ir_with_element(w->shape, types.at[i]);
  return types;
}

// Below, `active` is true for the elements that are on the path being built.

static ir_values_t widen_block(widener_t *w, MlirBlock block, ir_values_t arguments,
                               MlirValue active);

static ir_values_t widen_if(widener_t *w, MlirOperation op, MlirValue active) {
  ir_builder_t *b = w->b;
  MlirValue condition = wide_operands(w, op).at[0];
  ir_values_t then = widen_block(w, ir_body(op, 0), IR_NONE, ir_and(b, active, condition));
  if (!IR_EXISTS(ir_body(op, 1))) return IR_NONE;
  MlirValue others = ir_and(b, active, ir_not(b, condition));
  return ir_select_each(b, condition, then, widen_block(w, ir_body(op, 1), IR_NONE, others));
}

// An scf.while is built as begin_loop, its test, continue_if_any, its body and end_loop. It carries
// the same types throughout, and the first value says which elements are still in the loop.

static ir_values_t enter_region(ir_builder_t *b, MlirOperation loop, int region) {
  ir_types_t types = ir_types_of(b->arena, ir_operands(b->arena, loop));
  *b = ir_builder_at_end(b->arena, ir_add_block(b, loop, region, types), b->location);
  return ir_arguments(b->arena, b->block);
}

static ir_values_t begin_loop(ir_builder_t *b, ir_values_t state, MlirOperation *out_loop) {
  *out_loop = IR_CREATE(b, OP_SCF_WHILE, state, ir_types_of(b->arena, state), .regions = 2);
  return enter_region(b, *out_loop, 0);
}

static ir_values_t continue_if_any(ir_builder_t *b, MlirOperation loop, ir_values_t state) {
  IR_CREATE(b, OP_SCF_CONDITION,
            ir_values_join(b->arena, IR_VALUES(import_any(b, state.at[0])), state));
  return enter_region(b, loop, 1);
}

static ir_values_t end_loop(ir_builder_t *b, MlirOperation loop, ir_values_t state) {
  IR_CREATE(b, OP_SCF_YIELD, state);
  *b = ir_builder_after(b->arena, loop);
  return ir_results(b->arena, loop);
}

// The state is: active, the index, and the carried values.
static ir_values_t widen_for(widener_t *w, MlirOperation op, MlirValue active) {
  ir_builder_t *b = w->b;
  ir_values_t operands = wide_operands(w, op);
  MlirOperation loop;
  ir_values_t state = begin_loop(b,
                                 ir_values_join(b->arena, IR_VALUES(active, operands.at[LOOP_FROM]),
                                                ir_values_from(operands, LOOP_FIRST_INITIAL)),
                                 &loop);
  state.at[0] = ir_and(b, state.at[0], ir_cmpi(b, IR_SLT, state.at[1], operands.at[LOOP_TO]));
  state = continue_if_any(b, loop, state);

  active = state.at[0];
  ir_values_t next = widen_block(w, ir_body(op, 0), ir_values_from(state, 1), active);
  next = ir_select_each(b, active, next, ir_values_from(state, 2));
  MlirValue index = ir_add(b, state.at[1], operands.at[LOOP_STEP]);
  return ir_values_from(end_loop(b, loop, ir_values_join(b->arena, IR_VALUES(active, index), next)),
                        2);
}

// The state is: active, the arguments of the condition region, and the values that its
// scf.condition last forwarded. An element that has left the loop keeps those, as its results.
static ir_values_t widen_while(widener_t *w, MlirOperation op, MlirValue active) {
  ir_builder_t *b = w->b;
  ir_values_t state = ir_values_join(b->arena, IR_VALUES(active), wide_operands(w, op));
  int first_passed = state.count;
  VEC_FOR_EACH(result, wide_result_types(w, op)) VEC_PUSH(b->arena, &state, import_zero(b, result));
  MlirOperation loop;
  state = begin_loop(b, state, &loop);

  ir_values_t tested = {state.at + 1, first_passed - 1};
  ir_values_t verdict = widen_block(w, ir_body(op, 0), tested, state.at[0]);
  ir_values_t passed = ir_select_each(b, state.at[0], ir_values_from(verdict, 1),
                                      ir_values_from(state, first_passed));
  active = ir_and(b, state.at[0], verdict.at[0]);
  state = continue_if_any(
      b, loop,
      ir_values_join(b->arena, ir_values_join(b->arena, IR_VALUES(active), tested), passed));

  ir_values_t next =
      widen_block(w, ir_body(op, 1), ir_values_from(state, first_passed), state.at[0]);
  for (int i = 0; i < next.count; ++i) state.at[1 + i] = next.at[i];
  return ir_values_from(end_loop(b, loop, state), first_passed);
}

static ir_values_t widen_op(widener_t *w, MlirOperation op, MlirValue active) {
  ir_builder_t *b = w->b;
  b->location = mlirOperationGetLocation(op);
  if (is_uniform(op)) return ir_results(b->arena, ir_clone(b, op, &w->values));
  if (ir_is(op, OP_SCF_IF)) return widen_if(w, op, active);
  if (ir_is(op, OP_SCF_FOR)) return widen_for(w, op, active);
  if (ir_is(op, OP_SCF_WHILE)) return widen_while(w, op, active);

  ir_values_t operands = wide_operands(w, op);
  if (ir_is(op, OP_TD_GATHER)) {
    if (operands.count == 1)
      VEC_PUSH(b->arena, &operands, active);
    else
      operands.at[1] = ir_and(b, operands.at[1], active);
  }
  if (ir_is(op, OP_TD_ASSERT)) operands.at[0] = ir_or(b, ir_not(b, active), operands.at[0]);
  return ir_results(b->arena, IR_CREATE(b, ir_kind(op), operands, wide_result_types(w, op),
                                        ir_attrs_of(b->arena, op)));
}

static ir_values_t widen_block(widener_t *w, MlirBlock block, ir_values_t arguments,
                               MlirValue active) {
  arena_t *arena = w->b->arena;
  ir_map_all(&w->values, ir_arguments(arena, block), arguments);
  ir_ops_t ops = ir_block_ops(arena, block);
  for (int i = 0; i < ops.count - 1; ++i)
    ir_map_all(&w->values, ir_results(arena, ops.at[i]), widen_op(w, ops.at[i], active));
  return wide_operands(w, ops.at[ops.count - 1]);
}

ir_values_t widen_body(ir_builder_t *b, MlirBlock body, ir_values_t arguments) {
  loop_prevent_wrapping(b->arena, mlirBlockGetParentOperation(body));
  widener_t w = {b, ir_type(arguments.at[0]), {b->arena}};
  return widen_block(&w, body, arguments, ir_int(b, ir_with_int_element(w.shape, 1), 1));
}
