// Makes stores wait for the loads of other strips and cores, with tile.meet.
//
// td-ascend-order-memory leaves a store free to follow a load without a barrier if it updates the
// loaded tile in place, or if it goes through another parameter. That is safe only while each
// element is stored by the core and the strip that loaded it, which is known once tensors are cut.
// Elsewhere the store must wait here: both cores load a tile that is not cut, for example, and
// the first must not overwrite it before the second has it.
#include "lowering/analysis/aliasing.h"
#include "lowering/ascend/machine.h"
#include "lowering/ascend/strips/strips.h"

typedef struct {
  arena_t *arena;
  provenance_t provenance;
  bool has_two_cores;
  bool may_hold_tiles;
  bool holds_tiles;
} orderer_t;

static bool is_in_ring(MlirOperation access) { return ascend_is_in_ring(ir_operand(access, 0)); }

static MlirType element_in_memory(MlirOperation access) {
  return ir_pointee(ir_element(ir_type(ir_operand(access, 0))));
}

static int64_t elements_moved(MlirOperation access) {
  if (ir_has(access, TRAIT_LOADS)) return ir_element_count(ir_type(ir_result(access, 0)));
  return ir_element_count(ir_type(ir_operand(access, ir_is(access, OP_TILE_WRITE) ? 2 : 1)));
}

// The caller may have passed one tensor for two parameters of its type.
static bool may_overwrite(const orderer_t *o, MlirOperation load, MlirOperation store) {
  // A store to a ring overwrites no tensor, but it lets the cube go on to do so. If only the first
  // core sends it, the second may still be loading.
  if (is_in_ring(store)) return !ir_has_attr(store, ASCEND_CUT) && !ir_has_attr(load, ASCEND_CUT);
  site_t from = site_of(&o->provenance, load);
  site_t to = site_of(&o->provenance, store);
  if (sites_conflict(&from, &to)) return true;
  return IR_SAME(element_in_memory(load), element_in_memory(store)) &&
         (!to.accumulates || elements_moved(load) == elements_moved(store));
}

static bool are_cut_alike(MlirOperation load, MlirOperation store) {
  MlirAttribute from = ir_attr(load, ASCEND_CUT);
  MlirAttribute to = ir_attr(store, ASCEND_CUT);
  return IR_EXISTS(from) && IR_EXISTS(to) && ir_array_at(from, 0) == ir_array_at(to, 0);
}

// Whether the same cut runs along the contiguous axis of one access and across that of the other.
// One strip's store then overwrites what other strips have yet to load.
static bool transposes(MlirOperation load, MlirOperation store) {
  return are_cut_alike(load, store) && elements_moved(load) == elements_moved(store) &&
         !IR_SAME(ir_attr(load, ASCEND_CUT), ir_attr(store, ASCEND_CUT));
}

// The op before which a tile.meet would come between the two; null if they need none. It is outside
// any loop or branch that holds only the store.
static MlirOperation meeting_place(orderer_t *o, MlirOperation load, MlirOperation store) {
  if (!may_overwrite(o, load, store) || (are_cut_alike(load, store) && !transposes(load, store)))
    return IR_NO_OP;
  MlirOperation first = load;
  while (!ir_is_inside(store, ir_parent(first))) first = ir_parent(first);
  MlirOperation last = ir_ancestor_in(mlirOperationGetBlock(first), store);
  // From a while's first region to its second, the way leads through the first's terminator.
  if (!IR_EXISTS(last) && ir_is(ir_parent(first), OP_SCF_IF)) return IR_NO_OP;
  if (!IR_EXISTS(last)) last = ir_terminator(ir_parent(first), 0);
  if (!ir_has_attr(load, ASCEND_STRIPS)) return o->has_two_cores ? last : IR_NO_OP;
  // Both cores load all strips of a folded axis.
  if (o->has_two_cores && !ir_has_attr(load, ASCEND_CUT)) return last;
  // The meeting must follow all strips of the load. At a ring's wait or signal, all strips are done
  // anyway. Anywhere else, a meeting forces the whole tile to be held in UB.
  MlirOperation place = o->may_hold_tiles && transposes(load, store) ? last : IR_NO_OP;
  o->holds_tiles |= IR_EXISTS(place);
  for (MlirOperation op = first; IR_EXISTS(op) && !IR_SAME(op, last);
       op = mlirOperationGetNextInBlock(op))
    if (ascend_is_ring_op(op)) place = mlirOperationGetNextInBlock(op);
  return place;
}

static bool orders(MlirOperation op, MlirOperation load) {
  return ir_is(op, OP_TD_BARRIER) ||
         (ir_is(op, OP_TILE_MEET) &&
          (ir_has_attr(op, "all_strips") || !ir_has_attr(load, ASCEND_STRIPS)));
}

// Whether every path from `load` to `store` passes a barrier or a meeting that covers the load.
static bool are_ordered(MlirOperation load, MlirOperation store) {
  for (MlirOperation from = load;; from = ir_parent(from)) {
    for (MlirOperation op = mlirOperationGetNextInBlock(from); IR_EXISTS(op);
         op = mlirOperationGetNextInBlock(op)) {
      if (IR_SAME(op, store) || ir_is_inside(store, op)) return false;
      if (orders(op, load)) return true;
    }
    if (ir_is_inside(store, ir_parent(from))) return false;
  }
}

static void leave_to_one_core(arena_t *arena, MlirOperation op) {
  ir_builder_t b = ir_builder_before(arena, op);
  MlirOperation branch = ir_if_begin(&b, ir_cmpi_int(&b, IR_EQ, ascend_place(&b, "core"), 0));
  ir_insert(&b, op);
  ir_if_end(&b, branch, IR_NONE);
}

bool ascend_order_strips(arena_t *arena, MlirOperation function, bool may_hold_tiles) {
  orderer_t o = {arena, provenance_of(arena, function), ascend_has_rings(function), may_hold_tiles};
  ir_ops_t ops = ir_collect(arena, function, OP_ANY);
  ir_ops_t loads = {0};
  VEC_FOR_EACH(op, ops) {
    if (ir_is(op, OP_TD_BARRIER) && IR_SAME(ir_parent(op), function)) loads.count = 0;
    if (ir_has(op, TRAIT_LOADS) && !is_in_ring(op) &&
        (o.has_two_cores || ir_has_attr(op, ASCEND_STRIPS)))
      VEC_PUSH(arena, &loads, op);
    // The latest load goes first, since a meeting after it may serve the earlier ones too.
    for (int j = loads.count - 1; ir_has(op, TRAIT_STORES) && j >= 0; --j) {
      MlirOperation place = meeting_place(&o, loads.at[j], op);
      if (!IR_EXISTS(place) || are_ordered(loads.at[j], op)) continue;
      ir_builder_t b = ir_builder_before(arena, place);
      MlirOperation meeting = IR_CREATE(&b, OP_TILE_MEET);
      if (ir_has_attr(loads.at[j], ASCEND_STRIPS)) ir_set_flag(meeting, "all_strips");
    }
  }
  VEC_FOR_EACH(op, ops) {
    if (o.has_two_cores && ir_has(op, TRAIT_STORES) && !ir_has_attr(op, ASCEND_CUT))
      leave_to_one_core(arena, op);
    ir_remove_attr(op, ASCEND_CUT);
  }
  return o.holds_tiles;
}
