// td-cpu-bufferize: takes the kernel from its schedule to the storage level. Each stored tile gets
// a buffer, and fused tiles become expressions. A loop updates its tiles in place where it can.
//
//   %sum = scf.for ... iter_args(%s = %zero) {       %s = cpu.buffer ...
//     %x = tile.read ...                             cpu.store %zero into %s
//     %next = arith.addf %s, %x                =>    scf.for ... {
//     scf.yield %next                                  %read = tile.read ...
//   }                                                  %x = cpu.buffer ...
//                                                      cpu.copy %read into %x
//                                                      %next = arith.addf %s, %x
//                                                      cpu.store %next into %s
//                                                    }
//
// Needs:    td-cpu-pack-factors. The rest of the schedule is optional.
// Promises: the storage level, but for dots, which are still statements with an outcome. No mark of
//           the schedule is left.
#include "lowering/analysis/access.h"
#include "lowering/analysis/flow.h"
#include "lowering/analysis/loop.h"
#include "lowering/analysis/remarks.h"
#include "lowering/cpu/machine.h"
#include "lowering/cpu/passes.h"
#include "lowering/cpu/plan/placement.h"
#include "lowering/cpu/plan/schedule.h"

// The old ops are left as they are until the end, because placement looks at their uses.
typedef struct {
  pass_t *pass;
  ir_builder_t *b;
  map_t values;        // From each old value to the new one; for a stored tile, its place.
  map_t destinations;  // From an old tile to the buffer in which its receiver wants it.
} bufferizer_t;

static bool is_tile(MlirValue value) { return ir_is_tensor(ir_type(value)); }

static MlirAttribute axis_attr(const ir_builder_t *b, int axis) {
  return axis == NO_AXIS ? mlirAttributeGetNull() : ir_i32_attr(b, axis);
}

// Buffers

// Sets `strides` and returns the size. Rows that lie a multiple of 256 bytes apart would share a
// few cache sets and evict each other, so they are spaced out by one more line.
static int64_t lay_out(MlirValue tile, int64_t *strides) {
  enum { CONFLICTING_STRIDE = 256 };
  MlirType type = ir_type(tile);
  int lane_axis = cpu_lane_axis(tile);
  int packed_axis = cpu_packed_axis(tile);
  strides[lane_axis] = packed_axis == NO_AXIS ? ir_element_bytes(type) : PACKED_BYTES;
  int64_t bytes = strides[lane_axis] * storage_extent(ir_producer(tile), type, lane_axis);
  for (int axis = ir_rank(type) - 1; axis >= 0; --axis) {
    int64_t count = storage_extent(ir_producer(tile), type, axis);
    if (axis == lane_axis || count == 1) continue;
    if (bytes % CONFLICTING_STRIDE == 0) bytes += CPU_CACHE_LINE;
    strides[axis] = axis == packed_axis ? bytes / (PACKED_BYTES / ir_element_bytes(type)) : bytes;
    bytes = strides[axis] * count;
  }
  return bytes;
}

static MlirValue new_buffer(ir_builder_t *b, MlirValue tile) {
  int64_t strides[IR_MAX_RANK] = {0};
  int64_t bytes = lay_out(tile, strides);
  int panel_axis = (int)ir_int_attr(ir_producer(tile), CPU_PANEL_AXIS, NO_AXIS);
  return IR_CREATE_VALUE(
      b, OP_CPU_BUFFER, IR_NONE, IR_TYPES(ir_type(tile)),
      IR_ATTRS({"bytes", ir_i64_attr(b, bytes)},
               {"strides", ir_i64_array_attr(b, ir_rank(ir_type(tile)), strides)},
               {"lane_axis", axis_attr(b, cpu_lane_axis(tile))},
               {"packed_axis", axis_attr(b, cpu_packed_axis(tile))},
               {"panel_axis", axis_attr(b, panel_axis)}));
}

static bool suits(MlirValue buffer, MlirValue tile) {
  return ir_is(ir_producer(buffer), OP_CPU_BUFFER) &&
         storage_lane_axis(buffer) == cpu_lane_axis(tile) &&
         storage_packed_axis(buffer) == cpu_packed_axis(tile);
}

static bool has_destination(const bufferizer_t *z, MlirValue tile) {
  return map_get(&z->destinations, tile.ptr);
}

// The destination of `tile` if that has the right layout, or else a new buffer.
static MlirValue give_buffer(bufferizer_t *z, MlirValue tile) {
  MlirValue buffer = ir_mapped(&z->destinations, tile);
  if (!suits(buffer, tile)) buffer = new_buffer(z->b, tile);
  ir_map(&z->values, tile, buffer);
  return buffer;
}

// Fills `buffer` with `source`, a new tile, on behalf of the old op `cause`.
static void fill(bufferizer_t *z, MlirOperation cause, MlirValue source, MlirValue buffer) {
  if (IR_SAME(source, buffer)) return;
  int packed_axis = storage_packed_axis(buffer);
  bool is_copy = ir_is(ir_producer(source), OP_TILE_READ) ||
                 (storage_is_place(source) && storage_packed_axis(source) == NO_AXIS &&
                  packed_axis == storage_lane_axis(source)) ||
                 (storage_is_place(source) && packed_axis == NO_AXIS);
  MlirOperation op =
      IR_CREATE(z->b, is_copy ? OP_CPU_COPY : OP_CPU_STORE, IR_VALUES(source, buffer),
                .attrs = IR_ATTRS({CPU_PANEL_AXIS, ir_attr(cause, CPU_PANEL_AXIS)}));
  if (!storage_is_place(source)) return;
  const char *verb = storage_lane_axis(source) == storage_lane_axis(buffer) ? "copy" : "transpose";
  pass_remark(z->pass, op, "%s of %s %s", is_copy ? verb : "packing",
              remark_block(z->b->arena, ir_type(buffer)),
              ir_is(cause, OP_TILE_COPY) ? "for its users" : "into the tile of a loop or branch");
}

// Control flow

// Puts the tile operands of a control op or a terminator in their receivers' buffers, and returns
// the other operands.
static ir_values_t hand_on(bufferizer_t *z, MlirOperation op) {
  ir_values_t operands = ir_mapped_operands(&z->values, op);
  for (int i = 0; i < operands.count; ++i) {
    if (!is_tile(operands.at[i]) || !placement_needs_temporary(op, i)) continue;
    MlirValue temporary = new_buffer(z->b, cpu_receiver(op, i));
    fill(z, op, operands.at[i], temporary);
    operands.at[i] = temporary;
  }
  ir_values_t scalars = {0};
  for (int i = 0; i < operands.count; ++i) {
    if (is_tile(operands.at[i]))
      fill(z, op, operands.at[i], ir_mapped(&z->values, cpu_receiver(op, i)));
    else
      VEC_PUSH(z->b->arena, &scalars, operands.at[i]);
  }
  return scalars;
}

static ir_values_t scalars_among(arena_t *arena, ir_values_t values) {
  ir_values_t scalars = {0};
  for (int i = 0; i < values.count; ++i)
    if (!is_tile(values.at[i])) VEC_PUSH(arena, &scalars, values.at[i]);
  return scalars;
}

// A loop's argument shares the buffer of the result that it becomes.
static void give_control_buffers(bufferizer_t *z, MlirOperation op) {
  for (int i = 0; i < ir_result_count(op); ++i) {
    MlirValue result = ir_result(op, i);
    if (!is_tile(result)) continue;
    if (ir_is(op, OP_SCF_FOR) && !has_destination(z, result) && placement_can_keep_initial(op, i))
      ir_map(&z->destinations, result, ir_mapped(&z->values, loop_initial(op, i)));
    give_buffer(z, result);
  }
  for (int region = 0; region < ir_region_count(op); ++region) {
    for (int i = 0; i < ir_argument_count(ir_body(op, region)); ++i) {
      MlirValue argument = ir_argument(ir_body(op, region), i);
      if (!is_tile(argument)) continue;
      MlirValue variable = flow_variable(argument);
      ir_map(&z->values, argument,
             IR_SAME(variable, argument) ? new_buffer(z->b, argument)
                                         : ir_mapped(&z->values, variable));
    }
  }
}

static void rebuild_block(bufferizer_t *z, MlirBlock block);

static void rebuild_control(bufferizer_t *z, MlirOperation op) {
  ir_builder_t *b = z->b;
  give_control_buffers(z, op);
  ir_values_t results = scalars_among(b->arena, ir_results(b->arena, op));
  ir_values_t operands = hand_on(z, op);
  MlirOperation rebuilt = IR_CREATE(b, ir_kind(op), operands, ir_types_of(b->arena, results),
                                    ir_attrs_of(b->arena, op), ir_region_count(op));
  ir_remove_attr(rebuilt, CPU_LANES);
  ir_map_all(&z->values, results, ir_results(b->arena, rebuilt));

  ir_builder_t after = *b;
  for (int region = 0; region < ir_region_count(op) && IR_EXISTS(ir_body(op, region)); ++region) {
    ir_values_t arguments = scalars_among(b->arena, ir_arguments(b->arena, ir_body(op, region)));
    MlirBlock block = ir_add_block(b, rebuilt, region, ir_types_of(b->arena, arguments));
    ir_map_all(&z->values, arguments, ir_arguments(b->arena, block));
    *b = ir_builder_at_end(b->arena, block, after.location);
    rebuild_block(z, ir_body(op, region));
  }
  *b = after;
}

// Other ops

// An access that is only the fallback for offsets that wrap around hardly ever runs, so its code
// should just be short.
static bool is_worth_vectors(const bufferizer_t *z, MlirOperation access) {
  if (ir_has_attr(access, ACCESS_GUARDED) && !ir_has_attr(access, ACCESS_AT_EDGES)) return false;
  return z->pass->settings->optimise;
}

static int vector_axis(const bufferizer_t *z, MlirOperation op) {
  if (pointer_access_run_axis(op) != NO_AXIS) return pointer_access_run_axis(op);
  if (IR_IS_ANY(op, OP_TD_GATHER, OP_TD_SCATTER))
    return is_worth_vectors(z, op) ? axes_innermost(ir_type(ir_operand(op, 0))) : NO_AXIS;
  if (is_access(op)) return cpu_access_lane_axis(op);
  if (ir_is(op, OP_TILE_MASKED_DOT)) return cpu_operand_lane_axis(op, DOT_MASK);
  return IR_IS_ANY(op, OP_TD_REDUCE, OP_TD_SCAN) ? cpu_operand_lane_axis(op, 0) : NO_AXIS;
}

static MlirOperation clone_without_schedule(bufferizer_t *z, MlirOperation op) {
  static const char *const marks[] = {CPU_FUSED, CPU_LANES, CPU_ACROSS, CPU_PACKED};
  MlirOperation copy = ir_clone(z->b, op, &z->values);
  if (ir_has_attr(op, CPU_STREAMS)) return copy;  // td-cpu-plan-dots reads its marks.
  for (int i = 0; i < COUNT_OF(marks); ++i) ir_remove_attr(copy, marks[i]);
  if (storage_is_expression(copy)) ir_remove_attr(copy, CPU_PANEL_AXIS);
  if (vector_axis(z, op) != NO_AXIS) ir_set_int_attr(copy, CPU_VECTOR_AXIS, vector_axis(z, op));
  return copy;
}

// A block that is only read to be widened and stored is widened on its way in. It is not if it is
// to be packed, which takes several rows at once.
static MlirValue tile_to_fill(const bufferizer_t *z, MlirValue tile) {
  MlirOperation user = ir_only_user(tile);
  if (!ir_is(ir_producer(tile), OP_TILE_READ) || !ir_is(user, OP_EXTF)) return tile;
  MlirValue wide = ir_result(user, 0);
  bool can_widen = cpu_is_stored(wide) && cpu_lane_axis(wide) == cpu_lane_axis(tile) &&
                   IR_SAME(ir_defining_block(wide), ir_defining_block(tile)) &&
                   cpu_packed_axis(wide) == NO_AXIS && !has_destination(z, wide);
  return can_widen ? wide : tile;
}

static void rebuild_plain(bufferizer_t *z, MlirOperation op) {
  ir_values_t buffers = ir_results(z->b->arena, op);
  for (int i = 0; i < buffers.count; ++i) {
    MlirValue tile = buffers.at[i];
    bool may_be_dead = ir_has(op, TRAIT_ELEMENTWISE) ||
                       (ir_is(op, OP_TD_ATOMIC) && pointer_access_run_axis(op) != NO_AXIS);
    bool is_dead = may_be_dead && ir_use_count(tile) == 0;
    bool needs_buffer = cpu_is_stored(tile) && !is_dead && !ir_is(op, OP_CONSTANT);
    buffers.at[i] = needs_buffer ? give_buffer(z, tile_to_fill(z, tile)) : IR_NO_VALUE;
  }
  MlirOperation copy = clone_without_schedule(z, op);
  for (int i = 0; i < buffers.count; ++i) {
    if (!IR_EXISTS(buffers.at[i])) continue;
    fill(z, op, ir_result(copy, i), buffers.at[i]);
    ir_map(&z->values, ir_result(op, i), buffers.at[i]);
  }
}

static void rebuild_op(bufferizer_t *z, MlirOperation op) {
  MlirValue result = ir_result(op, 0);
  if (IR_EXISTS(result) && map_get(&z->values, result.ptr)) return;  // Widened on its way in.
  if (flow_is_control(op) || ir_is(op, OP_TILE_PANELS))
    rebuild_control(z, op);
  else if (ir_is(op, OP_TILE_COPY))
    fill(z, op, ir_mapped(&z->values, ir_operand(op, 0)), give_buffer(z, result));
  else
    rebuild_plain(z, op);
}

static void rebuild_block(bufferizer_t *z, MlirBlock block) {
  MlirOperation terminator = mlirBlockGetTerminator(block);
  for (int i = 0; i < ir_operand_count(terminator); ++i)
    if (placement_can_yield_in_place(z->b->arena, terminator, i))
      ir_map(&z->destinations, ir_operand(terminator, i),
             ir_mapped(&z->values, cpu_receiver(terminator, i)));

  IR_FOR_EACH_OP(op, block) {
    z->b->location = mlirOperationGetLocation(op);
    if (!IR_SAME(op, terminator)) rebuild_op(z, op);
  }
  ir_values_t scalars = hand_on(z, terminator);
  IR_CREATE(z->b, ir_kind(terminator), scalars);
}

static bool bufferize(pass_t *pass, MlirOperation kernel) {
  arena_t *arena = pass->arena;
  ir_builder_t b = ir_builder_before(arena, kernel);
  bufferizer_t z = {pass, &b, {arena}, {arena}};
  MlirOperation rebuilt =
      IR_CREATE(&b, OP_FUNC_FUNC, .attrs = ir_attrs_of(arena, kernel), .regions = 1);
  ir_values_t parameters = ir_arguments(arena, ir_body(kernel, 0));
  b = ir_builder_at_end(arena, ir_add_block(&b, rebuilt, 0, ir_types_of(arena, parameters)),
                        b.location);
  ir_map_all(&z.values, parameters, ir_arguments(arena, b.block));
  rebuild_block(&z, ir_body(kernel, 0));
  mlirOperationDestroy(kernel);
  return true;
}

const pass_info_t pass_cpu_bufferize = {"td-cpu-bufferize", "Give each stored tile a buffer",
                                        .on_function = bufferize};
