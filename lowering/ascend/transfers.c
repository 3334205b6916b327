// TLOAD and TSTORE of a window, for the cube and the vector cores alike.
#include "lowering/ascend/bufferize.h"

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
