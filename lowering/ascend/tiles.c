#include "lowering/ascend/bufferize.h"

int matrix_long_axis(MlirType tensor, int before) {
  int axis = before - 1;
  while (axis >= 0 && ir_size(tensor, axis) == 1) --axis;
  return axis < 0 ? -1 : axis;
}

matrix_t matrix_of(MlirType tensor) {
  MlirContext context = mlirTypeGetContext(tensor);
  MlirType element = ir_element(tensor);
  if (ir_is_ptr(element)) element = mlirIntegerTypeGet(context, 64);
  if (ir_bits(element) == 1) element = mlirF32TypeGet(context);
  int64_t columns = ir_size(tensor, matrix_long_axis(tensor, ir_rank(tensor)));
  int64_t pitch = round_up(columns, ASCEND_BLOCK_BYTES / min64(element_bytes(element), 2));
  return (matrix_t){element, ir_element_count(tensor) / columns, columns, pitch};
}

MlirValue pto_buffer(bufferizer_t *z, memory_t memory, int64_t bytes) {
  // A comparison reads whole repeats, also past the end of its operands.
  MlirType type = ascend_buffer_type(z->b, memory, round_up(bytes, ASCEND_REPEAT_BYTES));
  return IR_CREATE_VALUE(z->b, "tile.buffer", IR_NONE, IR_TYPES(type),
                         IR_ATTRS({ASCEND_STRIPS, z->strips}));
}

MlirValue pto_buffer_for(bufferizer_t *z, MlirType tensor) {
  return pto_buffer(z, MEMORY_UB, matrix_bytes(matrix_of(tensor)));
}

static MlirType tile_type(const ir_builder_t *b, const char *layout, MlirType element, int64_t rows,
                          int64_t columns) {
  return mlirMemRefTypeContiguousGet(element, 2, (int64_t[]){rows, columns},
                                     ir_text_attr(b, layout));
}

MlirValue view_part(ir_builder_t *b, tile_t tile, MlirValue rows, MlirValue columns) {
  MlirValue offset = IR_EXISTS(tile.offset) ? tile.offset : ir_i32(b, 0);
  return IR_CREATE_VALUE(
      b, "tile.view", IR_VALUES(tile.buffer, offset, rows, columns),
      IR_TYPES(tile_type(b, tile.layout, tile.element, tile.rows, tile.columns)));
}

static MlirValue view_static(ir_builder_t *b, tile_t tile, int64_t rows, int64_t columns) {
  MlirValue valid_rows = ir_i32(b, rows);
  return view_part(b, tile, valid_rows, ir_i32(b, columns));
}

MlirValue view_whole(ir_builder_t *b, tile_t tile) {
  return view_static(b, tile, tile.rows, tile.columns);
}

MlirValue view_matrix(ir_builder_t *b, MlirValue buffer, matrix_t matrix) {
  tile_t tile = {buffer, IR_NO_VALUE, "rows", matrix.element, matrix.rows, matrix.pitch};
  return view_static(b, tile, matrix.rows, matrix.columns);
}

MlirValue view_flat(ir_builder_t *b, MlirValue buffer, MlirType element) {
  int64_t count = ascend_buffer_bytes(buffer) / element_bytes(element);
  return view_whole(b, (tile_t){buffer, IR_NO_VALUE, "rows", element, 1, count});
}

MlirValue view_column(ir_builder_t *b, MlirValue buffer, MlirType element, int64_t rows) {
  int64_t capacity = round_up(rows, ASCEND_BLOCK_BYTES / element_bytes(element));
  return view_static(b, (tile_t){buffer, IR_NO_VALUE, "column", element, capacity, 1}, rows, 1);
}

MlirValue view_scratch(bufferizer_t *z, MlirType element, int64_t rows, int64_t columns) {
  MlirValue buffer = pto_buffer(z, MEMORY_UB, rows * columns * element_bytes(element));
  return view_whole(z->b, (tile_t){buffer, IR_NO_VALUE, "scratch", element, rows, columns});
}

MlirValue view_global(ir_builder_t *b, MlirValue origin, MlirValue rows, MlirValue columns,
                      MlirValue stride) {
  int64_t any = mlirShapedTypeGetDynamicSize();
  MlirType type = tile_type(b, "global", ir_pointee(ir_type(origin)), any, any);
  return IR_CREATE_VALUE(b, "tile.global",
                         IR_VALUES(origin, rows, columns, ir_resize_signed(b, stride, 32)),
                         IR_TYPES(type));
}

void pto_build(ir_builder_t *b, const char *name, const char *mode, ir_values_t arguments) {
  IR_CREATE(b, "tile.pto", arguments,
            .attrs = IR_ATTRS({"instruction", ir_text_attr(b, name)},
                              {"mode", mode ? ir_text_attr(b, mode) : mlirAttributeGetNull()}));
}

void pto_copy(ir_builder_t *b, MlirValue to, MlirValue from) {
  MlirValue source = view_flat(b, from, ir_f32_type(b));
  PTO(b, "TMOV", view_flat(b, to, ir_f32_type(b)), source);
}

bool branch_next(ir_builder_t *b, branch_t *branch) {
  int64_t truth = 0;
  int arm = branch->arms++;
  if (ir_match_int(branch->condition, &truth)) {
    branch->holds = truth != 0;
    return arm == 0;
  }
  branch->holds = arm == 0;
  if (arm == 0) branch->op = ir_if_begin(b, branch->condition);
  if (arm == 1) ir_else(b, &branch->op, IR_NONE);
  if (arm == 2) ir_if_end(b, branch->op, IR_NONE);
  return arm < 2;
}

ir_loop_t count_begin(ir_builder_t *b, MlirValue first, MlirValue end) {
  int64_t start = 0;
  if (ir_match_int(first, &start) && ir_equals_int(end, start + 1))
    return (ir_loop_t){.index = first};
  return ir_for_begin(b, first, end, ir_i32(b, 1), IR_NONE);
}

void count_end(ir_builder_t *b, ir_loop_t loop) {
  if (IR_EXISTS(loop.op)) ir_for_end(b, loop, IR_NONE);
}

static void move(ir_builder_t *b, MlirValue tile, MlirValue global, bool loads, const char *mode) {
  pto_build(b, loads ? "TLOAD" : "TSTORE", mode,
            IR_VALUES(loads ? tile : global, loads ? global : tile));
}

void move_whole(ir_builder_t *b, const window_t *window, MlirValue tile, int64_t rows,
                int64_t columns, bool loads, const char *mode) {
  MlirValue height = ir_i32(b, rows);
  move(b, tile, view_global(b, window->origin, height, ir_i32(b, columns), window->stride), loads,
       mode);
}

void move_real_part(ir_builder_t *b, const window_t *window, tile_t tile, int64_t row_bytes,
                    bool loads, const char *mode) {
  for (branch_t any = branch_on(window->has_any); branch_next(b, &any);) {
    if (!any.holds) continue;
    MlirValue all = ir_sub(b, window->rows.end, window->rows.first);
    MlirValue rows = ir_select(b, window->is_regular, all, ir_i32(b, 1));
    MlirValue stride = ir_select(b, window->is_regular, window->stride, ir_i64(b, tile.columns));
    ir_loop_t loop = {.index = window->rows.first};
    if (!ir_equals_int(window->is_regular, 1))
      loop = ir_for_begin(b, window->rows.first, window->rows.end, rows, IR_NONE);
    MlirValue skipped = ir_mul_int(b, loop.index, row_bytes);
    tile.offset = IR_EXISTS(tile.offset) ? ir_add(b, tile.offset, skipped) : skipped;
    MlirValue origin = access_advance(
        b, window->origin, ir_mul(b, ir_resize_signed(b, loop.index, 64), window->stride));
    MlirValue global = view_global(b, origin, rows, window->columns.end, stride);
    move(b, view_part(b, tile, rows, window->columns.end), global, loads, mode);
    count_end(b, loop);
  }
}
