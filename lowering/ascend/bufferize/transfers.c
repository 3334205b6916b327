// TLOAD and TSTORE of a window, for the cube and the vector cores alike.
#include "lowering/ascend/bufferize/bufferize.h"

transfer_t transfer_of(const access_t *access) {
  if (!IR_EXISTS(access->value)) return TRANSFER_LOAD;
  return IR_EXISTS(access->combine) ? TRANSFER_ATOMIC_ADD : TRANSFER_STORE;
}

void transfer_build(ir_builder_t *b, transfer_t transfer, MlirValue tile, MlirValue global) {
  const char *mode = transfer == TRANSFER_ATOMIC_ADD ? "AtomicType::AtomicAdd" : NULL;
  if (transfer == TRANSFER_LOAD) PTO(b, PTO_TLOAD, tile, global);
  if (transfer != TRANSFER_LOAD) pto_build(b, PTO_TSTORE, mode, IR_VALUES(global, tile));
}

void move_whole(ir_builder_t *b, const window_t *window, tile_t tile, int64_t columns,
                transfer_t transfer) {
  MlirValue view = view_static(b, tile, tile.rows, columns);
  MlirValue rows = ir_i32(b, tile.rows);
  transfer_build(b, transfer, view,
                 view_global(b, window->origin, rows, ir_i32(b, columns), window->stride));
}

void move_rows(ir_builder_t *b, const window_t *window, tile_t tile, MlirValue first,
               MlirValue count, transfer_t transfer) {
  MlirValue stride = ir_select(b, window->is_regular, window->stride, ir_i64(b, tile.columns));
  MlirValue skipped = ir_mul(b, ir_resize_signed(b, first, 64), window->stride);
  MlirValue origin = access_advance(b, window->origin, skipped);
  MlirValue global = view_global(b, origin, count, window->columns.end, stride);
  transfer_build(b, transfer, view_part(b, tile, count, window->columns.end), global);
}

void store_real_part(ir_builder_t *b, const window_t *window, tile_t tile, transfer_t transfer) {
  MlirValue all = ir_sub(b, window->rows.end, window->rows.first);
  MlirValue rows = ir_select(b, window->is_regular, all, ir_i32(b, 1));
  ir_loop_t loop = {.index = window->rows.first};
  if (!ir_equals_int(window->is_regular, 1))
    loop = ir_for_begin(b, window->rows.first, window->rows.end, rows, IR_NONE);
  tile = tile_moved(b, tile, loop.index, tile.columns * ir_element_bytes(tile.element));
  move_rows(b, window, tile, loop.index, rows, transfer);
  count_end(b, loop);
}

MlirValue can_load_and_clear(ir_builder_t *b, const window_t *window, MlirValue padding) {
  MlirValue starts_at_top = window_at_most(b, window->rows.first, ir_i32(b, 0));
  MlirValue is_one_transfer = ir_and(b, window->has_any, window->is_regular);
  return ir_and(b, ir_and(b, is_one_transfer, starts_at_top), window_is_zero(b, padding));
}

void load_and_clear(ir_builder_t *b, const window_t *window, tile_t tile) {
  move_rows(b, window, tile, ir_i32(b, 0), window->rows.end, TRANSFER_LOAD);
  MlirValue real = view_part(b, tile, window->rows.end, window->columns.end);
  if (tile.layout == LAYOUT_NZ) {
    PTO(b, PTO_TFILLPAD, real, real);
  } else {
    PTO(b, PTO_TFILLPAD_INPLACE, view_whole(b, tile), real);
  }
}
