// Dots on the cube, cut into tiles that fit L0A, L0B and L0C twice. What is not resident streams:
// an operand is loaded to L1 tile by tile as the dot needs it, and a product is computed tile by
// tile as it is written. Blocks are padded to whole fractals with zeros. Long operands are loaded
// in panels of two tiles, which halves the transfers and lets the loads run twice as far ahead.
//
// L1 always holds NZ tiles of a matrix as it lies in memory. The same bytes are the ZN tile of its
// transpose, and the move to L0 takes either.
#include "lowering/analysis/dot.h"
#include "lowering/analysis/flow.h"
#include "lowering/ascend/bufferize/bufferize.h"

enum {
  MAX_TILE_DEPTH = 256,
  MAX_L1_STRIDE = 65535,
  PANEL_TILES = 2,
  DEEP_PANELS = 2,  // Of each operand of a deep tile.
};

// The largest multiple of `granule` up to `limit` that divides `size`.
static int64_t tile_side(int64_t size, int64_t granule, int64_t limit) {
  int64_t side = min64(size, limit) / granule * granule;
  while (size % side != 0) side -= granule;
  return side;
}

// The nearest dot that `sum` comes from. Every loop of a chain holds one.
static MlirOperation dot_of(arena_t *arena, MlirValue sum) {
  ir_values_t work = IR_VALUES(sum);
  for (int i = 0; !ir_is(ir_producer(sum), OP_TD_DOT); sum = work.at[++i]) {
    VEC_FOR_EACH(source, flow_sources(arena, sum)) VEC_PUSH(arena, &work, source);
  }
  return ir_producer(sum);
}

static MlirType operand_type(MlirOperation dot) { return dot_element(dot, DOT_LHS); }

// A rectangle in one matrix of a batch. The arrays hold the row, then the column.
typedef struct {
  MlirValue batch, start[2];
  int64_t size[2];
} piece_t;

typedef struct {
  piece_t piece;
  MlirValue offset;  // In a resident sum, in bytes.
  nest_t nest;       // Over the batch, the rows of tiles and their columns.
} tiles_t;

static int64_t padded_size(MlirOperation dot, MlirValue matrix, int axis) {
  MlirType type = ir_type(matrix);
  return round_up(ir_size(type, ir_rank(type) - 2 + axis), ascend_granule(operand_type(dot)));
}

// The rows or the columns of a tile of the product.
static int64_t product_side(MlirOperation dot, int axis) {
  return tile_side(padded_size(dot, ir_result(dot, 0), axis), ascend_granule(operand_type(dot)),
                   ASCEND_PRODUCT_SIDE);
}

// Opens loops over the tiles of the product of `dot`, `group` of them side by side at a time. Close
// them with nest_end.
static tiles_t tiles_begin(ir_builder_t *b, MlirOperation dot, int64_t group) {
  MlirType type = ir_type(ir_result(dot, 0));
  tiles_t tiles = {.nest = {.loops = {count_to(b, ir_size(type, ir_rank(type) - 3))}, .rank = 3}};
  tiles.piece.batch = tiles.offset = tiles.nest.loops[0].index;
  for (int side = 0; side < 2; ++side) {
    int64_t padded = padded_size(dot, ir_result(dot, 0), side);
    int64_t size = tiles.piece.size[side] = product_side(dot, side) * (side ? group : 1);
    ir_loop_t loop = tiles.nest.loops[side + 1] = count_to(b, padded / size);
    tiles.piece.start[side] = ir_mul_int(b, loop.index, size);
    tiles.offset = ir_add(b, ir_mul_int(b, tiles.offset, padded / size), loop.index);
  }
  tiles.offset = ir_mul_int(b, tiles.offset, tiles.piece.size[0] * tiles.piece.size[1] * 4);
  return tiles;
}

static piece_t swapped(piece_t piece) {
  return (piece_t){piece.batch, {piece.start[1], piece.start[0]}, {piece.size[1], piece.size[0]}};
}

static void cut_piece(ir_builder_t *b, access_t *access, piece_t piece, int64_t granule) {
  if (access->rank == 3) window_cut(b, access, 0, piece.batch, 1);
  for (int side = 0; side < 2; ++side) {
    int axis = access->rank - 2 + side;
    window_grow(b, access, axis, round_up(access->shape[axis], granule));
    window_cut(b, access, axis, piece.start[side], piece.size[side]);
  }
}

// Operands.

static bool lies_transposed(MlirOperation read) {
  access_t access = access_of(read);
  return window_matrix_columns(&access) == access.rank - 2;
}

// The access with its contiguous axis last.
static access_t as_in_memory(MlirOperation read) {
  access_t access = access_of(read);
  if (lies_transposed(read)) window_swap(&access, access.rank - 2, access.rank - 1);
  return access;
}

// A load to L1 fills the rest of a row's last 32 bytes with zeros, which nothing can replace.
static void check_padding(ir_builder_t *b, const access_t *access, const window_t *window) {
  int64_t block = ASCEND_BLOCK_BYTES / ir_element_bytes(access->element);
  MlirValue is_zero = window_is_zero(b, access->padding);
  MlirValue ragged = ir_binary_int(b, OP_ANDI, window->columns.end, block - 1);
  ir_assert_limit(
      b, ir_or(b, is_zero, ir_cmpi_int(b, IR_EQ, ragged, 0)),
      "on ascend910b, an operand of a dot that is not padded with zeros needs rows that end on a "
      "multiple of 32 bytes");
}

static tile_t fractal_at(ir_builder_t *b, tile_t band, MlirValue row) {
  band.rows = ASCEND_FRACTAL_ROWS;
  return tile_moved(b, band, row, ASCEND_BLOCK_BYTES);
}

static void pad_band(ir_builder_t *b, tile_t band, extent_t rows, MlirValue padding) {
  ir_loop_t row = ir_for_begin(b, rows.first, rows.end, ir_i32(b, ASCEND_FRACTAL_ROWS), IR_NONE);
  PTO(b, PTO_TEXPANDS, view_whole(b, fractal_at(b, band, row.index)), padding);
  count_end(b, row);
}

// The slow load, for any bounds, stride and padding. An NZ tile is a sequence of bands that are 32
// bytes wide. A load or a fill covers at least one fractal, 16 rows of a band, and may overwrite
// the rows of it that were not asked for. So this works towards higher addresses, where each step
// rewrites what the one before overwrote. The last step may reach into the spare fractal after the
// tile.
static void load_by_fractals(ir_builder_t *b, const window_t *window, tile_t tile,
                             MlirValue padding) {
  int64_t width = ASCEND_BLOCK_BYTES / ir_element_bytes(tile.element);
  MlirValue zero = ir_i32(b, 0);
  ir_loop_t bands = count_to(b, tile.columns / width);
  tile_t band = tile_moved(b, tile, bands.index, tile.rows * ASCEND_BLOCK_BYTES);
  band.columns = width;
  MlirValue column = ir_mul_int(b, bands.index, width);
  window_t part = *window;
  part.origin = access_advance(b, window->origin, ir_resize_signed(b, column, 64));
  part.columns.end = ir_binary_int(b, OP_MINSI, ir_sub(b, window->columns.end, column), width);
  part.has_any = ir_and(b, window->has_any, window_at_most(b, ir_i32(b, 1), part.columns.end));
  part.rows.first = ir_select(b, part.has_any, window->rows.first, zero);
  part.rows.end = ir_select(b, part.has_any, window->rows.end, zero);

  if (!ir_equals_int(window->rows.first, 0))
    pad_band(b, band, (extent_t){zero, part.rows.first}, padding);
  MlirValue at_once = ir_i32(b, ASCEND_FRACTAL_ROWS);
  at_once = ir_select(b, window->is_regular, at_once, ir_i32(b, 1));
  ir_loop_t row = ir_for_begin(b, part.rows.first, part.rows.end, at_once, IR_NONE);
  MlirValue count = ir_binary(b, OP_MINSI, ir_sub(b, part.rows.end, row.index), at_once);
  move_rows(b, &part, fractal_at(b, band, row.index), row.index, count, TRANSFER_LOAD);
  count_end(b, row);
  pad_band(b, band, (extent_t){part.rows.end, ir_i32(b, tile.rows)}, padding);
  count_end(b, bands);
}

static void load_piece(bufferizer_t *z, MlirOperation read, piece_t piece, tile_t tile) {
  ir_builder_t *b = z->b;
  MlirLocation of_dot = b->location;
  b->location = mlirOperationGetLocation(read);
  access_t access = as_in_memory(read);
  bool pads_with_zero = window_pads_with_zero(&access);
  cut_piece(b, &access, piece, ascend_granule(access.element));
  window_t window = window_of(b, &access, access.rank - 2, access.rank - 1, MAX_L1_STRIDE);
  MlirValue is_plain = ir_and(b, window.is_whole, window.is_regular);
  for (branch_t plain = branch_on(is_plain); branch_next(b, &plain);) {
    if (plain.holds) {
      move_whole(b, &window, tile, tile.columns, TRANSFER_LOAD);
      continue;
    }
    if (!pads_with_zero) check_padding(b, &access, &window);
    MlirValue padding = pads_with_zero ? ir_zero(b, access.element) : access.padding;
    MlirValue at_once = can_load_and_clear(b, &window, padding);
    for (branch_t simple = branch_on(at_once); branch_next(b, &simple);) {
      if (simple.holds) load_and_clear(b, &window, tile);
      if (!simple.holds) load_by_fractals(b, &window, tile, padding);
    }
  }
  b->location = of_dot;
}

static int64_t tile_bytes(tile_t tile) {
  return tile.rows * tile.columns * ir_element_bytes(tile.element);
}

// With the spare fractal that load_by_fractals needs.
static MlirValue new_buffer(bufferizer_t *z, memory_t memory, int64_t bytes) {
  int64_t spare = memory == MEMORY_L1 ? ASCEND_FRACTAL_ROWS * ASCEND_BLOCK_BYTES : 0;
  return pto_buffer(z, memory, bytes + spare);
}

static tile_t new_tile(bufferizer_t *z, layout_t layout, MlirType element, const int64_t size[2]) {
  tile_t tile = {IR_NO_VALUE, IR_NO_VALUE, layout, element, size[0], size[1]};
  tile.buffer = new_buffer(z, ascend_layouts[layout].memory, tile_bytes(tile));
  return tile;
}

static MlirValue new_resident(bufferizer_t *z, memory_t memory, MlirType type, MlirType operand) {
  MlirValue buffer = new_buffer(z, memory, ascend_cube_bytes(type, operand));
  ir_set_flag(ir_producer(buffer), ASCEND_RESIDENT);
  return buffer;
}

static tile_t resident_matrix(bufferizer_t *z, MlirOperation read, MlirValue batch) {
  access_t access = as_in_memory(read);
  int64_t granule = ascend_granule(access.element);
  tile_t tile = {ir_mapped(&z->buffers, ir_result(read, 0)), IR_NO_VALUE, LAYOUT_NZ,
                 access.element};
  tile.rows = round_up(access.shape[access.rank - 2], granule);
  tile.columns = round_up(access.shape[access.rank - 1], granule);
  return tile_moved(z->b, tile, batch, tile_bytes(tile));
}

static void load_resident(bufferizer_t *z, MlirOperation read) {
  MlirType type = ir_type(ir_result(read, 0));
  ir_map(&z->buffers, ir_result(read, 0), new_resident(z, MEMORY_L1, type, type));
  ir_loop_t batch = count_to(z->b, ir_size(type, ir_rank(type) - 3));
  tile_t tile = resident_matrix(z, read, batch.index);
  MlirValue zero = ir_i32(z->b, 0);
  load_piece(z, read, (piece_t){batch.index, {zero, zero}, {tile.rows, tile.columns}}, tile);
  count_end(z->b, batch);
}

static MlirValue extract(bufferizer_t *z, int side, tile_t source, piece_t piece) {
  tile_t tile = new_tile(z, side ? LAYOUT_RIGHT : LAYOUT_LEFT, source.element, piece.size);
  MlirValue from = view_whole(z->b, source);
  MlirValue view = view_whole(z->b, tile);
  PTO(z->b, PTO_TEXTRACT, view, from, piece.start[0], piece.start[1]);
  return view;
}

// A part of an operand that is in L1.
typedef struct {
  tile_t tile;
  MlirValue start[2];  // Of the tile in the operand.
} panel_t;

// Loads `piece` of an operand, unless all of that is resident.
static panel_t operand_in_l1(bufferizer_t *z, MlirOperation dot, int side, piece_t piece) {
  bool is_transposed = false;
  MlirOperation read = ir_producer(ir_operand(dot, side));
  for (; ir_is(read, OP_TD_TRANSPOSE); read = ir_producer(ir_operand(read, 0)))
    is_transposed = !is_transposed;
  is_transposed ^= lies_transposed(read);
  tile_t tile;
  if (ir_has_attr(read, ASCEND_RESIDENT)) {
    tile = resident_matrix(z, read, piece.batch);
    piece.start[0] = piece.start[1] = ir_i32(z->b, 0);
  } else {
    piece_t stored = is_transposed ? swapped(piece) : piece;
    tile = new_tile(z, LAYOUT_NZ, operand_type(dot), stored.size);
    load_piece(z, read, stored, tile);
  }
  if (is_transposed)
    tile = (tile_t){tile.buffer, tile.offset, LAYOUT_ZN, tile.element, tile.columns, tile.rows};
  return (panel_t){tile, {piece.start[0], piece.start[1]}};
}

// Brings a piece of an operand to L0A or L0B, from `panel` if that has been loaded.
static MlirValue operand_in_l0(bufferizer_t *z, MlirOperation dot, int side, piece_t piece,
                               panel_t panel) {
  if (!IR_EXISTS(panel.tile.buffer)) panel = operand_in_l1(z, dot, side, piece);
  for (int axis = 0; axis < 2; ++axis)
    piece.start[axis] = IR_SAME(piece.start[axis], panel.start[axis])
                            ? ir_i32(z->b, 0)
                            : ir_sub(z->b, piece.start[axis], panel.start[axis]);
  return extract(z, side, panel.tile, piece);
}

// Products.

// What a piece of the product needs of one operand, for `depth` terms from `k` on.
static piece_t factor_of(piece_t piece, int side, MlirValue k, int64_t depth) {
  piece.start[!side] = k;
  piece.size[!side] = depth;
  return piece;
}

static int64_t depth_of(MlirOperation dot) { return padded_size(dot, ir_operand(dot, DOT_LHS), 1); }

// The terms that one instruction adds up.
static int64_t step_of(MlirOperation dot) {
  int64_t room = ASCEND_SLOT_LIMIT / ir_element_bytes(operand_type(dot)) /
                 max64(product_side(dot, 0), product_side(dot, 1));
  return tile_side(depth_of(dot), ascend_granule(operand_type(dot)), min64(room, MAX_TILE_DEPTH));
}

// Some consecutive terms of a dot, and the panel of each operand that holds them. An operand
// without one is loaded step by step.
typedef struct {
  int64_t first, count;
  panel_t panels[2];
} terms_t;

static terms_t all_terms(MlirOperation dot) { return (terms_t){0, depth_of(dot)}; }

static terms_t load_terms(bufferizer_t *z, MlirOperation dot, piece_t piece, terms_t terms) {
  MlirValue first = ir_i32(z->b, terms.first);
  for (int side = 0; side < 2; ++side)
    terms.panels[side] = operand_in_l1(z, dot, side, factor_of(piece, side, first, terms.count));
  return terms;
}

// Builds the loop along k that adds `terms` of one piece of the product to `sum`.
static void multiply(bufferizer_t *z, MlirOperation dot, piece_t piece, terms_t terms, tile_t sum) {
  ir_builder_t *b = z->b;
  int64_t step = step_of(dot);
  MlirValue first = ir_i32(b, terms.first / step);
  ir_loop_t loop = count_begin(b, first, ir_i32(b, (terms.first + terms.count) / step));
  MlirValue k = ir_mul_int(b, loop.index, step);
  MlirValue left = operand_in_l0(z, dot, 0, factor_of(piece, 0, k, step), terms.panels[0]);
  MlirValue right = operand_in_l0(z, dot, 1, factor_of(piece, 1, k, step), terms.panels[1]);
  MlirValue view = view_whole(b, sum);
  bool is_fresh = terms.first == 0 && ir_is(ir_producer(ir_operand(dot, DOT_ACC)), OP_CONSTANT);
  MlirValue starts = is_fresh ? window_at_most(b, k, ir_i32(b, 0)) : ir_bool(b, false);
  for (branch_t first = branch_on(starts); branch_next(b, &first);) {
    if (first.holds) PTO(b, PTO_TMATMUL, view, left, right);
    if (!first.holds) PTO(b, PTO_TMATMUL_ACC, view, view, left, right);
  }
  count_end(b, loop);
}

static tile_t sum_tile(MlirValue buffer, MlirOperation dot, const tiles_t *tiles) {
  const int64_t *size = tiles->piece.size;
  return (tile_t){buffer, tiles->offset, LAYOUT_ACC, dot_element(dot, DOT_ACC), size[0], size[1]};
}

static MlirValue new_sum(bufferizer_t *z, MlirOperation dot) {
  return new_resident(z, MEMORY_L0C, ir_type(ir_result(dot, 0)), operand_type(dot));
}

// The one buffer that all the values of a resident chain stand for.
static MlirValue resident_sum(bufferizer_t *z, MlirValue sum) {
  while (!map_get(&z->buffers, sum.ptr)) sum = flow_sources(z->arena, sum).at[0];
  return ir_mapped(&z->buffers, sum);
}

static void add_to_resident(bufferizer_t *z, MlirOperation dot) {
  MlirValue before = ir_operand(dot, DOT_ACC);
  MlirValue buffer =
      ir_is(ir_producer(before), OP_CONSTANT) ? new_sum(z, dot) : resident_sum(z, before);
  ir_map(&z->buffers, ir_result(dot, 0), buffer);
  tiles_t tiles = tiles_begin(z->b, dot, 1);
  multiply(z, dot, tiles.piece, all_terms(dot), sum_tile(buffer, dot, &tiles));
  nest_end(z->b, &tiles.nest);
}

// Only a product can write L0C, so a sum that a loop carries starts as a product of zeros.
static MlirValue cleared_sum(bufferizer_t *z, MlirOperation dot) {
  ir_builder_t *b = z->b;
  MlirValue buffer = new_sum(z, dot);
  MlirType element = operand_type(dot);
  tiles_t tiles = tiles_begin(b, dot, 1);
  MlirValue zero = ir_i32(b, 0);
  MlirValue operands[2];
  for (int side = 0; side < 2; ++side) {
    piece_t piece = {zero, {zero, zero}, {ascend_granule(element), ascend_granule(element)}};
    piece.size[side] = tiles.piece.size[side];
    tile_t zeros = new_tile(z, LAYOUT_NZ, element, piece.size);
    MlirValue view = view_whole(b, zeros);
    PTO(b, PTO_TEXPANDS, view, ir_zero(b, element));
    operands[side] = extract(z, side, zeros, piece);
  }
  PTO(b, PTO_TMATMUL, view_whole(b, sum_tile(buffer, dot, &tiles)), operands[0], operands[1]);
  nest_end(b, &tiles.nest);
  return buffer;
}

static void store_piece(ir_builder_t *b, access_t access, piece_t piece, tile_t sum,
                        int64_t granule) {
  cut_piece(b, &access, piece, granule);
  window_t window = window_of(b, &access, access.rank - 2, access.rank - 1, INT32_MAX);
  for (branch_t any = branch_on(window.has_any); branch_next(b, &any);) {
    if (!any.holds) continue;
    MlirValue is_one_row = window_at_most(b, window.rows.end, ir_i32(b, 1));
    ir_assert_limit(
        b, ir_or(b, window.is_regular, is_one_row),
        "on ascend910b, the row stride of a stored product must be at least the length of its "
        "rows, and below 2^31");
    MlirValue stride = ir_select(b, window.is_regular, window.stride, ir_i64(b, sum.columns));
    MlirValue global = view_global(b, window.origin, window.rows.end, window.columns.end, stride);
    transfer_build(b, transfer_of(&access), view_part(b, sum, window.rows.end, window.columns.end),
                   global);
  }
}

static void store_resident(bufferizer_t *z, access_t access, MlirOperation dot, MlirValue sum) {
  tiles_t tiles = tiles_begin(z->b, dot, 1);
  store_piece(z->b, access, tiles.piece, sum_tile(resident_sum(z, sum), dot, &tiles),
              ascend_granule(operand_type(dot)));
  nest_end(z->b, &tiles.nest);
}

static piece_t columns_of(ir_builder_t *b, piece_t piece, MlirValue first, int64_t count) {
  piece.start[1] = ir_add(b, piece.start[1], first);
  piece.size[1] = count;
  return piece;
}

// Panels double the slots of the queue in L1, so resident operands must leave room for those.
static bool has_room_for_panels(bufferizer_t *z) {
  int64_t bytes = (int64_t)ASCEND_QUEUE_EVENTS * PANEL_TILES * ASCEND_SLOT_LIMIT;
  VEC_FOR_EACH(read, ir_collect(z->arena, z->programs, OP_TILE_READ)) {
    MlirType type = ir_type(ir_result(read, 0));
    if (ir_has_attr(read, ASCEND_RESIDENT)) bytes += ascend_cube_bytes(type, type);
  }
  return bytes <= ascend_memories[MEMORY_L1].bytes;
}

// Whether neighbouring tiles of a product share a panel. A single one would only delay the start.
static bool is_wide(bufferizer_t *z, MlirOperation dot) {
  int64_t tiles = padded_size(dot, ir_result(dot, 0), 1) / product_side(dot, 1);
  return depth_of(dot) == step_of(dot) && tiles > PANEL_TILES && tiles % PANEL_TILES == 0 &&
         has_room_for_panels(z);
}

static void store_by_tiles(bufferizer_t *z, access_t access, MlirOperation dot) {
  ir_builder_t *b = z->b;
  int64_t group = is_wide(z, dot) ? PANEL_TILES : 1;
  int64_t width = product_side(dot, 1);
  tiles_t tiles = tiles_begin(b, dot, group);
  terms_t terms = group > 1 ? load_terms(z, dot, tiles.piece, all_terms(dot)) : all_terms(dot);
  ir_loop_t members = count_to(b, group);
  piece_t piece = columns_of(b, tiles.piece, ir_mul_int(b, members.index, width), width);
  tile_t sum = new_tile(z, LAYOUT_ACC, dot_element(dot, DOT_ACC), piece.size);
  multiply(z, dot, piece, terms, sum);
  store_piece(b, access, piece, sum, ascend_granule(operand_type(dot)));
  count_end(b, members);
  nest_end(b, &tiles.nest);
}

// Whether a tile takes a little longer to multiply than to store, and its operands fit the queue.
static bool is_deep(bufferizer_t *z, MlirOperation dot) {
  return ir_bits(operand_type(dot)) == 16 && product_side(dot, 0) == ASCEND_PRODUCT_SIDE &&
         product_side(dot, 1) == ASCEND_PRODUCT_SIDE &&
         depth_of(dot) == step_of(dot) * DEEP_PANELS * PANEL_TILES && has_room_for_panels(z);
}

// L0C holds two tiles, so the stores run dry while a deep one is multiplied. Cut in two, its first
// part is ready when the tile before has been stored, and its second when the first has. That takes
// a wider first part: storing one half is quicker than multiplying the other.
static void store_by_parts(bufferizer_t *z, access_t access, MlirOperation dot) {
  static const int64_t cuts[] = {0, 80, ASCEND_PRODUCT_SIDE};
  ir_builder_t *b = z->b;
  tiles_t tiles = tiles_begin(b, dot, 1);
  int64_t span = depth_of(dot) / DEEP_PANELS;
  terms_t terms[DEEP_PANELS];
  for (int part = 0; part < 2; ++part) {
    piece_t piece = columns_of(b, tiles.piece, ir_i32(b, cuts[part]), cuts[part + 1] - cuts[part]);
    tile_t sum = new_tile(z, LAYOUT_ACC, dot_element(dot, DOT_ACC), piece.size);
    for (int i = 0; i < DEEP_PANELS; ++i) {
      if (part == 0) terms[i] = load_terms(z, dot, tiles.piece, (terms_t){i * span, span});
      multiply(z, dot, piece, terms[i], sum);
    }
    store_piece(b, access, piece, sum, ascend_granule(operand_type(dot)));
  }
  nest_end(b, &tiles.nest);
}

static void store_product(bufferizer_t *z, MlirOperation write) {
  access_t access = access_of(write);
  MlirValue sum = access.value;
  if (ir_is(ir_producer(sum), OP_TRUNCF)) sum = ir_operand(ir_producer(sum), 0);
  MlirOperation dot = dot_of(z->arena, sum);
  if (ir_has_attr(dot, ASCEND_RESIDENT)) {
    store_resident(z, access, dot, sum);
  } else if (is_deep(z, dot)) {
    store_by_parts(z, access, dot);
  } else {
    store_by_tiles(z, access, dot);
  }
}

void bufferize_on_cube(bufferizer_t *z, MlirOperation op) {
  if (ir_is(op, OP_TILE_WRITE)) store_product(z, op);
  if (ir_is(op, OP_TILE_READ) && ir_has_attr(op, ASCEND_RESIDENT)) load_resident(z, op);
  if (ir_is(op, OP_TD_DOT) && ir_has_attr(op, ASCEND_RESIDENT)) add_to_resident(z, op);
  for (int i = 0; ir_is(op, OP_SCF_FOR) && i < ir_operand_count(op); ++i) {
    MlirValue start = ir_operand(op, i);
    if (!ir_is_tensor(ir_type(start)) || !ir_is(ir_producer(start), OP_CONSTANT)) continue;
    ir_map(&z->buffers, start, cleared_sum(z, dot_of(z->arena, flow_destination(op, i))));
  }
}
