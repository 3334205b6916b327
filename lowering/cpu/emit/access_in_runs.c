// Gathers, scatters and atomics whose pointers come with a tile.runs.
#include "lowering/analysis/effects.h"
#include "lowering/cpu/emit/emitter.h"

static void fill_masked(emitter_t *e, const run_t *run, const point_t *point, MlirValue address) {
  (void)address;
  buffer_store(e, run->buffer, point, emit_splat(e, run->value, point->lanes));
}

// The run of `a` from `point` on, whose first element is at `address`. It has no end yet.
static run_t run_at(emitter_t *e, const pointer_access_t *a, const point_t *point,
                    MlirValue address, MlirValue stride) {
  ir_builder_t *b = e->b;
  run_t run = {.stride = stride, .element = a->element, .move = run_move_out, .value = a->value};
  run.from = point->at[point->lane_axis].dynamic;
  MlirValue skipped = ir_mul(b, run.from, ir_mul_int(b, stride, ir_element_bytes(a->element)));
  run.origin = llvm_pointer_from(b, ir_sub(b, address, skipped));
  if (ir_is(a->op, OP_TD_ATOMIC)) run.combine = effect_atomic_kind(a->op);
  if (!IR_EXISTS(a->value)) {
    run.buffer = buffer_for(e, ir_result(a->op, 0));
    run.move = run_move_in;
  }
  return run;
}

// Does the run that starts at `point`, and returns where it ends.
static MlirValue access_run(emitter_t *e, const pointer_access_t *a, const chunks_t *chunks,
                            point_t point, MlirValue end) {
  ir_builder_t *b = e->b;
  MlirOperation runs = ir_producer(a->pointers);
  point_t first = point;
  first.lanes = 1;
  bool is_masked = IR_EXISTS(a->mask);
  ir_values_t tiles = IR_VALUES(a->pointers, ir_operand(runs, RUNS_STEPS),
                                ir_operand(runs, RUNS_LENGTHS), is_masked ? a->mask : a->pointers);
  const MlirValue *x = emit_values(e, tiles, &first).at;
  MlirValue is_real = is_masked ? x[tiles.count - 1] : ir_bool(b, true);
  run_t run = run_at(e, a, &point, x[RUNS_POINTERS], x[RUNS_STEPS]);
  if (chunks->table && !chunks->repeats) {  // The next chunk may be in the table.
    MlirValue room =
        ir_sub(b, ir_i64(b, chunks->size), ir_binary_int(b, OP_REMUI, run.from, chunks->size));
    MlirValue chunk_end = ir_binary(b, OP_MINSI, end, ir_add(b, run.from, room));
    end = ir_select(b, ir_and(b, is_real, ir_cmpi_int(b, IR_EQ, run.stride, 1)), chunk_end, end);
  }
  run.to =
      ir_add(b, run.from, ir_clamp(b, x[RUNS_LENGTHS], ir_i64(b, 1), ir_sub(b, end, run.from)));
  MlirValue next = chunks->repeats ? chunks_link_repeats(e, chunks, &run, point) : run.to;

  MlirOperation branch = ir_if_begin(b, is_real);
  emit_run(e, &run, point);
  if (is_masked && run.buffer) {
    ir_else(b, &branch, IR_NONE);
    run.value = IR_EXISTS(a->fill) ? emit_value(e, a->fill, &first)
                                   : ir_zero(b, register_type(e, a->element, 1));
    run.stride = ir_i64(b, 0);
    run.move = fill_masked;
    emit_run(e, &run, point);
  }
  ir_if_end(b, branch, IR_NONE);
  return next;
}

static void move_chunk(emitter_t *e, const pointer_access_t *a, const chunks_t *chunks,
                       point_t point, MlirValue address) {
  run_t run = run_at(e, a, &point, address, ir_i64(e->b, 1));
  nest_t nest = {.point = point};
  nest.point.lanes = cpu_lanes_for(&e->machine, chunks->size);
  nest_open(e, &nest, point.lane_axis, (span_t){{run.from}, chunks->size}, nest.point.lanes);
  MlirValue index = index_value(e, nest.point.at[point.lane_axis]);
  run.move(e, &run, &nest.point,
           llvm_advance(e->b, run.origin, ir_mul_int(e->b, index, ir_element_bytes(a->element))));
  nest_close(e, &nest);
}

// Does the chunk that starts at `point` if the table has it, or else a run. Returns their end.
static MlirValue access_chunk_or_run(emitter_t *e, const pointer_access_t *a,
                                     const chunks_t *chunks, point_t point, MlirValue end) {
  ir_builder_t *b = e->b;
  MlirValue from = point.at[point.lane_axis].dynamic;
  MlirValue entry = chunks_entry(e, chunks->table, ir_type(a->pointers), point.lane_axis, &point);
  MlirValue is_start = ir_cmpi_int(b, IR_EQ, ir_binary_int(b, OP_REMUI, from, chunks->size), 0);
  MlirOperation branch = ir_if_begin(b, ir_and(b, is_start, ir_cmpi_int(b, IR_NE, entry, 0)));
  if (!chunks->linked) move_chunk(e, a, chunks, point, entry);
  ir_else(b, &branch, IR_VALUES(ir_add_int(b, from, chunks->size)));
  return ir_if_end(b, branch, IR_VALUES(access_run(e, a, chunks, point, end))).at[0];
}

void emit_access_in_runs(emitter_t *e, const pointer_access_t *a) {
  MlirType type = ir_type(a->pointers);
  int axis = pointer_access_run_axis(a->op);
  chunks_t chunks = chunks_of(e, a);
  if (chunks.table) chunks_fill_table(e, &chunks, a);
  if (!IR_EXISTS(a->value)) e->filling = buffer_for(e, ir_result(a->op, 0));
  // A run may start anywhere, so its vectors need not divide the axis.
  int lanes = e->machine.lanes;
  while (lanes > ir_size(type, axis)) lanes /= 2;
  MlirValue end = span_end(e, span_of(e, type, axis));
  nest_t nest = nest_with(axis, lanes);
  nest_open_tile(e, &nest, type, 1U << axis);
  stepping_t stepping = stepping_begin(e, ir_i64(e->b, 0), end);
  nest.point.at[axis] = (index_t){stepping.index};
  bool uses_table = chunks.table && !chunks.repeats;
  stepping_end(e, &stepping,
               (uses_table ? access_chunk_or_run : access_run)(e, a, &chunks, nest.point, end));
  nest_close(e, &nest);
}
