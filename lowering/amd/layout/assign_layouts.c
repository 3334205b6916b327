// td-amd-assign-layouts: decides which thread holds which element of every tensor. layout_groups.c
// makes the choices; this writes them down and settles the places where two of them meet.
//
//   %k = tile.read ...                 %k = tile.read ... {amd.layout = <wide loads>}
//   %s = td.dot %q, %k, %zero    =>    %moved = tile.relayout %k {amd.layout = <a factor>}
//                                      %s = td.dot %q, %moved, %zero {amd.layout = ...}
//
// Needs:    td-amd-legalize, and td-amd-plan-accesses for wide accesses.
// Promises: every tensor has a layout, and fits the register file. Elements change threads only in
//           tile.relayout, reshape, slice, concat, take, histogram, reduce and scan. Index
//           arithmetic never does: it is repeated for each layout that needs it.
#include <inttypes.h>

#include "lowering/amd/layout/layout_groups.h"
#include "lowering/amd/passes.h"
#include "lowering/analysis/access.h"
#include "lowering/analysis/flow.h"

// A loop-invariant tensor changes layout before the loop if it then takes at most this many
// registers in a lane. A larger one is cheaper to fetch again than to keep.
enum { HOISTED_REGISTERS = 64 };

enum { SPILL_FACTOR = 4 };

typedef struct {
  pass_t *pass;
  amd_config_t config;
  amd_groups_t *groups;
  map_t variants;           // From a value to the ir_values_t that hold it in other layouts.
  map_t fallback_variants;  // From a fallback's block to such a map of its own.
  ir_ops_t unsettled;       // Copies of index arithmetic whose operands are still the originals.
} assigner_t;

static int64_t register_bytes(const amd_layout_t *layout, MlirType type) {
  return amd_register_count(layout) * ir_element_bytes(type);
}

static MlirValue relayout(assigner_t *a, ir_builder_t b, MlirValue value,
                          const amd_layout_t *layout) {
  MlirValue moved =
      IR_CREATE_VALUE(&b, OP_TILE_RELAYOUT, IR_VALUES(value), IR_TYPES(ir_type(value)));
  amd_set_layout(a->pass->arena, moved, layout);
  return moved;
}

static MlirValue recompute(assigner_t *a, MlirValue value, const amd_layout_t *layout,
                           MlirOperation place) {
  ir_builder_t b = ir_builder_before(a->pass->arena, place);
  MlirOperation copy = ir_clone(&b, ir_producer(value), &(map_t){b.arena});
  for (int i = 0; i < ir_result_count(copy); ++i)
    amd_set_layout(b.arena, ir_result(copy, i), layout);
  VEC_PUSH(b.arena, &a->unsettled, copy);
  return ir_result(copy, ir_position(value));
}

static MlirOperation place_for_relayout(MlirValue value, MlirOperation user,
                                        const amd_layout_t *layout) {
  if (register_bytes(layout, ir_type(value)) > (int64_t)HOISTED_REGISTERS * AMD_REGISTER_BYTES)
    return user;
  MlirOperation loop = flow_reusing_loop(value, user);
  return IR_EXISTS(loop) ? loop : user;
}

static bool has_spread(MlirValue value, const amd_layout_t *layout) {
  amd_layout_t own = amd_layout_of(value);
  return amd_same_spread(&own, layout);
}

// A guard's fallback seldom runs, so it computes its own indices, and they cost nothing outside it.
// Its copies of outer ops go to its start, each before those that use it.
static MlirValue index_for_fallback(assigner_t *a, MlirValue value, const amd_layout_t *layout,
                                    MlirOperation user) {
  MlirBlock block = mlirOperationGetBlock(user);
  map_t *of_block = MAP_RECORD(&a->fallback_variants, block.ptr, map_t);
  of_block->arena = a->pass->arena;
  ir_values_t *variants = MAP_RECORD(of_block, value.ptr, ir_values_t);
  VEC_FOR_EACH(variant, *variants)
    if (has_spread(variant, layout) && ir_dominates(variant, user)) return variant;
  bool is_own = IR_SAME(ir_defining_block(value), block);
  MlirValue variant =
      recompute(a, value, layout, is_own ? ir_producer(value) : mlirBlockGetFirstOperation(block));
  VEC_PUSH(a->pass->arena, variants, variant);
  return variant;
}

// Users come in program order, so a variant in a block around `user` is also before it.
static MlirValue in_layout(assigner_t *a, MlirValue value, const amd_layout_t *layout,
                           MlirOperation user) {
  const amd_layout_t *own = amd_group_layout(a->groups, value);
  if (own && amd_same_spread(own, layout)) return value;
  if (!own && access_is_in_fallback(user)) return index_for_fallback(a, value, layout, user);
  ir_values_t *variants = MAP_RECORD(&a->variants, value.ptr, ir_values_t);
  for (int i = 0; i < variants->count; ++i)
    if (has_spread(variants->at[i], layout) &&
        IR_EXISTS(ir_ancestor_in(ir_defining_block(variants->at[i]), user)))
      return variants->at[i];
  arena_t *arena = a->pass->arena;
  MlirValue variant =
      own ? relayout(a, ir_builder_before(arena, place_for_relayout(value, user, layout)), value,
                     layout)
          : recompute(a, value, layout, ir_producer(value));
  VEC_PUSH(arena, variants, variant);
  return variant;
}

// What an op that changes shape, or td.take, wants of a tensor operand.
static amd_layout_t wanted_by_shape_op(assigner_t *a, MlirOperation op, int index) {
  MlirValue operand = ir_operand(op, index);
  const amd_layout_t *own = amd_group_layout(a->groups, operand);
  // The others can move elements between threads themselves.
  if (own && !IR_IS_ANY(op, OP_TD_BROADCAST, OP_TD_TRANSPOSE)) return *own;
  amd_layout_t result = amd_layout_of(ir_result(op, 0));
  amd_layout_t layout;
  if (amd_layout_before(op, index, &result, &layout)) return layout;
  return amd_access_layout(&a->config, ir_type(operand), IR_NO_OP);
}

static amd_layout_t wanted_by_dot(assigner_t *a, MlirOperation dot, int side) {
  amd_layout_t operands[2];
  const amd_mfma_t *mfma = amd_plan_dot(a->groups, dot, operands);
  if (mfma) ir_set_int_attr(dot, AMD_MFMA, mfma->size);
  return operands[side];
}

static amd_layout_t wanted_by(assigner_t *a, MlirOperation op, int index, bool is_copy) {
  if (ir_is(op, OP_TD_DOT) && index < 2) return wanted_by_dot(a, op, index);
  if (is_copy && !ir_has(op, TRAIT_REARRANGES)) return amd_layout_of(ir_result(op, 0));
  const amd_layout_t *layout = amd_taker_layout(a->groups, op, index);
  return layout ? *layout : wanted_by_shape_op(a, op, index);
}

static void settle_operands(assigner_t *a, MlirOperation op, bool is_copy) {
  // The groups know only the original operands, so keep those until all are settled.
  ir_values_t operands = ir_operands(a->pass->arena, op);
  for (int i = 0; i < operands.count; ++i) {
    if (!ir_is_tensor(ir_type(operands.at[i]))) continue;
    amd_layout_t layout = wanted_by(a, op, i, is_copy);
    operands.at[i] = in_layout(a, operands.at[i], &layout, op);
  }
  if (operands.count) mlirOperationSetOperands(op, operands.count, operands.at);
}

// Makes `result` in layout `made`, and hands it to its users in the layout that they expect.
static void make_as(assigner_t *a, MlirValue result, const amd_layout_t *made) {
  amd_layout_t expected = amd_layout_of(result);
  if (amd_same_spread(made, &expected)) return;
  MlirValue moved =
      relayout(a, ir_builder_after(a->pass->arena, ir_producer(result)), result, &expected);
  mlirValueReplaceAllUsesExcept(result, moved, 1, (MlirOperation[]){ir_producer(moved)});
  amd_set_layout(a->pass->arena, result, made);
}

static void settle_reduce(assigner_t *a, MlirOperation op) {
  amd_layout_t source = amd_layout_of(ir_operand(op, 0));
  amd_layout_t made;
  if (!amd_layout_after(op, &source, &made) || made.shape.rank == 0) return;
  for (int i = 0; i < ir_result_count(op); ++i) make_as(a, ir_result(op, i), &made);
}

// A trip through LDS is cheaper than an access in which every element has a cache line to itself.
static void settle_access(assigner_t *a, MlirOperation op) {
  access_t access = access_of(op);
  MlirValue tile = IR_EXISTS(access.value) ? access.value : ir_result(op, 0);
  amd_layout_t layout = amd_layout_of(tile);
  int axis = (int)ir_int_attr(op, AMD_AXIS, access_contiguous_axis(&access));
  int64_t bytes = ir_bytes(ir_type(tile));
  if (axis < 0 || amd_thread_bit_for(&layout, amd_bit(axis, 0)) <= 0 ||
      amd_register_count(&layout) == 1 || bytes > a->config.chip->lds_bytes / 2)
    return;
  amd_layout_t better = amd_access_layout(&a->config, ir_type(tile), op);
  if (!IR_EXISTS(access.value))
    make_as(a, tile, &better);
  else if (!amd_same_spread(&layout, &better))
    mlirOperationSetOperand(op, ACCESS_DATA_OPERAND,
                            relayout(a, ir_builder_before(a->pass->arena, op), tile, &better));
}

static bool check_fit(assigner_t *a, MlirOperation op) {
  int waves_per_simd = (int)ceil_div(a->config.waves, a->config.chip->simds);
  int64_t available = (int64_t)a->config.chip->registers / waves_per_simd * AMD_REGISTER_BYTES;
  for (int i = 0; i < ir_result_count(op); ++i) {
    MlirType type = ir_type(ir_result(op, i));
    amd_layout_t layout = amd_layout_of(ir_result(op, i));
    int64_t needed = register_bytes(&layout, type);
    // A tile that would fit but for its copies may spill, as long as the code stays of a sane size.
    int64_t copies = INT64_C(1) << __builtin_popcount((unsigned)amd_copy_mask(&layout));
    if (needed > available * min64(copies, SPILL_FACTOR))
      return pass_error(a->pass, op,
                        "a %s needs %" PRId64 " bytes of registers in each thread, but %" PRId64
                        " are available; use a smaller tile",
                        ir_type_text(a->pass->arena, type), needed, available);
  }
  return true;
}

static bool assign_layouts(pass_t *pass, MlirOperation function) {
  assigner_t a = {pass, amd_config(pass), .variants = {pass->arena},
                  .fallback_variants = {pass->arena}};
  a.groups = amd_choose_layouts(pass->arena, &a.config, function);
  ir_ops_t ops = ir_collect(pass->arena, function, OP_ANY);
  ir_ops_t originals = {0};
  VEC_FOR_EACH(op, ops) {
    if (ir_result_count(op) && amd_is_computable(a.groups, ir_result(op, 0))) {
      VEC_PUSH(pass->arena, &originals, op);
      continue;
    }
    for (int j = 0; j < ir_result_count(op); ++j) {
      const amd_layout_t *layout = amd_group_layout(a.groups, ir_result(op, j));
      if (layout) amd_set_layout(pass->arena, ir_result(op, j), layout);
    }
    settle_operands(&a, op, false);
  }
  for (int i = 0; i < a.unsettled.count; ++i) settle_operands(&a, a.unsettled.at[i], true);
  VEC_FOR_EACH(op, ops) {
    if (ir_is(op, OP_TD_REDUCE)) settle_reduce(&a, op);
    if (is_access(op)) settle_access(&a, op);
  }
  while (originals.count) mlirOperationDestroy(originals.at[--originals.count]);

  VEC_FOR_EACH(op, ir_collect(pass->arena, function, OP_ANY))
    if (!check_fit(&a, op)) return false;
  return true;
}

const pass_info_t pass_amd_assign_layouts = {"td-amd-assign-layouts",
                                             "Spread every tensor over waves, lanes and registers",
                                             .on_function = assign_layouts};
