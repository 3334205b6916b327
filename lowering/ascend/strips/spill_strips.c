// Keeps in the workspace what must outlive a loop over strips but does not fit UB. Each loop that
// uses such a buffer gets one of its own for a single strip, which it loads and stores.
#include "lowering/analysis/flow.h"
#include "lowering/ascend/bufferize/bufferize.h"
#include "lowering/ascend/strips/strips.h"

// What one loop does with the buffer.
typedef struct {
  MlirOperation first;       // The first op of its body that uses it.
  MlirOperation last_write;  // Null if it only reads.
  bool needs_contents;
} usage_t;

static usage_t usage_in(arena_t *arena, MlirOperation loop, MlirValue buffer) {
  usage_t usage = {0};
  bool is_touched = false;
  VEC_FOR_EACH(op, ir_collect(arena, loop, OP_ANY)) {
    MlirOperation top = ir_ancestor_in(ir_body(loop, 0), op);
    if (!IR_EXISTS(usage.first) && ir_is(op, OP_TILE_VIEW) && IR_SAME(ir_operand(op, 0), buffer))
      usage.first = top;
    bool is_first = !is_touched;
    VEC_FOR_EACH(touch, ascend_touches(arena, op)) {
      if (!IR_SAME(touch.buffer, buffer)) continue;
      is_touched = true;
      usage.needs_contents |= is_first && !(touch.overwrites && IR_SAME(top, op));
      if (touch.writes) usage.last_write = top;
    }
  }
  usage.needs_contents &= !ir_defined_inside(buffer, loop);
  return usage;
}

// Whether `loop` is in a loop of the kernel that `buffer` outlives. The loops over strips before it
// then also come after it.
static bool is_repeated(MlirOperation loop, MlirValue buffer) {
  for (MlirOperation op = loop; !ir_defined_inside(buffer, op); op = ir_parent(op))
    if (flow_is_loop(op) && !IR_SAME(op, loop)) return true;
  return false;
}

// td-ascend-synchronize does not look into the workspace, so the pipes are ordered here.
static void move(ir_builder_t *b, MlirOperation loop, transfer_t transfer, MlirValue local,
                 int64_t start) {
  ir_builder_t outside = ir_builder_before(b->arena, loop);
  if (transfer == TRANSFER_LOAD) {
    pto_order(&outside, PIPE_MTE3, PIPE_MTE2);
  } else {
    pto_order(&outside, PIPE_MTE2, PIPE_MTE3);
    pto_order(&outside, PIPE_MTE3, PIPE_MTE3);
  }
  MlirType word = ir_int_type(b, 32);
  int64_t words = ascend_buffer_bytes(local) / ir_element_bytes(word);
  MlirValue area = IR_CREATE_VALUE(b, OP_TILE_RESERVE, IR_NONE, IR_TYPES(ir_ptr_type(word)),
                                   IR_ATTRS({"ring", ir_i64_attr(b, ASCEND_SPILL_AREA)}));
  MlirValue offset = ir_mul_int(b, ir_argument(ir_body(loop, 0), 0), words);
  MlirValue origin = access_advance(b, area, ir_add_int(b, offset, start / ir_element_bytes(word)));
  tile_t tile = {local, IR_NO_VALUE, LAYOUT_ROWS, word, 1, words};
  move_whole(b, &(window_t){origin, ir_i64(b, words)}, tile, words, transfer);
}

void ascend_spill(arena_t *arena, MlirOperation function, MlirValue buffer, ir_ops_t loops,
                  int64_t strips) {
  int64_t start = ir_int_attr(function, ASCEND_SPILL_BYTES, 0);
  ir_set_int_attr(function, ASCEND_SPILL_BYTES, start + (strips * ascend_buffer_bytes(buffer)));
  bool is_read_later = false;
  for (int i = loops.count - 1; i >= 0; --i) {
    MlirOperation loop = loops.at[i];
    usage_t usage = usage_in(arena, loop, buffer);
    if (!IR_EXISTS(usage.first)) continue;
    ir_builder_t b = ir_builder_before(arena, usage.first);
    b.location = mlirOperationGetLocation(ir_producer(buffer));
    MlirValue local = IR_CREATE_VALUE(&b, OP_TILE_BUFFER, IR_NONE, IR_TYPES(ir_type(buffer)));
    VEC_FOR_EACH(view, ir_users(arena, buffer))
      if (ir_is_inside(view, loop)) mlirOperationSetOperand(view, 0, local);
    if (usage.needs_contents) move(&b, loop, TRANSFER_LOAD, local, start);
    bool may_be_read = is_read_later || is_repeated(loop, buffer);
    if (IR_EXISTS(usage.last_write) && may_be_read) {
      b = ir_builder_after(arena, usage.last_write);
      move(&b, loop, TRANSFER_STORE, local, start);
    }
    is_read_later |= usage.needs_contents;
  }
}
