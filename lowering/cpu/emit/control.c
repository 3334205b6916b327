// Loops, branches and panels. Scalars pass through them in registers, and tiles in buffers.
#include "lowering/cpu/emit/emitter.h"
#include "lowering/cpu/emit/prefetch.h"

static bool is_tile(MlirValue value) { return ir_is_tensor(ir_type(value)); }

static void bind_scalars(emitter_t *e, ir_values_t values, ir_values_t registers) {
  for (int i = 0, next = 0; i < values.count; ++i)
    if (!is_tile(values.at[i])) ir_map(&e->scalars, values.at[i], registers.at[next++]);
}

static ir_types_t scalar_types(emitter_t *e, ir_values_t values) {
  ir_types_t types = {0};
  for (int i = 0; i < values.count; ++i)
    if (!is_tile(values.at[i]))
      VEC_PUSH(e->b->arena, &types, register_type(e, ir_type(values.at[i]), 1));
  return types;
}

// Whether handing on the other operands of a loop's yield could overwrite what `tile` needs.
static bool is_at_risk(MlirOperation op, MlirValue tile) {
  if (!ir_is(op, "scf.yield") || !ir_is(ir_parent(op), "scf.for")) return false;
  bool is_carried =
      !IR_EXISTS(ir_producer(tile)) && IR_SAME(ir_defining_block(tile), mlirOperationGetBlock(op));
  return is_carried || !cpu_is_stored(tile);
}

// Puts the tile operands of a loop or terminator in their receivers' buffers, and returns the
// scalar ones.
static ir_values_t hand_on(emitter_t *e, MlirOperation op) {
  ir_values_t scalars = {0};
  buffer_t **saved = ARENA_NEW(e->b->arena, buffer_t *, ir_operand_count(op));
  for (int i = 0; i < ir_operand_count(op); ++i) {
    MlirValue value = ir_operand(op, i);
    MlirValue receiver = cpu_receiver(op, i);
    if (!IR_EXISTS(receiver) || IR_SAME(value, receiver) || !is_tile(value) ||
        !is_at_risk(op, value))
      continue;
    saved[i] = buffer_new(e, receiver);
    emit_into(e, value, saved[i]);
  }
  for (int i = 0; i < ir_operand_count(op); ++i) {
    MlirValue value = ir_operand(op, i);
    MlirValue receiver = cpu_receiver(op, i);
    if (!IR_EXISTS(receiver)) continue;
    if (!is_tile(value))
      VEC_PUSH(e->b->arena, &scalars, scalar_of(e, value));
    else if (saved[i])
      emit_copy(e, saved[i], buffer_of(e, receiver));
    else
      emit_into(e, value, buffer_of(e, receiver));
  }
  return scalars;
}

static ir_values_t emit_region(emitter_t *e, MlirOperation op, int region) {
  if (!IR_EXISTS(ir_body(op, region))) return IR_NONE;
  if (!ir_is(op, "scf.while")) place_yielded(e, ir_terminator(op, region));
  emit_block(e, ir_body(op, region));
  return hand_on(e, ir_terminator(op, region));
}

void emit_for(emitter_t *e, MlirOperation op) {
  ir_values_t arguments = ir_arguments(e->b->arena, ir_body(op, 0));
  ir_values_t carried = ir_values_from(arguments, 1);
  for (int i = 0; i < carried.count; ++i)
    if (is_tile(carried.at[i])) map_set(&e->buffers, carried.at[i].ptr, place_carried(e, op, i));

  ir_loop_t loop =
      ir_for_begin(e->b, scalar_of(e, ir_operand(op, 0)), scalar_of(e, ir_operand(op, 1)),
                   scalar_of(e, ir_operand(op, 2)), hand_on(e, op));
  ir_map(&e->scalars, arguments.at[0], loop.index);
  bind_scalars(e, carried, loop.carried);
  prefetch_plan(e, op);
  bind_scalars(e, ir_results(e->b->arena, op), ir_for_end(e->b, loop, emit_region(e, op, 0)));
}

void emit_if(emitter_t *e, MlirOperation op) {
  ir_values_t results = ir_results(e->b->arena, op);
  give_buffers(e, results);
  MlirOperation branch = ir_if_begin(e->b, scalar_of(e, ir_operand(op, 0)));
  ir_else(e->b, &branch, emit_region(e, op, 0));
  bind_scalars(e, results, ir_if_end(e->b, branch, emit_region(e, op, 1)));
}

static void enter_while_region(emitter_t *e, MlirOperation loop, int region, ir_values_t values) {
  MlirBlock block = ir_add_block(e->b, loop, region, scalar_types(e, values));
  *e->b = ir_builder_at_end(e->b->arena, block, e->b->location);
  bind_scalars(e, values, ir_arguments(e->b->arena, block));
}

void emit_while(emitter_t *e, MlirOperation op) {
  ir_values_t tested = ir_arguments(e->b->arena, ir_body(op, 0));
  ir_values_t passed = ir_arguments(e->b->arena, ir_body(op, 1));
  ir_values_t results = ir_results(e->b->arena, op);
  give_buffers(e, tested);
  give_buffers(e, results);
  for (int i = 0; i < results.count; ++i)
    map_set(&e->buffers, passed.at[i].ptr, buffer_of(e, results.at[i]));

  ir_values_t initial = hand_on(e, op);
  MlirOperation loop =
      IR_CREATE(e->b, "scf.while", initial, scalar_types(e, results), .regions = 2);
  enter_while_region(e, loop, 0, tested);
  ir_values_t forwarded = emit_region(e, op, 0);
  ir_values_t operands = IR_VALUES(scalar_of(e, ir_operand(ir_terminator(op, 0), 0)));
  for (int i = 0; i < forwarded.count; ++i) VEC_PUSH(e->b->arena, &operands, forwarded.at[i]);
  IR_CREATE(e->b, "scf.condition", operands);

  enter_while_region(e, loop, 1, passed);
  ir_values_t next = emit_region(e, op, 1);
  IR_CREATE(e->b, "scf.yield", next);
  *e->b = ir_builder_after(e->b->arena, loop);
  bind_scalars(e, results, ir_results(e->b->arena, loop));
}

void emit_panels(emitter_t *e, MlirOperation op) {
  give_buffers(e, ir_results(e->b->arena, op));
  int64_t width = ir_int_attr(op, "width", 1);
  ir_loop_t loop = ir_for_begin(e->b, ir_i64(e->b, 0), scalar_of(e, ir_operand(op, 0)),
                                ir_i64(e->b, width), IR_NONE);
  e->panel.start = loop.index;
  e->panel.limit = scalar_of(e, ir_operand(op, 0));
  e->panel.width = width;
  ir_for_end(e->b, loop, emit_region(e, op, 0));
}
