// td-ascend-build-rings: the cube and the vector cores share nothing but global memory, so each
// transfer becomes a write and a read of a slot in a ring there.
//
//   %y = tile.transfer %x to "vector"      %to = tile.reserve ring 0    // The cube's stage.
//                                          tile.write %to, %x
//                                      =>  tile.send ring 0
//                                          %from = tile.receive ring 0  // The next stage.
//                                          %y = tile.read %from
//                                          tile.free ring 0
//
// Needs:    td-ascend-cut-stages.
// Promises: each stage first waits for all its slots, and hands them on at its end. The function
//           is still a valid sequential program, also once skewed, in which no wait has to wait:
//           therefore the cores cannot deadlock when they run side by side.
#include "lowering/ascend/cores/stages.h"
#include "lowering/ascend/order.h"
#include "lowering/ascend/passes.h"
#include "lowering/ascend/window.h"

enum { DEFAULT_DEPTH = 4, SLOT_ALIGNMENT = 512 };

typedef struct {
  pass_t *pass;
  int64_t slot_bytes[ASCEND_RINGS];
  int64_t period;
  int64_t depth_limit, depth_needed;
} rings_t;

static access_t slot_access(ir_builder_t *b, MlirValue slot, MlirType type) {
  access_t access = access_unbounded(b, type);
  access.origin = slot;
  int64_t stride = 1;
  for (int axis = access.rank - 1; axis >= 0; --axis) {
    access.strides[axis] = ir_i64(b, stride);
    stride *= access.shape[axis];
  }
  return access;
}

// Builds the sender's or the receiver's side of `transfer`, and returns its write or read.
static MlirOperation build_side(arena_t *arena, MlirOperation transfer, int ring, bool sends) {
  ir_builder_t b = ir_builder_before(arena, transfer);
  MlirType type = ir_type(ir_result(transfer, 0));
  ir_attrs_t attrs = IR_ATTRS({"ring", ir_i64_attr(&b, ring)});
  MlirOperation wait = IR_CREATE(&b, sends ? OP_TILE_RESERVE : OP_TILE_RECEIVE, IR_NONE,
                                 IR_TYPES(ir_ptr_type(ir_element(type))), attrs);
  access_t access = slot_access(&b, ir_result(wait, 0), type);
  if (sends) {
    access.value = ir_operand(transfer, 0);
  } else {
    access.padding = ir_zero(&b, access.element);
  }
  MlirOperation move = access_build(&b, &access);
  IR_CREATE(&b, sends ? OP_TILE_SEND : OP_TILE_FREE, .attrs = attrs);

  int64_t stage = stage_of(transfer) + !sends;
  for (MlirOperation op = wait; !IR_SAME(op, transfer); op = mlirOperationGetNextInBlock(op)) {
    ir_set_int_attr(op, ASCEND_STAGE, stage);
    if (stage % 2 == 1 && !ir_is(op, OP_CONSTANT)) ir_set_flag(op, ASCEND_CUBE);
  }
  return move;
}

// Whether `user` runs while the slot of `read` is still held.
static bool shares_stage(MlirOperation read, MlirOperation user) {
  MlirOperation op = read;
  while (IR_EXISTS(op) && !IR_SAME(op, user) && ir_has_attr(op, ASCEND_STAGE))
    op = mlirOperationGetNextInBlock(op);
  return IR_SAME(op, user) && stage_of(user) == stage_of(read);
}

// Reads `slice` straight from the slot, so that the whole tensor need not fit on chip. If that
// leaves `read` unused, td-ascend-separate-cores deletes it.
static void read_slice_alone(arena_t *arena, MlirOperation read, MlirOperation slice) {
  MlirOperation place = shares_stage(read, slice) ? slice : read;
  ir_builder_t b = ir_builder_after(arena, place);
  access_t part = access_of(read);
  for (int axis = 0; axis < part.rank; ++axis)
    window_cut(&b, &part, axis, ir_i32(&b, ir_array_at(ir_attr(slice, "offsets"), axis)),
               ir_size(ir_type(ir_result(slice, 0)), axis));
  mlirValueReplaceAllUsesOfWith(ir_result(slice, 0), ir_result(access_build(&b, &part), 0));
  for (MlirOperation op = place; !IR_SAME(op, b.before); op = mlirOperationGetNextInBlock(op))
    ir_set_int_attr(op, ASCEND_STAGE, stage_of(read));
}

static void replace_transfer(rings_t *rings, MlirOperation transfer, int ring) {
  MlirType type = ir_type(ir_result(transfer, 0));
  int64_t bytes = round_up(ir_bytes(type), SLOT_ALIGNMENT);
  rings->slot_bytes[ring] = max64(rings->slot_bytes[ring], bytes);
  build_side(rings->pass->arena, transfer, ring, true);
  MlirOperation read = build_side(rings->pass->arena, transfer, ring, false);
  if (ir_has_attr(transfer, ASCEND_RESIDENT)) ir_set_flag(read, ASCEND_RESIDENT);
  ir_replace_with(transfer, ir_result(read, 0));
  VEC_FOR_EACH(user, ir_users(rings->pass->arena, ir_result(read, 0)))
    if (ir_is(user, OP_TD_SLICE)) read_slice_alone(rings->pass->arena, read, user);
}

// The receiver frees slots in groups of `period`, so up to period - 1 that it has finished with are
// not yet free. The ring needs those on top of the slots in flight.
static bool require_depth(rings_t *rings, MlirOperation op, int64_t in_flight, int64_t lookahead) {
  int64_t needed = in_flight + rings->period - 1;
  rings->depth_needed = max64(rings->depth_needed, needed);
  if (needed <= rings->depth_limit) return true;
  return pass_error(rings->pass, op,
                    "with lookahead %d and release-period %d this value needs a ring of %d slots, "
                    "but ring-depth is limited to %d",
                    (int)lookahead, (int)rings->period, (int)needed, (int)rings->depth_limit);
}

// Transfers may share a ring, since they are received in the order in which they are sent.
static bool replace_transfers(rings_t *rings, ir_ops_t stretch) {
  int64_t lookahead = ir_int_attr(ir_parent(stretch.at[0]), ASCEND_LOOKAHEAD, 0);
  int sent[2] = {0, 0};
  int64_t in_flight[ASCEND_RINGS] = {0};
  int64_t last_stage[ASCEND_RINGS] = {0};
  VEC_FOR_EACH(op, stretch) {
    if (!ir_is(op, OP_TILE_TRANSFER)) continue;
    int to_cube = stage_of(op) % 2 == 0;
    int ring = (to_cube * ASCEND_RINGS_EACH_WAY) + (sent[to_cube]++ % ASCEND_RINGS_EACH_WAY);
    int64_t lag = to_cube ? lookahead : 0;
    if (lag == 0 && last_stage[ring] != stage_of(op)) in_flight[ring] = 0;
    last_stage[ring] = stage_of(op);
    in_flight[ring] += 1 + lag;
    if (!require_depth(rings, op, in_flight[ring], lookahead)) return false;
    replace_transfer(rings, op, ring);
  }
  return true;
}

static bool has_no_stage(arena_t *arena, MlirOperation op) {
  (void)arena;
  return !ir_has_attr(op, ASCEND_STAGE);
}

// Sorts by stage. Within one, the waits (the ring ops with a result) come first and the signals
// last.
static int64_t stage_order(MlirOperation op) {
  int64_t phase = ascend_is_ring_op(op) ? 2 - (2 * ir_result_count(op)) : 1;
  return (3 * stage_of(op)) + phase;
}

static bool build_rings(pass_t *pass, MlirOperation function) {
  arena_t *arena = pass->arena;
  if (!flow_contains(arena, function, ascend_on_cube)) return true;
  rings_t rings = {pass, .period = release_period(pass->settings),
                   .depth_limit = ring_depth_limit(pass->settings)};
  VEC_FOR_EACH(stretch, order_segments(arena, function, has_no_stage))
    if (!replace_transfers(&rings, stretch)) return false;
  // The stretches are found again, now with the new ops.
  VEC_FOR_EACH(stretch, order_segments(arena, function, has_no_stage))
    order_sort(stretch, stage_order);
  ir_builder_t b = ir_builder_before(arena, function);
  int64_t depth = max64(DEFAULT_DEPTH, rings.depth_needed);
  ir_set_int_attr(function, ASCEND_RING_DEPTH,
                  pass_int_option(pass->settings, "ring-depth", depth));
  ir_set_int_attr(function, ASCEND_RELEASE_PERIOD, rings.period);
  ir_set_attr(function, ASCEND_RING_BYTES, ir_i64_array_attr(&b, ASCEND_RINGS, rings.slot_bytes));
  return true;
}

const pass_info_t pass_ascend_build_rings = {
    "td-ascend-build-rings", "Pass values between cores through rings in global memory",
    .on_function = build_rings};
