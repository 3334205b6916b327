// td.scan. Vectors run either beside the scanned axis, so that each lane has a scan of its own, or
// along it.
#include "lowering/cpu/emit/emitter.h"

// Lane i of the result is lane `first + i * step` of `vector`, or the nearest one that exists.
static ir_values_t pick_lanes(emitter_t *e, ir_values_t vectors, int first, int step) {
  int lanes = (int)ir_element_count(ir_type(vectors.at[0]));
  int32_t picks[MAX_LANES];
  for (int lane = 0; lane < lanes; ++lane)
    picks[lane] = (int32_t)min64(max64(first + (lane * step), 0), lanes - 1);
  ir_values_t picked = {0};
  for (int i = 0; i < vectors.count; ++i)
    VEC_PUSH(e->b->arena, &picked, llvm_shuffle(e->b, vectors.at[i], vectors.at[i], lanes, picks));
  return picked;
}

// Puts `earlier` in front of `values`, where `applies`.
static void prepend(emitter_t *e, MlirOperation op, ir_values_t earlier, ir_values_t values,
                    MlirValue applies) {
  fold_combine(e, op, earlier.at, values.at);
  for (int i = 0; i < values.count; ++i)
    values.at[i] = ir_select(e->b, applies, earlier.at[i], values.at[i]);
}

// Each round doubles the number of lanes that a lane has taken in.
static void scan_lanes(emitter_t *e, MlirOperation op, ir_values_t vectors, int lanes) {
  for (int distance = 1; distance < lanes; distance *= 2)
    prepend(e, op, pick_lanes(e, vectors, -distance, 1), vectors,
            ir_cmpi_int(e->b, IR_SGE, emit_lane_numbers(e, 32, lanes, 1), distance));
}

static void scan_along_lanes(emitter_t *e, MlirOperation op, point_t point, int64_t size) {
  ir_builder_t *b = e->b;
  int lanes = point.lanes;
  bool is_reversed = ir_has_attr(op, "reverse");
  nest_t nest = {.point = point};
  for (int i = 0; i < ir_operand_count(op); ++i)
    VEC_PUSH(b->arena, &nest.carried,
             ir_zero(b, register_type(e, ir_type(ir_operand(op, i)), lanes)));
  nest_open_between(e, &nest, point.lane_axis, ir_i64(b, 0), ir_i64(b, size), lanes);
  MlirValue *position = &nest.point.at[point.lane_axis].dynamic;
  MlirValue has_earlier = ir_cmpi_int(b, IR_NE, *position, 0);
  if (is_reversed) *position = ir_sub(b, ir_i64(b, size - lanes), *position);

  ir_values_t values = fold_sources(e, op, &nest.point);
  if (is_reversed) values = pick_lanes(e, values, lanes - 1, -1);
  scan_lanes(e, op, values, lanes);
  // Taking the total before the earlier vectors join in keeps the loop's chain one step long.
  ir_values_t total = pick_lanes(e, values, lanes - 1, 0);
  prepend(e, op, pick_lanes(e, nest.carried, 0, 1), values, has_earlier);
  prepend(e, op, pick_lanes(e, nest.carried, 0, 1), total, has_earlier);
  nest.carried = total;
  keep_results(e, op, &nest.point, is_reversed ? pick_lanes(e, values, lanes - 1, -1) : values);
  nest_close(e, &nest);
}

static void scan_beside_lanes(emitter_t *e, MlirOperation op, point_t point, int64_t size) {
  int axis = (int)ir_int_attr(op, "axis", 0);
  bool is_reversed = ir_has_attr(op, "reverse");
  nest_t nest = {.point = point_moved(point, axis, is_reversed ? size - 1 : 0)};
  nest.carried = fold_sources(e, op, &nest.point);
  keep_results(e, op, &nest.point, nest.carried);
  nest_open_between(e, &nest, axis, ir_i64(e->b, 1), ir_i64(e->b, size), 1);
  MlirValue *position = &nest.point.at[axis].dynamic;
  if (is_reversed) *position = ir_sub(e->b, ir_i64(e->b, size - 1), *position);
  fold_combine(e, op, nest.carried.at, fold_sources(e, op, &nest.point).at);
  keep_results(e, op, &nest.point, nest.carried);
  nest_close(e, &nest);
}

void emit_scan(emitter_t *e, MlirOperation op) {
  MlirType type = ir_type(ir_result(op, 0));
  int axis = (int)ir_int_attr(op, "axis", 0);
  int lane_axis = (int)ir_int_attr(op, CPU_VECTOR_AXIS, NO_AXIS);
  nest_t nest = nest_with(lane_axis, cpu_lanes_for(&e->machine, ir_size(type, lane_axis)));
  nest_open_tile(e, &nest, type, 1U << axis);
  bool is_along = lane_axis == axis && nest.point.lanes > 1;
  (is_along ? scan_along_lanes : scan_beside_lanes)(e, op, nest.point, ir_size(type, axis));
  nest_close(e, &nest);
}
