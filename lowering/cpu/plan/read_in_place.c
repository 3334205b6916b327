// td-cpu-read-in-place: uses a block where it lies in global memory, and not through a copy.
//
//   %x = cpu.buffer ...                     %x = cpu.buffer ...
//   %read = tile.read ...             =>    %read = tile.read ...
//   cpu.copy %read into %x                  cpu.copy %read into %x unless %fits
//   ... %x ...                              %view = cpu.view %read if %fits else %x
//
// %fits says that rows are contiguous, that no lower bound cuts them, and that no write during the
// block's live range overlaps it. Where that is known, and the block needs no padding, the buffer
// and the copy go altogether.
//
// Needs:    td-cpu-plan-dots.
// Promises: the same results.
#include "lowering/analysis/access.h"
#include "lowering/analysis/remarks.h"
#include "lowering/cpu/passes.h"
#include "lowering/cpu/plan/in_place.h"
#include "lowering/cpu/storage.h"

enum { FEWEST_BYTES_TO_TEST = 256, SHORTEST_ROW_FOR_SEGMENTS = 256 };

static const char *obstacle_of(const write_log_t *log, MlirOperation read, loaded_t *tile) {
  access_t a = access_of(read);
  int64_t stride = 1;
  if (ir_match_int(a.strides[storage_lane_axis(tile->buffer)], &stride) && stride != 1)
    return "it is not contiguous";
  if (!IR_SAME(a.element, ir_element(ir_type(tile->buffer)))) return "it is widened on the way";
  for (int i = 0; i < ir_operand_count(read); ++i)
    if (!ir_dominates(ir_operand(read, i), tile->start)) return "it outlives its branch";
  return in_place_obstacle(log, tile);
}

// A transpose loads many rows at once, and choosing a place for each costs more than it does to
// copy the few blocks with padding.
static bool must_be_whole(MlirValue buffer) {
  IR_FOR_EACH_USE(use, buffer) {
    if (ir_is(mlirOpOperandGetOwner(use), OP_CPU_COPY) && !storage_is_write(use)) return true;
  }
  return false;
}

// Builds the test for reading in place. Null if there can be none.
static MlirValue test_of(const write_log_t *log, MlirOperation read, const loaded_t *tile) {
  ir_builder_t b = ir_builder_before(log->arena, tile->start);
  ir_values_t written = {0};
  if (!in_place_written(log, &b, tile, &written)) return IR_NO_VALUE;
  access_t a = access_of(read);
  MlirValue fits = a.enabled;
  if (!IR_SAME(tile->start, read)) fits = ir_and(&b, fits, ir_operand(tile->start, 0));
  MlirValue stride = a.strides[storage_lane_axis(tile->buffer)];
  if (!ir_equals_int(stride, 1)) fits = ir_and(&b, fits, ir_cmpi_int(&b, IR_EQ, stride, 1));
  for (int axis = 0; axis < a.rank; ++axis) {
    if (access_checks_lower(&a, axis))
      fits = ir_and(&b, fits, ir_cmpi_int(&b, IR_SLE, a.lower[axis], 0));
    if (access_checks_upper(&a, axis) && must_be_whole(tile->buffer))
      fits = ir_and(&b, fits, ir_cmpi_int(&b, IR_SGE, a.upper[axis], a.shape[axis]));
  }
  if (written.count == 0) return fits;
  bytes_t own = in_place_bytes_of(&(lookahead_t){&b, tile->start, .values = {b.arena}}, read);
  return ir_and(&b, fits, storage_is_spared(&b, own.low, own.high, written));
}

static void ask_for_segments(arena_t *arena, MlirOperation read, MlirValue buffer) {
  access_t a = access_of(read);
  int axis = storage_lane_axis(buffer);
  if (a.shape[axis] < SHORTEST_ROW_FOR_SEGMENTS || !access_checks_upper(&a, axis)) return;
  VEC_FOR_EACH(statement, storage_statements_using(arena, buffer)) {
    if (IR_IS_ANY(statement, OP_CPU_STORE, OP_TD_REDUCE, OP_TILE_WRITE))
      ir_set_flag(statement, CPU_SEGMENTS);
  }
}

static void make_view(arena_t *arena, MlirOperation read, const loaded_t *tile, MlirValue fits) {
  MlirValue block = ir_result(read, 0);
  ir_builder_t b = ir_builder_after(arena, tile->filler);
  if (!IR_SAME(tile->start, read)) {
    mlirOperationMoveBefore(read, tile->start);
    b = ir_builder_after(arena, tile->start);
  }
  MlirValue view = IR_CREATE_VALUE(
      &b, OP_CPU_VIEW, IR_EXISTS(fits) ? IR_VALUES(block, fits, tile->buffer) : IR_VALUES(block),
      IR_TYPES(ir_type(block)),
      IR_ATTRS({"lane_axis", ir_i32_attr(&b, storage_lane_axis(tile->buffer))},
               {"whole", ir_flag_attr(&b, must_be_whole(tile->buffer))}));
  in_place_redirect(arena, tile, view);
  if (IR_EXISTS(fits)) {
    mlirOperationSetOperands(tile->filler, 3, IR_VALUES(block, tile->buffer, fits).at);
    return;
  }
  mlirOperationDestroy(tile->filler);
  mlirOperationDestroy(ir_producer(tile->buffer));
}

// Returns what became of the block, for --explain.
static const char *plan_block(const write_log_t *log, MlirOperation read) {
  MlirOperation copy = ir_only_user(ir_result(read, 0));
  loaded_t tile = {ir_operand(copy, STORE_BUFFER), copy, read};
  if (access_is_guard(ir_parent(read)) && !access_is_in_fallback(read) &&
      !ir_defined_inside(tile.buffer, ir_parent(read)))
    tile.start = ir_parent(read);
  const char *obstacle = obstacle_of(log, read, &tile);
  if (obstacle) return arena_format(log->arena, "copied to scratch, because %s", obstacle);

  MlirValue fits = test_of(log, read, &tile);
  if (!IR_EXISTS(fits)) return "copied to scratch, because it may be overwritten while in use";
  access_t a = access_of(read);
  if (ir_equals_int(fits, 1) && access_is_in_bounds(&a) && IR_SAME(tile.start, read)) {
    make_view(log->arena, read, &tile, IR_NO_VALUE);
    return "read in place";
  }
  if (ir_bytes(ir_type(tile.buffer)) < FEWEST_BYTES_TO_TEST)
    return "copied to scratch, because it is small";
  ask_for_segments(log->arena, read, tile.buffer);
  make_view(log->arena, read, &tile, fits);
  return "read in place if a test at run time allows, with its edge in scratch";
}

static bool read_in_place(pass_t *pass, MlirOperation function) {
  write_log_t log = write_log_of(pass->arena, function);
  VEC_FOR_EACH(read, ir_collect(pass->arena, function, OP_TILE_READ)) {
    const char *outcome = plan_block(&log, read);
    pass_remark(pass, read, "block %s: %s", remark_block(pass->arena, ir_type(ir_result(read, 0))),
                outcome);
  }
  return true;
}

const pass_info_t pass_cpu_read_in_place = {
    "td-cpu-read-in-place", "Use blocks without copying them", .on_function = read_in_place};
