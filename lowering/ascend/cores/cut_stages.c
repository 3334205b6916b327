// td-ascend-cut-stages: sorts the ops of each block into stages that alternate between the vector
// cores and the cube, so that each core waits as seldom as the dependences allow, and decides how
// far the early stages of a loop run ahead.
//
//   scf.for                                 scf.for {ascend.lookahead = 3}
//     %s = td.dot %q, %k                =>    %s = td.dot ...    {ascend.stage = 1}
//     %p = math.exp (tile.transfer %s)        %p = math.exp ...  {ascend.stage = 2}
//     td.dot (tile.transfer %p), %v           td.dot ...         {ascend.stage = 3}
//
// Needs:    td-ascend-order-memory, td-ascend-rematerialize.
// Promises: in a stretch of code that uses the cube, each op has a stage, and the stages do not
//           decrease. A transfer has the stage of its sender. A loop with a lookahead is one such
//           stretch, and no stage in it uses a carried value that a later stage makes.
#include <string.h>

#include "lowering/analysis/axes.h"
#include "lowering/analysis/loop.h"
#include "lowering/ascend/cores/stages.h"
#include "lowering/ascend/order.h"
#include "lowering/ascend/passes.h"

enum {
  DEFAULT_LOOKAHEAD = 3,
  MAX_TRANSFERS = 12,            // In one stretch: the rings must hold all those of a stage.
  MAX_DELAYED_BYTES = 64 * KIB,  // Of the values that wait for a later stage, on both vector cores.
};

static bool involves_cube(MlirOperation op) {
  return ascend_on_cube(op) || ir_is(op, OP_TILE_TRANSFER);
}

static bool involves_all_cores(MlirOperation op) {
  return involves_cube(op) || ir_is(op, OP_TD_BARRIER);
}

// A barrier, or control flow with a barrier or cube work inside. No op moves across one.
static bool is_fence(arena_t *arena, MlirOperation op) {
  return !involves_cube(op) && flow_contains(arena, op, involves_all_cores);
}

static bool handles_tensors(MlirOperation op) {
  return ir_region_count(op) > 0 || ir_is(op, OP_TILE_WRITE) ||
         (ir_result_count(op) && ir_is_tensor(ir_type(ir_result(op, 0)))) ||
         (ir_operand_count(op) && ir_is_tensor(ir_type(ir_operand(op, 0))));
}

// Scalar code runs on every core that needs it, so it fits any stage.
static bool suits_stage(MlirOperation op, int64_t stage) {
  bool on_cube = ascend_on_cube(op) ||
                 (ir_is(op, OP_TILE_TRANSFER) && strcmp(ir_string_attr(op, "to"), "vector") == 0);
  return !handles_tensors(op) || stage % 2 == on_cube;
}

// Consecutive ops that are sorted into stages together.
typedef struct {
  arena_t *arena;
  ir_ops_t ops;
  MlirOperation loop;  // Null unless `ops` are its whole body.
  map_t members;       // The same ops, as a set.
  int64_t first_stage;
} stretch_t;

static bool is_carried(const stretch_t *stretch, MlirValue value) {
  return mlirValueIsABlockArgument(value) && IR_SAME(flow_owner(value), stretch->loop) &&
         ir_position(value) > 0;
}

// The first stage that can use `value`.
static int64_t ready_in(const stretch_t *stretch, MlirValue value) {
  // A carried value comes from what the previous trip yielded, maybe by way of other such values.
  for (int hops = ir_result_count(stretch->loop); hops > 0 && is_carried(stretch, value); --hops)
    value = loop_next(stretch->loop, ir_position(value) - 1);
  MlirOperation producer = ir_producer(value);
  if (!IR_EXISTS(producer) || !map_get(&stretch->members, producer.ptr))
    return stretch->first_stage;
  return stage_of(producer) + ir_is(producer, OP_TILE_TRANSFER);
}

// Puts each op in the first stage that suits its core and has its inputs. Returns whether any
// moved.
static bool push_later(const stretch_t *stretch) {
  bool moved = false;
  VEC_FOR_EACH(op, stretch->ops) {
    int64_t stage = stretch->first_stage;
    VEC_FOR_EACH(input, flow_inputs(stretch->arena, op))
      stage = max64(stage, ready_in(stretch, input));
    stage += !suits_stage(op, stage);
    moved |= stage != stage_of(op);
    ir_set_int_attr(op, ASCEND_STAGE, stage);
  }
  return moved;
}

// Repeats push_later until it settles, since a carried value is used no earlier than the stage that
// makes it. It never settles if such a value goes through both kinds of core in each trip. Then
// trips cannot overlap, and the ops are scheduled as if there were no loop.
static void schedule_early(stretch_t *stretch) {
  for (int sweep = 0; sweep < ir_result_count(stretch->loop) + 2; ++sweep)
    if (!push_later(stretch)) return;
  stretch->loop = IR_NO_OP;
  push_later(stretch);
}

// The last stage that is early enough for all users, or -1 if one is outside the stretch.
static int64_t needed_by(const stretch_t *stretch, MlirOperation op) {
  int64_t stage = INT32_MAX;
  for (int i = 0; i < ir_result_count(op); ++i) {
    VEC_FOR_EACH(nested, ir_users(stretch->arena, ir_result(op, i))) {
      MlirOperation user = ir_ancestor_in(mlirOperationGetBlock(op), nested);
      if (!map_get(&stretch->members, user.ptr)) return -1;
      stage = min64(stage, stage_of(user));
    }
  }
  return stage == INT32_MAX ? -1 : stage - !suits_stage(op, stage);
}

// Delays some ops to the stage that uses them, so that their results need not be stored meanwhile:
// those that depend on no earlier stage, those that only feed the cube, and views such as
// broadcasts.
static void schedule_late(const stretch_t *stretch) {
  for (int i = stretch->ops.count - 1; i >= 0; --i) {
    MlirOperation op = stretch->ops.at[i];
    bool feeds_cube = ascend_on_cube(op) ? IR_IS_ANY(op, OP_TILE_READ, OP_CONSTANT)
                                         : ir_is(op, OP_TILE_TRANSFER) && suits_stage(op, 0);
    if (flow_contains(stretch->arena, op, order_has_effect)) continue;
    if (stage_of(op) == stretch->first_stage || feeds_cube || axes_is_view(op))
      ir_set_int_attr(op, ASCEND_STAGE, max64(stage_of(op), needed_by(stretch, op)));
  }
}

// The bytes that must be kept on chip for each trip of lookahead, because a later round uses them.
// INT32_MAX if the cube would have to keep any, which it cannot.
static int64_t delayed_bytes(const stretch_t *stretch) {
  int64_t bytes = 0;
  map_t counted = {stretch->arena};
  VEC_FOR_EACH(user, stretch->ops) {
    VEC_FOR_EACH(value, flow_inputs(stretch->arena, user)) {
      int64_t wait = stage_round(stage_of(user)) - stage_round(ready_in(stretch, value));
      if (!ir_is_tensor(ir_type(value)) || !ir_defined_inside(value, stretch->loop) || wait == 0 ||
          map_get(&counted, value.ptr))
        continue;
      if (ascend_on_cube(user)) return INT32_MAX;
      ir_map(&counted, value, value);
      bytes += wait * ir_element_count(ir_type(value)) * max64(ir_bits(ir_type(value)) / 8, 4);
    }
  }
  return bytes;
}

// Takes the longest lookahead that the rings and UB allow, unless the user has set one.
static void choose_lookahead(pass_t *pass, const stretch_t *stretch) {
  int64_t sent[2] = {0, 0};  // By the vector cores, and by the cube.
  VEC_FOR_EACH(op, stretch->ops) sent[stage_of(op) % 2] += ir_is(op, OP_TILE_TRANSFER);
  int64_t bytes = delayed_bytes(stretch);
  if (!sent[0] || !sent[1] || bytes == INT32_MAX) return;
  int64_t slots = ring_depth_limit(pass->settings) - release_period(pass->settings) + 1;
  int64_t lookahead =
      min64(DEFAULT_LOOKAHEAD, (slots / ceil_div(sent[0], ASCEND_RINGS_EACH_WAY)) - 1);
  lookahead = pass->settings->optimise ? min64(lookahead, MAX_DELAYED_BYTES / max64(bytes, 1)) : 0;
  lookahead = pass_int_option(pass->settings, "lookahead", lookahead);
  if (lookahead <= 0) return;
  ir_set_int_attr(stretch->loop, ASCEND_LOOKAHEAD, lookahead);
  pass_remark(pass, stretch->loop, "the early stages run %d trips ahead", (int)lookahead);
}

// Returns the first even stage after those of `ops`.
static int64_t schedule(pass_t *pass, ir_ops_t ops, int64_t first_stage) {
  stretch_t stretch = {pass->arena, ops, .members = {pass->arena}, .first_stage = first_stage};
  VEC_FOR_EACH(op, ops) map_set(&stretch.members, op.ptr, op.ptr);
  MlirOperation parent = ir_parent(ops.at[0]);
  if (ir_is(parent, OP_SCF_FOR) &&
      ir_block_ops(pass->arena, ir_body(parent, 0)).count == ops.count + 1)
    stretch.loop = parent;
  schedule_early(&stretch);
  schedule_late(&stretch);
  order_sort(ops, stage_of);
  if (IR_EXISTS(stretch.loop)) choose_lookahead(pass, &stretch);
  int64_t last = first_stage;
  VEC_FOR_EACH(op, ops) last = max64(last, stage_of(op) + ir_is(op, OP_TILE_TRANSFER));
  return round_up(last + 1, 2);
}

// Whether a stretch may end after `op`: no dot is then between its operands and its product.
static bool ends_dot(MlirOperation op) {
  if (ir_is(op, OP_TD_DOT)) return ir_has_attr(op, ASCEND_RESIDENT);
  return IR_IS_ANY(op, OP_TILE_TRANSFER, OP_TILE_WRITE) && suits_stage(op, 1);
}

// Schedules `ops` in stretches of about MAX_TRANSFERS transfers.
static void schedule_segment(pass_t *pass, ir_ops_t ops) {
  bool uses_cube = false;
  VEC_FOR_EACH(op, ops) uses_cube |= involves_cube(op);
  int64_t stage = 0;
  for (int first = 0, end = 0; uses_cube && first < ops.count; first = end) {
    for (int transfers = 0;
         end < ops.count && (transfers < MAX_TRANSFERS || !ends_dot(ops.at[end - 1]));)
      transfers += ir_is(ops.at[end++], OP_TILE_TRANSFER);
    stage = schedule(pass, (ir_ops_t){ops.at + first, end - first}, stage);
  }
}

static bool cut_stages(pass_t *pass, MlirOperation function) {
  VEC_FOR_EACH(ops, order_segments(pass->arena, function, is_fence)) schedule_segment(pass, ops);
  return true;
}

const pass_info_t pass_ascend_cut_stages = {"td-ascend-cut-stages",
                                            "Sort ops into alternating vector and cube stages",
                                            .on_function = cut_stages};
