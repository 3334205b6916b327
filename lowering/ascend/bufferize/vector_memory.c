// Block reads and writes of the vector cores. A transfer moves rows that are contiguous in memory
// and begin where the tile's rows do; whatever else turns up at run time goes element by element.
#include "lowering/ascend/bufferize/bufferize.h"

enum { MAX_TRANSFER_ROWS = 4095, MAX_STRIDE = 1 << 28 };

// One matrix of a block, whose outer axes have been cut to size 1.
typedef struct {
  MlirOperation op;
  access_t access;
  MlirType block;
  int rows, columns;    // The block's axes for these; `rows` is -1 for a single row.
  position_t position;  // In the outer axes.
  tile_t tile;
  window_t window;
  MlirValue can_transfer;
} plane_t;

void element_store(bufferizer_t *z, MlirValue pointer, MlirValue scalar, bool adds) {
  ir_builder_t *b = z->b;
  // A scalar store would write back a whole cache line, and other cores' elements with it.
  if (ir_bits(ir_type(scalar)) == 1) scalar = ir_resize_unsigned(b, scalar, 8);
  matrix_t matrix = matrix_of(ir_type(scalar));
  pointer = ir_cast(b, OP_TD_PTR_CAST, pointer, ir_ptr_type(matrix.element));
  MlirValue buffer = pto_buffer_for(z, ir_type(scalar));
  element_set(b, buffer, ir_type(scalar), NULL, scalar);
  tile_t tile = {buffer, IR_NO_VALUE, LAYOUT_ROWS, matrix.element, 1, matrix.pitch};
  move_whole(b, &(window_t){pointer, ir_i64(b, 1)}, tile, 1,
             adds ? TRANSFER_ATOMIC_ADD : TRANSFER_STORE);
}

// Calls `visit` for the given rows and columns of `plane`.
static void for_each_element(bufferizer_t *z, plane_t *plane, extent_t rows, extent_t columns,
                             void (*visit)(bufferizer_t *, const plane_t *)) {
  ir_loop_t row = count_begin(z->b, rows.first, rows.end);
  ir_loop_t column = count_begin(z->b, columns.first, columns.end);
  if (plane->rows >= 0) plane->position.at[plane->rows] = row.index;
  plane->position.at[plane->columns] = column.index;
  visit(z, plane);
  count_end(z->b, column);
  count_end(z->b, row);
}

static void pad_element(bufferizer_t *z, const plane_t *plane) {
  element_set(z->b, plane->tile.buffer, plane->block, &plane->position, plane->access.padding);
}

static void move_element(bufferizer_t *z, const plane_t *plane) {
  ir_builder_t *b = z->b;
  MlirValue pointer = plane->access.origin;
  for (int axis = (int)max64(plane->rows, 0); axis <= plane->columns; ++axis) {
    MlirValue index = ir_resize_signed(b, plane->position.at[axis], 64);
    pointer = access_advance(b, pointer, ir_mul(b, index, plane->access.strides[axis]));
  }
  if (ir_is(plane->op, OP_TILE_WRITE)) {
    element_store(z, pointer, element_get(b, plane->tile.buffer, plane->block, &plane->position),
                  IR_EXISTS(plane->access.combine));
    return;
  }
  MlirValue element =
      IR_CREATE_VALUE(b, OP_TD_GATHER, IR_VALUES(pointer), IR_TYPES(plane->access.element),
                      IR_ATTRS({ACCESS_VOLATILE, ir_attr(plane->op, ACCESS_VOLATILE)}));
  element_set(b, plane->tile.buffer, plane->block, &plane->position, element);
}

// Pads `rows` from `column` on, which must be 0 if there are several.
static void pad(bufferizer_t *z, plane_t *plane, extent_t rows, MlirValue column) {
  ir_builder_t *b = z->b;
  if (ir_bits(plane->access.element) != 16 && ir_bits(plane->access.element) != 32) {
    extent_t columns = {column, ir_i32(b, plane->access.shape[plane->columns])};
    for_each_element(z, plane, rows, columns, pad_element);
    return;
  }
  tile_t run = plane->tile;
  MlirValue first = ir_add(b, ir_mul_int(b, rows.first, run.columns), column);
  MlirValue count = ir_sub(b, ir_mul_int(b, rows.end, run.columns), first);
  run.columns *= run.rows;
  run.rows = 1;
  for (branch_t any = branch_on(window_at_most(b, ir_i32(b, 1), count)); branch_next(b, &any);) {
    if (!any.holds) continue;
    run = tile_moved(b, run, first, ir_element_bytes(run.element));
    PTO(b, PTO_TEXPANDS, view_part(b, run, ir_i32(b, 1), count), plane->access.padding);
  }
}

// Pads from the last real column of each row on. A load leaves zeros up to the next multiple of 32
// bytes. A vector instruction can only begin there, so any other padding before it is set by
// element.
static void pad_row_ends(bufferizer_t *z, plane_t *plane) {
  ir_builder_t *b = z->b;
  int64_t block = ASCEND_BLOCK_BYTES / ir_element_bytes(plane->tile.element);
  MlirValue first = plane->window.columns.end;
  MlirValue aligned = ir_binary_int(b, OP_ANDI, ir_add_int(b, first, block - 1), -block);
  if (!window_pads_with_zero(&plane->access))
    for_each_element(z, plane, plane->window.rows, (extent_t){first, aligned}, pad_element);
  ir_loop_t row = count_begin(b, plane->window.rows.first, plane->window.rows.end);
  pad(z, plane, (extent_t){row.index, ir_add_int(b, row.index, 1)}, aligned);
  count_end(b, row);
}

// A load may overwrite its whole tile, so here each row is a tile of its own.
static void load_row_by_row(bufferizer_t *z, plane_t *plane) {
  ir_builder_t *b = z->b;
  const window_t *window = &plane->window;
  tile_t tile = plane->tile;
  tile.rows = 1;
  ir_loop_t row = count_begin(b, window->rows.first, window->rows.end);
  tile = tile_moved(b, tile, row.index, tile.columns * ir_element_bytes(tile.element));
  move_rows(b, window, tile, row.index, ir_i32(b, 1), TRANSFER_LOAD);
  count_end(b, row);
  if (access_checks_upper(&plane->access, plane->columns)) pad_row_ends(z, plane);
  if (plane->rows < 0) return;
  MlirValue zero = ir_i32(b, 0);
  if (access_checks_lower(&plane->access, plane->rows))
    pad(z, plane, (extent_t){zero, window->rows.first}, zero);
  if (access_checks_upper(&plane->access, plane->rows))
    pad(z, plane, (extent_t){window->rows.end, ir_i32(b, plane->tile.rows)}, zero);
}

// Moves a plane that has padding or an irregular stride, but whose rows are contiguous.
static void transfer_partly(bufferizer_t *z, plane_t *plane) {
  ir_builder_t *b = z->b;
  if (ir_is(plane->op, OP_TILE_WRITE)) {
    store_real_part(b, &plane->window, plane->tile, transfer_of(&plane->access));
    return;
  }
  bool can_clear = !access_is_in_bounds(&plane->access) && ir_bits(plane->tile.element) <= 32;
  MlirValue at_once =
      can_clear ? can_load_and_clear(b, &plane->window, plane->access.padding) : ir_bool(b, false);
  for (branch_t simple = branch_on(at_once); branch_next(b, &simple);) {
    if (simple.holds) load_and_clear(b, &plane->window, plane->tile);
    if (!simple.holds) load_row_by_row(z, plane);
  }
}

// Moves a plane that one plain transfer cannot, by element if its rows are not contiguous.
static void move_partly(bufferizer_t *z, plane_t *plane) {
  ir_builder_t *b = z->b;
  MlirValue transfers = ir_and(b, plane->can_transfer, plane->window.has_any);
  for (branch_t fast = branch_on(transfers); branch_next(b, &fast);) {
    if (fast.holds) {
      transfer_partly(z, plane);
      continue;
    }
    MlirValue zero = ir_i32(b, 0);
    if (ir_is(plane->op, OP_TILE_READ) && !access_is_in_bounds(&plane->access))
      pad(z, plane, (extent_t){zero, ir_i32(b, plane->tile.rows)}, zero);
    if (ir_equals_int(plane->can_transfer, 1)) continue;
    for (branch_t any = branch_on(plane->window.has_any); branch_next(b, &any);)
      if (any.holds)
        for_each_element(z, plane, plane->window.rows, plane->window.columns, move_element);
  }
}

static MlirValue can_transfer(ir_builder_t *b, const plane_t *plane) {
  if (ir_bits(plane->access.element) == 1 || plane->tile.rows > MAX_TRANSFER_ROWS)
    return ir_bool(b, false);
  if (plane->access.shape[plane->columns] == 1) return ir_bool(b, true);
  MlirValue stride = plane->access.strides[plane->columns];
  int64_t known = 0;
  MlirValue is_contiguous =
      ir_match_int(stride, &known) ? ir_bool(b, known == 1) : ir_cmpi_int(b, IR_EQ, stride, 1);
  return ir_and(b, is_contiguous, window_at_most(b, plane->window.columns.first, ir_i32(b, 0)));
}

static void move_plane(bufferizer_t *z, plane_t *plane) {
  ir_builder_t *b = z->b;
  plane->window = window_of(b, &plane->access, plane->rows, plane->columns, MAX_STRIDE);
  plane->can_transfer = can_transfer(b, plane);
  MlirValue is_plain = ir_and(b, plane->window.is_whole, plane->window.is_regular);
  for (branch_t plain = branch_on(ir_and(b, is_plain, plane->can_transfer));
       branch_next(b, &plain);) {
    if (plain.holds)
      move_whole(b, &plane->window, plane->tile, plane->access.shape[plane->columns],
                 transfer_of(&plane->access));
    if (!plain.holds) move_partly(z, plane);
  }
}

static void move_block(bufferizer_t *z, MlirOperation op, const access_t *access,
                       MlirValue buffer) {
  ir_builder_t *b = z->b;
  plane_t plane = {op, *access, access_block(access)};
  plane.columns = (int)max64(matrix_long_axis(plane.block, access->rank), 0);
  plane.rows = matrix_long_axis(plane.block, plane.columns);
  matrix_t matrix = matrix_of(plane.block);
  plane.tile = (tile_t){
      buffer,      ir_i32(b, 0), LAYOUT_ROWS, matrix.element, ir_size(plane.block, plane.rows),
      matrix.pitch};
  ir_shape_t outer = ir_shape(plane.block);
  for (int axis = (int)max64(plane.rows, 0); axis < outer.rank; ++axis) outer.size[axis] = 1;
  nest_t nest = nest_begin(b, ir_tensor_type(outer, access->element));
  plane.position = nest.position;
  for (int axis = 0; axis < plane.rows; ++axis) {
    window_cut(b, &plane.access, axis, nest.position.at[axis], 1);
    plane.tile.offset =
        ir_add(b, ir_mul_int(b, plane.tile.offset, outer.size[axis]), nest.position.at[axis]);
  }
  plane.tile.offset = ir_mul_int(b, plane.tile.offset,
                                 plane.tile.rows * matrix.pitch * ir_element_bytes(matrix.element));
  move_plane(z, &plane);
  nest_end(b, &nest);
}

// Swaps the axes of a matrix that is contiguous down its columns, if TTRANS can swap them back.
static bool swap_if_column_major(access_t *access) {
  MlirType block = access_block(access);
  int rows = vector_transposed_axis(block);
  if (rows < 0 || access_contiguous_axis(access) != rows) return false;
  window_swap(access, rows, matrix_long_axis(block, access->rank));
  return true;
}

void bufferize_read(bufferizer_t *z, MlirOperation read) {
  access_t access = access_of(read);
  bool swapped = swap_if_column_major(&access);
  MlirValue buffer = pto_buffer_for(z, access_block(&access));
  move_block(z, read, &access, buffer);
  if (swapped) buffer = vector_transpose(z, buffer, matrix_of(access_block(&access)));
  ir_map(&z->buffers, ir_result(read, 0), buffer);
}

void bufferize_write(bufferizer_t *z, MlirOperation write) {
  access_t access = access_of(write);
  MlirValue buffer = vector_buffer_of(z, access.value);
  if (swap_if_column_major(&access))
    buffer = vector_transpose(z, buffer, matrix_of(ir_type(access.value)));
  move_block(z, write, &access, buffer);
}
