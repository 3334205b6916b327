// Loops and branches: the same op again, carrying registers in place of tensors.
#include "lowering/amd/emit/thread.h"
#include "lowering/analysis/access.h"
#include "lowering/analysis/flow.h"
#include "lowering/analysis/pointer_access.h"

// Small elements cross the edges of regions packed as they were loaded. One by one they would each
// take a register, and to unpack them would mean to wait for their load.
static amd_vector_t packing_of(MlirValue value, const amd_layout_t *layout) {
  int bits = ir_bits(ir_type(value));
  if (bits == 1 || bits >= 32) return (amd_vector_t){0};
  amd_vector_t run = amd_run_along(layout, layout->of[0].axis, AMD_VECTOR_BYTES * 8 / bits);
  for (int axis = layout->shape.rank - 1; axis >= 0 && run.bits == 0; --axis)
    run = amd_run_along(layout, axis, AMD_VECTOR_BYTES * 8 / bits);
  return run;
}

// What stands for some values of the old function at the edge of a region.
static ir_values_t pack_for_edge(amd_thread_t *t, ir_values_t values) {
  ir_values_t packed = {0};
  VEC_FOR_EACH(value, values) {
    amd_layout_t layout = amd_layout_of(value);
    amd_vector_t run = packing_of(value, &layout);
    VEC_FOR_EACH(vector, amd_pack_all(t, &layout, &run, amd_get(t, value)))
      VEC_PUSH(t->pass->arena, &packed, vector);
  }
  return packed;
}

static void unpack_from_edge(amd_thread_t *t, ir_values_t values, ir_values_t packed) {
  VEC_FOR_EACH(value, values) {
    amd_layout_t layout = amd_layout_of(value);
    amd_vector_t run = packing_of(value, &layout);
    packed = ir_values_from(packed, amd_unpack_all(t, &layout, &run, packed, amd_define(t, value)));
  }
}

static ir_types_t packed_types(amd_thread_t *t, ir_values_t values) {
  ir_types_t types = {0};
  VEC_FOR_EACH(value, values) {
    amd_layout_t layout = amd_layout_of(value);
    int bits = packing_of(value, &layout).bits;
    MlirType element = amd_register_type(t, ir_type(value));
    for (int64_t j = amd_register_count(&layout) >> bits; j > 0; --j)
      VEC_PUSH(t->pass->arena, &types, bits ? ir_vector_type(1 << bits, element) : element);
  }
  return types;
}

// A fallback that ordinary edge blocks take, with few enough addresses to keep them in registers.
static bool is_worth_hoisting(MlirOperation op) {
  enum { MOST_ADDRESSES = 8 };
  if (!ir_has_attr(op, ACCESS_AT_EDGES)) return false;
  amd_layout_t layout = amd_layout_of(ir_operand(op, 0));
  return amd_register_count(&layout) <= MOST_ADDRESSES * max64(1, pointer_access_period(op));
}

static bool emit_region(amd_thread_t *t, MlirBlock old, MlirOperation owner, int region) {
  arena_t *arena = t->pass->arena;
  ir_values_t arguments = ir_arguments(arena, old);
  MlirBlock block = ir_add_block(t->b, owner, region, packed_types(t, arguments));
  *t->b = ir_builder_at_end(arena, block, t->b->location);
  unpack_from_edge(t, arguments, ir_arguments(arena, block));
  MlirOperation terminator = mlirBlockGetTerminator(old);
  MlirOperation original = ir_parent(terminator);
  // Most fallbacks seldom run, so LLVM must not hoist what they compute from the id.
  if (access_is_in_fallback(terminator) && !flow_contains(arena, original, is_worth_hoisting))
    t->id = amd_opaque(t, t->id, false);
  if (!amd_emit_block(t, old)) return false;
  ir_values_t results = pack_for_edge(t, ir_operands(arena, terminator));
  // LLVM would write these zeros before the branch, in every iteration.
  for (int i = 0; region == 1 && ir_has_attr(original, PIPELINE_AHEAD) && i < results.count; ++i)
    results.at[i] =
        IR_CREATE_VALUE(t->b, OP_LLVM_MLIR_POISON, IR_NONE, IR_TYPES(ir_type(results.at[i])));
  IR_CREATE(t->b, ir_kind(terminator), results);
  return true;
}

bool amd_emit_control(amd_thread_t *t, MlirOperation op) {
  arena_t *arena = t->pass->arena;
  ir_values_t results = ir_results(arena, op);
  MlirOperation copy = IR_CREATE(t->b, ir_kind(op), pack_for_edge(t, ir_operands(arena, op)),
                                 packed_types(t, results), .regions = ir_region_count(op));
  MlirValue id = t->id;
  for (int i = 0; i < ir_region_count(op); ++i) {
    if (IR_EXISTS(ir_body(op, i)) && !emit_region(t, ir_body(op, i), copy, i)) return false;
    t->id = id;
  }
  *t->b = ir_builder_after(arena, copy);
  // LLVM would share what is computed from the id before and after a loop, and hold it in registers
  // that the loop needs.
  if (!ir_is(op, OP_SCF_IF)) t->id = amd_opaque(t, id, false);
  unpack_from_edge(t, results, ir_results(arena, copy));
  return true;
}
