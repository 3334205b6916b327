// td-ascend-assign-cores: gives the cube the dots, and the reads and writes around them that it can
// do by itself. All else stays with the vector cores, which can lay out any block as the cube
// needs it.
//
//   %k = tile.read ...      %p = math.exp %s
//   %p = math.exp %s    =>  %on_cube = tile.transfer %p to "cube"
//   td.dot %p, %k           %k = tile.read ... {ascend.cube}
//                           td.dot %on_cube, %k {ascend.cube}
//
// Needs:    td-ascend-split-dots.
// Promises: tensors pass between marked ops and the others only through tile.transfer. Each
//           operand of a dot is, maybe transposed, a read or a transfer that is either resident
//           in L1 or made for this dot alone, just before it.
#include "lowering/analysis/aliasing.h"
#include "lowering/analysis/slice.h"
#include "lowering/ascend/machine.h"
#include "lowering/ascend/order.h"
#include "lowering/ascend/passes.h"
#include "lowering/ascend/window.h"
#include "lowering/numerics/narrow_floats.h"

typedef struct {
  pass_t *pass;
  MlirOperation function;
  provenance_t provenance;
  sites_t sites;     // A summary of all the function's accesses to memory.
  bool has_barrier;  // The kernel's author says that some accesses depend on each other.
  int64_t resident;  // The bytes of L1 that resident operands take so far.
  map_t in_l1;       // From a value to its resident copy.
  ir_ops_t writes;
} assigner_t;

static bool may_change_core(const assigner_t *assigner, MlirOperation access) {
  site_t site = site_of(&assigner->provenance, access);
  return !assigner->has_barrier && site_is_independent(assigner->sites, &site);
}

// A load to L1 starts every row at a fractal's edge, and fills the last fractal with zeros.
static bool cube_can_read(const assigner_t *assigner, MlirOperation read) {
  if (!ir_is(read, OP_TILE_READ) || !may_change_core(assigner, read)) return false;
  access_t access = access_of(read);
  int columns = window_matrix_columns(&access);
  if (columns < 0 || access_checks_lower(&access, columns)) return false;
  if (window_pads_with_zero(&access)) return true;
  int64_t granule = ascend_granule(access.element);
  return !IR_EXISTS(ir_constant_of(access.padding)) &&
         access.shape[access.rank - 1] % granule == 0 &&
         access.shape[access.rank - 2] % granule == 0;
}

static bool cube_can_write(const assigner_t *assigner, MlirOperation write) {
  if (!ir_is(write, OP_TILE_WRITE) || !may_change_core(assigner, write)) return false;
  access_t access = access_of(write);
  return window_matrix_columns(&access) == access.rank - 1 &&
         !access_checks_lower(&access, access.rank - 1) &&
         !access_checks_lower(&access, access.rank - 2);
}

// The caller may pass one tensor for two parameters of its type, to update it in place. The next
// two keep the cube from reading what such a store has already overwritten.

// A product that does not stay in L0C is stored tile by tile, while its operands are still read.
static bool may_overwrite_operands(MlirOperation dot, MlirOperation write) {
  if (!ir_is(dot, OP_TD_DOT) || ir_has_attr(dot, ASCEND_RESIDENT)) return false;
  MlirType type = ir_type(ir_result(dot, 0));
  int rank = ir_rank(type);
  return max64(ir_size(type, rank - 2), ir_size(type, rank - 1)) > ASCEND_PRODUCT_SIDE &&
         IR_SAME(access_of(write).element, ir_element(ir_type(ir_operand(dot, 0))));
}

// Whether a store is computed from `read` but not from `dot`. It would not wait for the cube, and
// so could overwrite the tile before the cube has read it.
static bool may_be_overwritten_first(const assigner_t *assigner, MlirOperation read,
                                     MlirOperation dot) {
  arena_t *arena = assigner->pass->arena;
  if (ir_use_count(ir_result(read, 0)) == 1) return false;
  VEC_FOR_EACH(write, assigner->writes) {
    access_t access = access_of(write);
    if (!IR_SAME(access.element, access_of(read).element) ||
        !order_follows_elementwise(arena, access.value, read))
      continue;
    bool waits = false;
    VEC_FOR_EACH(needed, slice_of(arena, assigner->function, (ir_ops_t){&write, 1}))
      waits |= IR_SAME(needed, dot);
    if (!waits) return true;
  }
  return false;
}

// Lets a product that is only stored, rounded or not, go straight from L0C to memory.
static void store_from_cube(const assigner_t *assigner, MlirOperation transfer) {
  MlirOperation first = ir_only_user(ir_result(transfer, 0));
  bool rounds = ir_is(first, OP_TRUNCF) && !narrow_rounds_toward_zero(first);
  MlirOperation write = rounds ? ir_only_user(ir_result(first, 0)) : first;
  if (!cube_can_write(assigner, write) ||
      !IR_SAME(mlirOperationGetBlock(write), mlirOperationGetBlock(transfer)))
    return;
  MlirValue product = ir_operand(transfer, 0);
  if (may_overwrite_operands(ir_producer(product), write)) return;
  ir_replace_with(transfer, product);
  if (ir_is(ir_producer(product), OP_TD_DOT)) mlirOperationMoveBefore(ir_producer(product), write);
  if (rounds) mlirOperationMoveBefore(first, write);
  ir_set_flag(first, ASCEND_CUBE);
  ir_set_flag(write, ASCEND_CUBE);
}

static MlirValue bring_to_cube(const assigner_t *assigner, ir_builder_t *b, MlirValue value,
                               MlirOperation dot) {
  MlirOperation producer = ir_producer(value);
  if (cube_can_read(assigner, producer) && !may_be_overwritten_first(assigner, producer, dot)) {
    MlirOperation read = ir_clone(b, producer, &(map_t){b->arena});
    ir_set_flag(read, ASCEND_CUBE);
    return ir_result(read, 0);
  }
  if (ir_is(producer, OP_TILE_READ))
    pass_remark(assigner->pass, producer, "this operand reaches the cube through a vector core");
  return IR_CREATE_VALUE(b, OP_TILE_TRANSFER, IR_VALUES(value), IR_TYPES(ir_type(value)),
                         IR_ATTRS({"to", ir_text_attr(b, "cube")}));
}

// A copy of `value` that stays in L1, if a loop reuses it and there is room; else null. Half of L1
// is for such copies, and half for operands that stream.
static MlirValue resident_copy(assigner_t *assigner, MlirValue value, MlirOperation dot) {
  MlirValue copy = ir_mapped(&assigner->in_l1, value);
  if (!IR_SAME(copy, value)) return copy;
  int64_t bytes = ascend_cube_bytes(ir_type(value), ir_type(value));
  if (!IR_EXISTS(flow_reusing_loop(value, dot)) ||
      assigner->resident + bytes > ascend_memories[MEMORY_L1].bytes / 2)
    return IR_NO_VALUE;
  assigner->resident += bytes;
  ir_builder_t b = ir_builder_after_value(assigner->pass->arena, value);
  copy = bring_to_cube(assigner, &b, value, dot);
  ir_set_flag(ir_producer(copy), ASCEND_RESIDENT);
  ir_map(&assigner->in_l1, value, copy);
  return copy;
}

static bool swaps_matrix_axes(MlirOperation op) {
  if (!ir_is(op, OP_TD_TRANSPOSE)) return false;
  MlirAttribute order = ir_attr(op, "order");
  int rank = ir_array_size(order);
  return ir_array_at(order, rank - 1) == rank - 2 && ir_array_at(order, rank - 2) == rank - 1;
}

static MlirValue operand_on_cube(assigner_t *assigner, MlirValue value, MlirOperation dot) {
  ir_builder_t b = ir_builder_before(assigner->pass->arena, dot);
  MlirOperation producer = ir_producer(value);
  if (swaps_matrix_axes(producer)) {  // The move from L1 to L0 transposes at no cost.
    map_t map = {b.arena};
    MlirValue source = ir_operand(producer, 0);
    ir_map(&map, source, operand_on_cube(assigner, source, dot));
    MlirOperation transpose = ir_clone(&b, producer, &map);
    ir_set_flag(transpose, ASCEND_CUBE);
    return ir_result(transpose, 0);
  }
  MlirValue copy = resident_copy(assigner, value, dot);
  return IR_EXISTS(copy) ? copy : bring_to_cube(assigner, &b, value, dot);
}

static bool assign_cores(pass_t *pass, MlirOperation function) {
  arena_t *arena = pass->arena;
  assigner_t assigner = {pass, function, provenance_of(arena, function), .in_l1 = {arena}};
  assigner.sites = sites_summary(arena, sites_in(arena, &assigner.provenance, function));
  assigner.has_barrier = ir_collect(arena, function, OP_TD_BARRIER).count > 0;
  assigner.writes = ir_collect(arena, function, OP_TILE_WRITE);
  VEC_FOR_EACH(transfer, ir_collect(arena, function, OP_TILE_TRANSFER))
    store_from_cube(&assigner, transfer);
  VEC_FOR_EACH(dot, ir_collect(arena, function, OP_TD_DOT)) {
    ir_set_flag(dot, ASCEND_CUBE);
    for (int side = 0; side < 2; ++side)
      mlirOperationSetOperand(dot, side, operand_on_cube(&assigner, ir_operand(dot, side), dot));
  }
  order_remove_dead(arena, function);
  return true;
}

const pass_info_t pass_ascend_assign_cores = {"td-ascend-assign-cores",
                                              "Give the cube the dots and the accesses it can do",
                                              .on_function = assign_cores};
