// Loops, branches and panels. Only scalars pass through them.
#include "lowering/analysis/loop.h"
#include "lowering/cpu/emit/emitter.h"

static void bind_results(emitter_t *e, MlirOperation op, ir_values_t registers) {
  ir_map_all(&e->scalars, ir_results(e->b->arena, op), registers);
}

// Returns the operands of the region's terminator.
static ir_values_t emit_region(emitter_t *e, MlirOperation op, int region) {
  if (!IR_EXISTS(ir_body(op, region))) return IR_NONE;
  emit_block(e, ir_body(op, region));
  return ir_mapped_operands(&e->scalars, ir_terminator(op, region));
}

void emit_for(emitter_t *e, MlirOperation op) {
  ir_values_t operands = ir_mapped_operands(&e->scalars, op);
  ir_loop_t loop =
      ir_for_begin(e->b, operands.at[LOOP_FROM], operands.at[LOOP_TO], operands.at[LOOP_STEP],
                   ir_values_from(operands, LOOP_FIRST_INITIAL));
  ir_map_all(&e->scalars, ir_arguments(e->b->arena, ir_body(op, 0)),
             ir_arguments(e->b->arena, e->b->block));
  bind_results(e, op, ir_for_end(e->b, loop, emit_region(e, op, 0)));
}

void emit_if(emitter_t *e, MlirOperation op) {
  MlirOperation branch = ir_if_begin(e->b, scalar_of(e, ir_operand(op, 0)));
  ir_else(e->b, &branch, emit_region(e, op, 0));
  bind_results(e, op, ir_if_end(e->b, branch, emit_region(e, op, 1)));
}

static ir_types_t register_types(emitter_t *e, ir_values_t scalars) {
  ir_types_t types = ir_types_of(e->b->arena, scalars);
  for (int i = 0; i < types.count; ++i) types.at[i] = register_type(e, types.at[i], 1);
  return types;
}

void emit_while(emitter_t *e, MlirOperation op) {
  arena_t *arena = e->b->arena;
  MlirOperation loop = IR_CREATE(e->b, OP_SCF_WHILE, ir_mapped_operands(&e->scalars, op),
                                 register_types(e, ir_results(arena, op)), .regions = 2);
  for (int region = 0; region < 2; ++region) {
    ir_values_t arguments = ir_arguments(arena, ir_body(op, region));
    MlirBlock block = ir_add_block(e->b, loop, region, register_types(e, arguments));
    *e->b = ir_builder_at_end(arena, block, e->b->location);
    ir_map_all(&e->scalars, arguments, ir_arguments(arena, block));
    ir_values_t passed = emit_region(e, op, region);
    IR_CREATE(e->b, ir_kind(ir_terminator(op, region)), passed);
  }
  *e->b = ir_builder_after(arena, loop);
  bind_results(e, op, ir_results(arena, loop));
}

void emit_panels(emitter_t *e, MlirOperation op) {
  e->panel.width = ir_int_attr(op, "width", 1);
  ir_loop_t loop = ir_for_begin(e->b, ir_i64(e->b, 0), scalar_of(e, ir_operand(op, 0)),
                                ir_i64(e->b, e->panel.width), IR_NONE);
  e->panel.start = loop.index;
  ir_for_end(e->b, loop, emit_region(e, op, 0));
}
