// Buffers, views and instructions.
#include "lowering/ascend/bufferize/bufferize.h"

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
  int64_t pitch = round_up(columns, ASCEND_BLOCK_BYTES / min64(ir_element_bytes(element), 2));
  return (matrix_t){element, ir_element_count(tensor) / columns, columns, pitch};
}

tile_t tile_moved(ir_builder_t *b, tile_t tile, MlirValue count, int64_t bytes) {
  MlirValue distance = ir_mul_int(b, count, bytes);
  tile.offset = IR_EXISTS(tile.offset) ? ir_add(b, tile.offset, distance) : distance;
  return tile;
}

MlirValue pto_buffer(bufferizer_t *z, memory_t memory, int64_t bytes) {
  // A comparison reads whole repeats, also past the end of its operands.
  MlirType type = ascend_buffer_type(z->b, memory, round_up(bytes, ASCEND_REPEAT_BYTES));
  return IR_CREATE_VALUE(z->b, OP_TILE_BUFFER, IR_NONE, IR_TYPES(type),
                         IR_ATTRS({ASCEND_STRIPS, z->strips}));
}

MlirValue pto_buffer_for(bufferizer_t *z, MlirType tensor) {
  return pto_buffer(z, MEMORY_UB, matrix_bytes(matrix_of(tensor)));
}

static MlirType tile_type(const ir_builder_t *b, layout_t layout, MlirType element, int64_t rows,
                          int64_t columns) {
  return mlirMemRefTypeContiguousGet(element, 2, (int64_t[]){rows, columns},
                                     ir_text_attr(b, ascend_layouts[layout].name));
}

MlirValue view_part(ir_builder_t *b, tile_t tile, MlirValue rows, MlirValue columns) {
  MlirValue offset = IR_EXISTS(tile.offset) ? tile.offset : ir_i32(b, 0);
  return IR_CREATE_VALUE(
      b, OP_TILE_VIEW, IR_VALUES(tile.buffer, offset, rows, columns),
      IR_TYPES(tile_type(b, tile.layout, tile.element, tile.rows, tile.columns)));
}

MlirValue view_static(ir_builder_t *b, tile_t tile, int64_t rows, int64_t columns) {
  MlirValue valid_rows = ir_i32(b, rows);
  return view_part(b, tile, valid_rows, ir_i32(b, columns));
}

MlirValue view_whole(ir_builder_t *b, tile_t tile) {
  return view_static(b, tile, tile.rows, tile.columns);
}

MlirValue view_matrix(ir_builder_t *b, MlirValue buffer, matrix_t matrix) {
  tile_t tile = {buffer, IR_NO_VALUE, LAYOUT_ROWS, matrix.element, matrix.rows, matrix.pitch};
  return view_static(b, tile, matrix.rows, matrix.columns);
}

MlirValue view_columns(ir_builder_t *b, MlirValue buffer, matrix_t matrix, int64_t first,
                       int64_t count) {
  MlirValue offset = ir_i32(b, first * ir_element_bytes(matrix.element));
  tile_t tile = {buffer, offset, LAYOUT_ROWS, matrix.element, matrix.rows, matrix.pitch};
  return view_static(b, tile, matrix.rows, count);
}

MlirValue view_flat(ir_builder_t *b, MlirValue buffer, MlirType element) {
  int64_t count = ascend_buffer_bytes(buffer) / ir_element_bytes(element);
  return view_whole(b, (tile_t){buffer, IR_NO_VALUE, LAYOUT_ROWS, element, 1, count});
}

MlirValue view_column(ir_builder_t *b, MlirValue buffer, MlirType element, int64_t first,
                      int64_t rows) {
  MlirValue offset = ir_i32(b, first * ir_element_bytes(element));
  int64_t capacity = round_up(rows, ASCEND_BLOCK_BYTES / ir_element_bytes(element));
  return view_static(b, (tile_t){buffer, offset, LAYOUT_COLUMN, element, capacity, 1}, rows, 1);
}

MlirValue view_scratch(bufferizer_t *z, MlirType element, int64_t rows, int64_t columns) {
  MlirValue buffer = pto_buffer(z, MEMORY_UB, rows * columns * ir_element_bytes(element));
  return view_whole(z->b, (tile_t){buffer, IR_NO_VALUE, LAYOUT_SCRATCH, element, rows, columns});
}

MlirValue view_global(ir_builder_t *b, MlirValue origin, MlirValue rows, MlirValue columns,
                      MlirValue stride) {
  int64_t any = mlirShapedTypeGetDynamicSize();
  MlirType type = tile_type(b, LAYOUT_GLOBAL, ir_pointee(ir_type(origin)), any, any);
  return IR_CREATE_VALUE(b, OP_TILE_GLOBAL,
                         IR_VALUES(origin, rows, columns, ir_resize_signed(b, stride, 32)),
                         IR_TYPES(type));
}

void pto_build(ir_builder_t *b, instruction_t instruction, const char *mode,
               ir_values_t arguments) {
  IR_CREATE(
      b, OP_TILE_PTO, arguments,
      .attrs = IR_ATTRS({"instruction", ir_text_attr(b, ascend_instructions[instruction].name)},
                        {"mode", mode ? ir_text_attr(b, mode) : mlirAttributeGetNull()}));
}

void pto_copy(ir_builder_t *b, MlirValue to, MlirValue from) {
  MlirValue source = view_flat(b, from, ir_f32_type(b));
  PTO(b, PTO_TMOV, view_flat(b, to, ir_f32_type(b)), source);
}

void pto_order(ir_builder_t *b, pipe_t first, pipe_t then) {
  IR_CREATE(b, OP_TILE_ORDER,
            .attrs = IR_ATTRS({"first", ir_text_attr(b, ascend_pipe_names[first])},
                              {"then", ir_text_attr(b, ascend_pipe_names[then])}));
}
