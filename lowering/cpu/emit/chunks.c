// cpu.in_chunks and cpu.linked: the table that says where each chunk of an access in runs lies.
#include "lowering/cpu/emit/emitter.h"

chunks_t chunks_of(const emitter_t *e, const pointer_access_t *a) {
  MlirOperation runs = ir_producer(a->pointers);
  MlirOperation op = ir_producer_if(ir_operand(runs, RUNS_POINTERS), OP_CPU_IN_CHUNKS);
  if (!IR_EXISTS(op)) return (chunks_t){0};
  const buffer_t *table = buffer_of(e, ir_operand(op, CHUNKS_TABLE));
  return (chunks_t){op, table,
                    ir_element_count(ir_type(a->pointers)) / ir_element_count(table->type),
                    ir_has_attr(op, "linked") ? buffer_for(e, ir_result(a->op, 0)) : NULL,
                    ir_equals_int(ir_operand(runs, RUNS_STEPS), 0)};
}

static point_t entry_of(emitter_t *e, const buffer_t *table, MlirType type, int axis,
                        const point_t *point) {
  ir_builder_t *b = e->b;
  MlirValue entry = ir_i64(b, 0);
  for (int i = 0; i < ir_rank(type); ++i)
    if (i != axis)
      entry = ir_add(b, ir_mul_int(b, entry, ir_size(type, i)), index_value(e, point->at[i]));
  int64_t chunk = ir_element_count(type) / ir_element_count(table->type);
  if (chunk < ir_size(type, axis))
    entry = ir_add(b, ir_mul_int(b, entry, ir_size(type, axis) / chunk),
                   ir_binary_int(b, OP_DIVUI, index_value(e, point->at[axis]), chunk));
  return (point_t){{{entry}}, .lanes = 1};
}

MlirValue chunks_entry(emitter_t *e, const buffer_t *table, MlirType type, int axis,
                       const point_t *point) {
  point_t entry = entry_of(e, table, type, axis, point);
  return buffer_load(e, table, &entry);
}

void emit_linked(emitter_t *e, MlirOperation op) {
  buffer_t *linked = MAP_RECORD(&e->buffers, ir_result(op, 0).ptr, buffer_t);
  *linked = *buffer_of(e, ir_operand(op, LINKED_BUFFER));
  linked->links = buffer_of(e, ir_operand(op, LINKED_TABLE));
}

// The entries of the chunks that start at the lanes of `point`.
static MlirValue entries_at(emitter_t *e, const chunks_t *chunks, const pointer_access_t *a,
                            const point_t *point) {
  ir_builder_t *b = e->b;
  MlirOperation runs = ir_producer(a->pointers);
  ir_values_t tiles =
      IR_VALUES(a->pointers, ir_operand(runs, RUNS_STEPS), ir_operand(runs, RUNS_LENGTHS), a->mask);
  tiles.count -= !IR_EXISTS(a->mask);
  const MlirValue *x = emit_values(e, tiles, point).at;
  MlirValue address = x[RUNS_POINTERS];
  MlirValue is_covered = ir_and(b, ir_cmpi_int(b, IR_EQ, x[RUNS_STEPS], 1),
                                ir_cmpi_int(b, IR_SGE, x[RUNS_LENGTHS], chunks->size));
  if (IR_EXISTS(a->mask)) is_covered = ir_and(b, is_covered, x[tiles.count - 1]);
  MlirValue none = ir_zero(b, ir_type(address));
  if (!chunks->linked) return ir_select(b, is_covered, address, none);

  ir_values_t written = {0};
  for (int i = CHUNKS_WRITTEN; i < ir_operand_count(chunks->op); ++i)
    VEC_PUSH(b->arena, &written, emit_value(e, ir_operand(chunks->op, i), point));
  MlirValue end = ir_add_int(b, address, chunks->size * ir_element_bytes(a->element));
  is_covered = ir_and(b, is_covered, storage_is_spared(b, address, end, written));
  int64_t pitch = chunks->linked->strides[point->lane_axis].constant * (point->lane_gap + 1);
  MlirValue own = llvm_address_of(b, buffer_address(e, chunks->linked, point));
  own = ir_add(b, emit_splat(e, own, point->lanes), emit_lane_numbers(e, 64, point->lanes, pitch));
  return ir_select(b, is_covered, ir_sub(b, address, own), none);
}

void chunks_fill_table(emitter_t *e, const chunks_t *chunks, const pointer_access_t *a) {
  if (chunks->repeats) {
    emit_fill(e, chunks->table, ir_i64(e->b, 0));
    return;
  }
  // Vectors run along the table: over the chunks of a row, or else over the innermost other axis.
  MlirType type = ir_type(a->pointers);
  int axis = pointer_access_run_axis(a->op);
  int along = axis;
  for (int i = 0; i < ir_rank(type) && chunks->size == ir_size(type, axis); ++i)
    if (i != axis && ir_size(type, i) > 1) along = i;
  int64_t gap = along == axis ? chunks->size - 1 : 0;
  nest_t nest = nest_with(along, cpu_lanes_for(&e->machine, ir_size(type, along) / (gap + 1)));
  nest.point.lane_gap = gap;
  nest_open_tile(e, &nest, type, (1U << axis) | (1U << along));
  nest_open(e, &nest, along, span_of(e, type, along), nest.point.lanes * (gap + 1));
  point_t entry = entry_of(e, chunks->table, type, axis, &nest.point);
  entry.lanes = nest.point.lanes;
  buffer_store(e, chunks->table, &entry, entries_at(e, chunks, a, &nest.point));
  nest_close(e, &nest);
}

static MlirValue rounded_down(ir_builder_t *b, MlirValue index, int64_t multiple) {
  return ir_sub(b, index, ir_binary_int(b, OP_REMUI, index, multiple));
}

MlirValue chunks_link_repeats(emitter_t *e, const chunks_t *chunks, run_t *run, point_t point) {
  ir_builder_t *b = e->b;
  MlirValue first = rounded_down(b, ir_add_int(b, run->from, chunks->size - 1), chunks->size);
  MlirValue second = ir_add_int(b, first, chunks->size);
  MlirValue end = rounded_down(b, run->to, chunks->size);
  MlirValue has_more = ir_cmpi(b, IR_SLT, second, end);
  MlirValue next = ir_select(b, has_more, end, run->to);
  run->to = ir_select(b, has_more, second, run->to);

  nest_t nest = {.point = point};
  nest_open_between(e, &nest, point.lane_axis, second, end, chunks->size);
  MlirValue back = ir_sub(b, first, nest.point.at[point.lane_axis].dynamic);
  point_t entry = entry_of(e, chunks->table, run->buffer->type, point.lane_axis, &nest.point);
  buffer_store(e, chunks->table, &entry, ir_mul_int(b, back, ir_element_bytes(run->element)));
  nest_close(e, &nest);
  return next;
}
