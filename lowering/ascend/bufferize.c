// td-ascend-bufferize: turns tensor ops into PTO-ISA instructions and scalar loops on buffers,
// inside a loop over this core's programs. Each result gets a new buffer and each carried value is
// copied, which keeps this simple; td-ascend-coalesce takes the waste out again.
//
// Needs:    td-ascend-split-rows.
// Promises: no tensors. The code still means what it would if each instruction finished before the
//           next began. What stands for a marked op has its mark, as have its buffers.
#include "lowering/ascend/bufferize.h"

#include "lowering/ascend/order.h"
#include "lowering/ascend/passes.h"
#include "lowering/ascend/slice.h"
#include "lowering/common/axes.h"
#include "lowering/common/effects.h"

// Integers that only scalar loops use, addresses above all, never need a buffer.
static map_t find_unstored(arena_t *arena, ir_ops_t ops) {
  map_t unstored = {arena};
  for (int i = ops.count - 1; i >= 0; --i) {
    MlirOperation op = ops.at[i];
    bool skips = (axes_is_elementwise(op) || axes_is_rearrangement(op)) &&
                 !ir_is_float(ir_type(ir_result(op, 0)));
    for (int result = 0; result < ir_result_count(op) && skips; ++result) {
      ir_ops_t users = ir_users(arena, ir_result(op, result));
      for (int j = 0; j < users.count; ++j) {
        MlirOperation user = users.at[j];
        skips &= map_get(&unstored, user.ptr) ||
                 (axes_is_elementwise(user) && !vector_unit_has(user)) ||
                 IR_IS_ANY(user, "td.gather", "td.scatter", "td.atomic", "td.assert");
      }
    }
    if (skips) map_set(&unstored, op.ptr, op.ptr);
  }
  return unstored;
}

static void lower_on_vector(bufferizer_t *z, MlirOperation op) {
  MlirValue result = ir_result_count(op) ? ir_result(op, 0) : IR_NO_VALUE;
  if (ir_is(op, "tile.read")) {
    bufferize_read(z, op);
  } else if (ir_is(op, "tile.write")) {
    bufferize_write(z, op);
  } else if (ir_is(op, "td.reduce")) {
    bufferize_reduce(z, op);
  } else if (ir_is(op, "td.item")) {
    mlirValueReplaceAllUsesOfWith(result, element_first(z, ir_operand(op, 0)));
  } else if (IR_IS_ANY(op, "td.scan", "td.histogram", "td.scatter", "td.atomic") ||
             (ir_is(op, "td.assert") && ir_is_tensor(ir_type(ir_operand(op, 0))))) {
    bufferize_by_element(z, op);
  } else if (IR_EXISTS(result) && ir_is_tensor(ir_type(result)) && !vector_makes_on_demand(op)) {
    ir_map(&z->buffers, result, vector_compute(z, op));
    for (int i = 1; i < ir_result_count(op); ++i)
      ir_map(&z->buffers, ir_result(op, i), element_compute_all(z, ir_result(op, i)));
  }
}

// What is made between these two runs for the strips of `mark`, unless an enclosing op already
// does. The handle is the first op to mark, if any.
static MlirOperation strips_begin(bufferizer_t *z, MlirAttribute mark) {
  if (IR_EXISTS(z->strips) || !IR_EXISTS(mark)) return IR_NO_OP;
  z->strips = mark;
  return ir_producer(ir_bool(z->b, false));
}

static void strips_end(bufferizer_t *z, MlirOperation first) {
  if (!IR_EXISTS(first)) return;
  for (MlirOperation op = first; !IR_SAME(op, z->b->before); op = mlirOperationGetNextInBlock(op))
    ir_set_attr(op, ASCEND_STRIPS, z->strips);
  z->strips = mlirAttributeGetNull();
}

// Control flow. Each tensor variable has a buffer of its own.

static MlirValue new_variable(bufferizer_t *z, MlirValue variable) {
  MlirValue buffer = pto_buffer_for(z, ir_type(variable));
  MlirAttribute mark = ascend_strips_of(z->arena, variable);
  if (!IR_EXISTS(z->strips) && IR_EXISTS(mark))
    ir_set_attr(ir_producer(buffer), ASCEND_STRIPS, mark);
  return buffer;
}

static void declare_variable(bufferizer_t *z, MlirValue variable) {
  if (!ir_is_tensor(ir_type(variable))) return;
  MlirValue twin = flow_variable(variable);
  ir_map(&z->buffers, variable,
         IR_SAME(twin, variable) ? new_variable(z, variable) : ir_mapped(&z->buffers, twin));
}

static void declare_variables(bufferizer_t *z, MlirOperation control) {
  for (int i = 0; i < ir_result_count(control); ++i) declare_variable(z, ir_result(control, i));
  for (int region = 0; flow_is_loop(control) && region < ir_region_count(control); ++region) {
    MlirBlock body = ir_body(control, region);
    for (int i = 0; i < ir_argument_count(body); ++i) declare_variable(z, ir_argument(body, i));
  }
}

typedef struct {
  MlirValue variable, to, from;
} move_t;

typedef VEC(move_t) moves_t;

static void copy_for(bufferizer_t *z, MlirValue variable, MlirValue to, MlirValue from) {
  MlirOperation first = strips_begin(z, ascend_strips_of(z->arena, variable));
  pto_copy(z->b, to, from);
  strips_end(z, first);
}

// The first move that overwrites nothing which another has yet to read; -1 if each does.
static int find_free_move(moves_t moves) {
  for (int i = 0; i < moves.count; ++i) {
    bool is_read = false;
    for (int j = 0; j < moves.count; ++j)
      is_read |= j != i && IR_SAME(moves.at[j].from, moves.at[i].to);
    if (!is_read) return i;
  }
  return -1;
}

// The assignments happen at once, and variables may be assigned to each other.
static void assign_variables(bufferizer_t *z, MlirOperation op) {
  moves_t moves = {0};
  for (int i = 0; i < ir_operand_count(op); ++i) {
    if (!ir_is_tensor(ir_type(ir_operand(op, i)))) continue;
    MlirValue variable = flow_destination(op, i);
    MlirOperation first = strips_begin(z, ascend_strips_of(z->arena, variable));
    VEC_PUSH(z->arena, &moves,
             (move_t){variable, ir_mapped(&z->buffers, variable),
                      vector_buffer_of(z, ir_operand(op, i))});
    strips_end(z, first);
  }
  while (moves.count) {
    int next = find_free_move(moves);
    if (next >= 0) {
      copy_for(z, moves.at[next].variable, moves.at[next].to, moves.at[next].from);
      moves.at[next] = moves.at[--moves.count];
      continue;
    }
    move_t *stuck = &moves.at[0];
    MlirValue spare = new_variable(z, stuck->variable);
    copy_for(z, stuck->variable, spare, stuck->from);
    stuck->from = spare;
  }
}

static void lower_op(bufferizer_t *z, MlirOperation op) {
  if (z->on_cube) {
    bufferize_on_cube(z, op);
  } else if (ir_name_starts(op, "scf.")) {
    if (flow_is_control(op)) declare_variables(z, op);
    assign_variables(z, op);
  } else if (!map_get(&z->unstored, op.ptr)) {
    lower_on_vector(z, op);
  }
}

static void lower_block(bufferizer_t *z, MlirBlock block) {
  if (!IR_EXISTS(block)) return;
  ir_ops_t ops = ir_block_ops(z->arena, block);
  for (int i = 0; i < ops.count; ++i) {
    MlirOperation op = ops.at[i];
    *z->b = ir_builder_before(z->arena, op);
    MlirOperation first = strips_begin(z, ir_attr(op, ASCEND_STRIPS));
    lower_op(z, op);
    for (int region = 0; flow_is_control(op) && region < ir_region_count(op); ++region)
      lower_block(z, ir_body(op, region));
    *z->b = ir_builder_before(z->arena, op);
    strips_end(z, first);
  }
}

// Programs.

static MlirOperation loop_over_programs(arena_t *arena, MlirOperation function) {
  ir_ops_t ops = ir_block_ops(arena, ir_body(function, 0));
  ir_builder_t b =
      ir_builder_at_start(arena, ir_body(function, 0), mlirOperationGetLocation(function));
  MlirValue grid[3];
  for (int axis = 0; axis < 3; ++axis)
    grid[axis] = ir_resize_signed(&b, ir_num_programs(&b, axis), 64);
  MlirValue count = ir_mul(&b, ir_mul(&b, grid[0], grid[1]), grid[2]);
  MlirValue first = ir_resize_signed(&b, ascend_place(&b, "worker"), 64);
  MlirValue step = ir_resize_signed(&b, ascend_place(&b, "workers"), 64);
  ir_loop_t loop = ir_for_begin(&b, first, count, step, IR_NONE);
  ir_set_flag(loop.op, ASCEND_PARALLEL);
  MlirValue ids[3];
  MlirValue rest = loop.index;
  for (int axis = 0; axis < 3; ++axis) {
    ids[axis] = ir_resize_signed(&b, ir_binary(&b, "arith.remsi", rest, grid[axis]), 32);
    rest = ir_binary(&b, "arith.divsi", rest, grid[axis]);
  }
  for (int i = 0; i < ops.count - 1; ++i) ir_insert(&b, ops.at[i]);
  ir_for_end(&b, loop, IR_NONE);
  ir_ops_t queries = ir_collect(arena, function, "td.program_id");
  for (int i = 0; i < queries.count; ++i)
    ir_replace_with(queries.at[i], ids[ir_int_attr(queries.at[i], "axis", 0)]);
  return loop.op;
}

static bool is_replaced(MlirOperation effect) {
  return effect_is_store(effect) ||
         (ir_is(effect, "td.assert") && ir_is_tensor(ir_type(ir_operand(effect, 0)))) ||
         IR_IS_ANY(ir_parent(effect), "td.reduce", "td.scan");
}

static void delete_tensors(arena_t *arena, MlirOperation function) {
  ir_ops_t effects = order_effects(arena, function);
  ir_ops_t kept = {0};
  for (int i = 0; i < effects.count; ++i)
    if (!is_replaced(effects.at[i])) VEC_PUSH(arena, &kept, effects.at[i]);
  slice_keep_only(arena, function, kept);
}

static bool bufferize(pass_t *pass, MlirOperation function) {
  arena_t *arena = pass->arena;
  MlirOperation programs = loop_over_programs(arena, function);
  ir_builder_t b = ir_builder_before(arena, programs);
  bufferizer_t z = {arena,
                    &b,
                    {arena},
                    {arena},
                    programs,
                    .on_cube = ascend_on_cube(function),
                    .unstored = find_unstored(arena, ir_collect(arena, function, NULL))};
  lower_block(&z, ir_body(programs, 0));
  delete_tensors(arena, function);
  // The scalar unit has no math functions. They come last, as scalar loops may have made more.
  ir_ops_t ops = ir_collect(arena, function, NULL);
  for (int i = 0; i < ops.count; ++i) {
    b = ir_builder_before(arena, ops.at[i]);
    bufferize_scalar_math(&z, ops.at[i]);
  }
  delete_tensors(arena, function);
  return true;
}

const pass_info_t pass_ascend_bufferize = {
    "td-ascend-bufferize", "Turn tensor ops into instructions on buffers", bufferize};
