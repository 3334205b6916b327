// td-cpu-cut-chunks: cuts the rows of an access in runs into equal chunks, and gives it a table of
// where they lie. Finding one run takes about a hundred scalar instructions; the same number of
// vector instructions fills sixteen entries. Only the chunks that no run covers go run by run.
//
// Where it is safe, a gather then copies nothing else, and its users follow the table:
//
//   %runs = tile.runs %p ...             %table = cpu.buffer ...
//   %loaded = td.gather %runs      =>    %cut = cpu.in_chunks %p by %table linked written [...]
//   cpu.store %loaded into %x            %runs = tile.runs %cut ...
//   ... %x ...                           ...
//                                        %linked = cpu.linked %x by %table lanes 0
//
// Needs:    td-cpu-plan-dots.
// Promises: the same results. A chunk that is overwritten while the tile is in use is copied.
#include "lowering/analysis/access.h"
#include "lowering/analysis/remarks.h"
#include "lowering/cpu/machine.h"
#include "lowering/cpu/passes.h"
#include "lowering/cpu/plan/in_place.h"
#include "lowering/cpu/storage.h"

enum { LONGEST_CHUNK = 256, USUAL_CHUNK = 32, FEWEST_CHUNKS = 4 };

// 0 if chunks would not pay.
static int64_t chunk_size(const cpu_machine_t *machine, MlirOperation runs) {
  MlirType type = ir_type(ir_result(runs, 0));
  int64_t size = ir_size(type, (int)ir_int_attr(runs, "axis", 0));
  int64_t period = ir_int_attr(runs, "period", USUAL_CHUNK);
  int64_t chunk = period >= size && size <= LONGEST_CHUNK
                      ? size
                      : min64(min64(period, LONGEST_CHUNK), largest_power_of_two_in(size));
  bool pays = chunk >= machine->lanes && ir_element_count(type) >= FEWEST_CHUNKS * chunk;
  return pays ? chunk : 0;
}

// Whether each vector that `statement` loads lies within one chunk. A write can be told to keep to
// that, and gathers and asserts load single elements or aligned vectors.
static bool stays_within(const cpu_machine_t *machine, MlirOperation statement, int64_t chunk) {
  if (IR_IS_ANY(statement, OP_CPU_DOT, OP_CPU_COPY)) return chunk >= cpu_widest_load(machine);
  if (IR_IS_ANY(statement, OP_TD_GATHER, OP_TD_ASSERT)) return true;
  if (!ir_is(statement, OP_TILE_WRITE))
    return pointer_access_run_axis(statement) == NO_AXIS && !ir_is(statement, OP_TD_SLICE);
  access_t a = access_of(statement);
  for (int axis = 0; axis < a.rank; ++axis)
    if (access_checks_lower(&a, axis)) return false;
  return !IR_EXISTS(a.combine);
}

static bool users_can_follow(arena_t *arena, const cpu_machine_t *machine, MlirValue buffer,
                             int64_t chunk) {
  if (chunk == ir_size(ir_type(buffer), storage_lane_axis(buffer))) return true;
  VEC_FOR_EACH(statement, storage_statements_using(arena, buffer)) {
    if (!stays_within(machine, statement, chunk)) return false;
  }
  return true;
}

static void link_users(arena_t *arena, const loaded_t *tile, MlirValue table, int64_t chunk) {
  MlirType type = ir_type(tile->buffer);
  int axis = storage_lane_axis(tile->buffer);
  VEC_FOR_EACH(statement, storage_statements_using(arena, tile->buffer)) {
    if (chunk < ir_size(type, axis) && ir_is(statement, OP_TILE_WRITE))
      ir_set_flag(statement, CPU_ALIGNED);
  }
  ir_builder_t b = ir_builder_after(arena, tile->filler);
  in_place_redirect(
      arena, tile,
      IR_CREATE_VALUE(&b, OP_CPU_LINKED, IR_VALUES(tile->buffer, table), IR_TYPES(type),
                      IR_ATTRS({"lane_axis", ir_i32_attr(&b, axis)})));
}

static MlirValue new_table(ir_builder_t *b, int64_t entries) {
  const int64_t stride = sizeof(int64_t);
  MlirType type = ir_tensor_type((ir_shape_t){1, {entries}}, ir_int_type(b, 64));
  return IR_CREATE_VALUE(
      b, OP_CPU_BUFFER, IR_NONE, IR_TYPES(type),
      IR_ATTRS({"bytes", ir_i64_attr(b, entries * stride)},
               {"strides", ir_i64_array_attr(b, 1, &stride)}, {"lane_axis", ir_i32_attr(b, 0)}));
}

static void cut_access(pass_t *pass, const cpu_machine_t *machine, const write_log_t *log,
                       MlirOperation access) {
  MlirOperation runs = ir_producer(ir_operand(access, 0));
  MlirType type = ir_type(ir_result(runs, 0));
  int64_t chunk = chunk_size(machine, runs);
  if (!chunk) return;
  ir_builder_t b = ir_builder_before(pass->arena, access);
  ir_values_t operands = IR_VALUES(ir_operand(runs, RUNS_POINTERS), IR_NO_VALUE);
  // A repeated element is read at once, so it does not matter what is written later.
  bool repeats = ir_equals_int(ir_operand(runs, RUNS_STEPS), 0);
  MlirOperation store = ir_is(access, OP_TD_GATHER) ? ir_only_user(ir_result(access, 0)) : IR_NO_OP;
  loaded_t tile = {ir_operand(store, STORE_BUFFER), store, access};
  bool is_linked = IR_EXISTS(store) && !in_place_obstacle(log, &tile) &&
                   users_can_follow(b.arena, machine, tile.buffer, chunk) &&
                   (repeats || in_place_written(log, &b, &tile, &operands));
  if (repeats && !is_linked) return;

  if (!is_linked) operands.count = CHUNKS_WRITTEN;
  operands.at[CHUNKS_TABLE] = new_table(&b, ir_element_count(type) / chunk);
  MlirValue cut = IR_CREATE_VALUE(&b, OP_CPU_IN_CHUNKS, operands, IR_TYPES(type),
                                  IR_ATTRS({"linked", ir_flag_attr(&b, is_linked)}));
  runs = ir_clone(&b, runs, &(map_t){b.arena});  // Another access may share the original.
  mlirOperationSetOperand(runs, RUNS_POINTERS, cut);
  mlirOperationSetOperand(access, 0, ir_result(runs, 0));
  if (is_linked) link_users(b.arena, &tile, operands.at[CHUNKS_TABLE], chunk);
  pass_remark(pass, access, "runs of %s: in chunks of %d%s",
              remark_block(b.arena, ir_with_element(type, pointer_access_of(access).element)),
              (int)chunk, is_linked ? ", read in place" : "");
}

static bool cut_chunks(pass_t *pass, MlirOperation function) {
  cpu_machine_t machine;
  if (!cpu_machine_of(pass, function, &machine)) return false;
  write_log_t log = write_log_of(pass->arena, function);
  bool has_dots = ir_collect(pass->arena, function, OP_CPU_DOT).count > 0;
  VEC_FOR_EACH(op, ir_collect(pass->arena, function, OP_ANY)) {
    if (pointer_access_run_axis(op) == NO_AXIS || !IR_IS_ANY(op, OP_TD_GATHER, OP_TD_SCATTER))
      continue;
    bool is_rare = access_is_in_fallback(op) && (has_dots || !pointer_access_rows_are_cut(op));
    if (!is_rare) cut_access(pass, &machine, &log, op);
  }
  return true;
}

const pass_info_t pass_cpu_cut_chunks = {"td-cpu-cut-chunks", "Find many runs at a time",
                                         .on_function = cut_chunks};
