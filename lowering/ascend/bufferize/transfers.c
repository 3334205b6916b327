// TLOAD and TSTORE of a window, for the cube and the vector cores alike.
#include <string.h>

#include "lowering/ascend/bufferize/bufferize.h"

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

static MlirValue view_global_rows(ir_builder_t *b, const window_t *window, tile_t tile,
                                  MlirValue first, MlirValue count) {
  MlirValue stride = ir_select(b, window->is_regular, window->stride, ir_i64(b, tile.columns));
  MlirValue skipped = ir_mul(b, ir_resize_signed(b, first, 64), window->stride);
  return view_global(b, access_advance(b, window->origin, skipped), count, window->columns.end,
                     stride);
}

void store_real_part(ir_builder_t *b, const window_t *window, tile_t tile, const char *mode) {
  MlirValue all = ir_sub(b, window->rows.end, window->rows.first);
  MlirValue rows = ir_select(b, window->is_regular, all, ir_i32(b, 1));
  ir_loop_t loop = {.index = window->rows.first};
  if (!ir_equals_int(window->is_regular, 1))
    loop = ir_for_begin(b, window->rows.first, window->rows.end, rows, IR_NONE);
  tile =
      tile_moved(b, tile, ir_mul_int(b, loop.index, tile.columns * ir_element_bytes(tile.element)));
  MlirValue global = view_global_rows(b, window, tile, loop.index, rows);
  move(b, view_part(b, tile, rows, window->columns.end), global, false, mode);
  count_end(b, loop);
}

void load_rows(ir_builder_t *b, const window_t *window, tile_t tile, MlirValue first,
               MlirValue count) {
  MlirValue global = view_global_rows(b, window, tile, first, count);
  move(b, view_part(b, tile, count, window->columns.end), global, true, NULL);
}

MlirValue can_load_and_clear(ir_builder_t *b, const window_t *window, MlirValue padding) {
  MlirValue starts_at_top = window_at_most(b, window->rows.first, ir_i32(b, 0));
  MlirValue is_one_transfer = ir_and(b, window->has_any, window->is_regular);
  return ir_and(b, ir_and(b, is_one_transfer, starts_at_top), window_is_zero(b, padding));
}

void load_and_clear(ir_builder_t *b, const window_t *window, tile_t tile) {
  load_rows(b, window, tile, ir_i32(b, 0), window->rows.end);
  MlirValue real = view_part(b, tile, window->rows.end, window->columns.end);
  if (strcmp(tile.layout, "nz") == 0) {
    PTO(b, "TFILLPAD", real, real);
  } else {
    PTO(b, "TFILLPAD_INPLACE", view_whole(b, tile), real);
  }
}
