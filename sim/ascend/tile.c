#include "sim/ascend/tile.h"

#include <inttypes.h>

#include "sim/ascend/hazards.h"
#include "sim/ascend/sync.h"

static int64_t bytes_of(const npu_tile_t *tile) {
  return (int64_t)tile->rows * tile->cols * npu_size_of(tile->type);
}

// How many elements of a fractal lie side by side in memory.
static int fractal_width(const npu_tile_t *tile) {
  return tile->memory == NPU_L0C ? 16 : npu_per_block(tile->type);
}

static npu_axis_t grouped_axis(int group, int64_t inner, int64_t outer) {
  return (npu_axis_t){__builtin_ctz(group), inner, outer};
}

// A column-major or ZN tile is the transpose of a row-major or NZ one.
static npu_matrix_t lay_out(const npu_tile_t *tile, uint8_t *base) {
  int64_t size = npu_size_of(tile->type);
  int width = fractal_width(tile);
  int64_t line = width * size;
  npu_matrix_t m = {.base = base, .type = tile->type, .rows = tile->rows, .cols = tile->cols};
  if (npu_is_by_column(tile)) m = npu_transposed(m);
  if (tile->layout == NPU_ZZ) {
    m.down = grouped_axis(NPU_FRACTAL_ROWS, line, size * NPU_FRACTAL_ROWS * m.cols);
    m.across = grouped_axis(width, size, NPU_FRACTAL_ROWS * line);
  } else if (tile->layout == NPU_NZ || tile->layout == NPU_ZN) {
    m.down = npu_even_axis(line);
    m.across = grouped_axis(width, size, m.rows * line);
  } else {
    m.down = npu_even_axis(m.cols * size);
    m.across = npu_even_axis(size);
  }
  return npu_is_by_column(tile) ? npu_transposed(m) : m;
}

npu_matrix_t npu_whole(npu_machine_t *m, const npu_tile_t *tile) {
  return lay_out(tile, m->buffers[m->core->index][tile->memory] + tile->address);
}

npu_matrix_t npu_valid(npu_machine_t *m, const npu_tile_t *tile) {
  return npu_part(npu_whole(m, tile), 0, 0, tile->valid_rows, tile->valid_cols);
}

npu_span_t npu_span_of(const npu_tile_t *tile) {
  npu_matrix_t m = lay_out(tile, NULL);
  int64_t last = npu_axis_offset(m.down, tile->valid_rows - 1) +
                 npu_axis_offset(m.across, tile->valid_cols - 1);
  return (npu_span_t){(int32_t)tile->address,
                      (int32_t)(tile->address + last + npu_size_of(tile->type))};
}

static bool spans_meet(npu_span_t a, npu_span_t b) { return a.begin < b.end && b.begin < a.end; }

static void check_layout(npu_machine_t *m, const npu_tile_t *tile) {
  static const unsigned held[] = {
      [NPU_UB] = 1U << NPU_ROW_MAJOR | 1U << NPU_COL_MAJOR,
      [NPU_L1] = 1U << NPU_NZ | 1U << NPU_ZN,
      [NPU_L0A] = 1U << NPU_ZZ,
      [NPU_L0B] = 1U << NPU_ZN,
      [NPU_L0C] = 1U << NPU_NZ,
  };
  NPU_REQUIRE(m, held[tile->memory] >> tile->layout & 1, "has a tile in a layout that %s lacks",
              npu_memory_names[tile->memory]);
  bool by_column = npu_is_by_column(tile);
  int along = by_column ? tile->rows : tile->cols;
  int lines = by_column ? tile->cols : tile->rows;
  NPU_REQUIRE(m, along % fractal_width(tile) == 0,
              "has a tile with %s of %d bytes, not a multiple of %d",
              by_column ? "columns" : "rows", along * npu_size_of(tile->type),
              fractal_width(tile) * npu_size_of(tile->type));
  NPU_REQUIRE(m, tile->memory == NPU_UB || lines % NPU_FRACTAL_ROWS == 0,
              "has a %dx%d tile, which is not whole fractals", tile->rows, tile->cols);
}

static void check_fits(npu_machine_t *m, const npu_tile_t *tile, int64_t bytes) {
  if (tile->address <= npu_capacities[tile->memory] - bytes) return;
  npu_fail(m, "out of bounds",
           "has a tile of %" PRId64 " bytes at %s byte %" PRId64 ", past the end at %d", bytes,
           npu_memory_names[tile->memory], tile->address, npu_capacities[tile->memory]);
}

void npu_check_tile(npu_machine_t *m, const npu_tile_t *tile) {
  const char *memory = npu_memory_names[tile->memory];
  NPU_REQUIRE(m, m->buffers[m->core->index][tile->memory], "uses %s, which this core lacks",
              memory);
  check_layout(m, tile);
  NPU_REQUIRE(m, tile->address >= 0, "has a tile that TASSIGN has not placed");
  NPU_REQUIRE(m, tile->address % NPU_BLOCK_BYTES == 0,
              "has a tile at %s byte %" PRId64 ", which is not aligned to 32", memory,
              tile->address);
  check_fits(m, tile, tile->must_fit_whole ? bytes_of(tile) : 1);
  NPU_REQUIRE(m,
              tile->valid_rows > 0 && tile->valid_rows <= tile->rows && tile->valid_cols > 0 &&
                  tile->valid_cols <= tile->cols,
              "has a %dx%d tile whose valid region is %dx%d", tile->rows, tile->cols,
              tile->valid_rows, tile->valid_cols);
}

void npu_require_type(npu_machine_t *m, const npu_tile_t *tile, unsigned types) {
  NPU_REQUIRE(m, types & NPU_TYPE(tile->type), "does not take %s here", npu_type_name(tile->type));
}

void npu_require_rows(npu_machine_t *m, const npu_tile_t *tile, npu_type_t type, int rows,
                      int cols) {
  NPU_REQUIRE(m, tile->layout == NPU_ROW_MAJOR, "needs row-major tiles in UB");
  npu_require_type(m, tile, NPU_TYPE(type));
  NPU_REQUIRE(m, tile->valid_rows == rows && tile->valid_cols == cols,
              "needs a valid region of %dx%d, not %dx%d", rows, cols, tile->valid_rows,
              tile->valid_cols);
}

// Column ranges of one row-major tile have spans that meet, but no byte in common.
static bool are_side_by_side(const npu_tile_t *a, const npu_tile_t *b, int64_t pitch) {
  int64_t gap = ((b->address - a->address) % pitch + pitch) % pitch;
  return gap >= (int64_t)a->valid_cols * npu_size_of(a->type) &&
         pitch - gap >= (int64_t)b->valid_cols * npu_size_of(b->type);
}

void npu_require_apart(npu_machine_t *m, const npu_tile_t *a, const npu_tile_t *b,
                       bool may_coincide) {
  if (!a || !b || a->memory != b->memory || !spans_meet(npu_span_of(a), npu_span_of(b))) return;
  npu_matrix_t x = lay_out(a, NULL);
  npu_matrix_t y = lay_out(b, NULL);
  bool same_pitch = a->layout == b->layout && x.down.inner == y.down.inner;
  bool in_step = (same_pitch || (a->valid_rows == 1 && b->valid_rows == 1)) &&
                 x.across.inner == y.across.inner;
  if (may_coincide && in_step && a->address == b->address) return;
  if (same_pitch && a->layout == NPU_ROW_MAJOR && are_side_by_side(a, b, x.down.inner)) return;
  npu_fail(m, "overlap", "has operands at %s bytes %" PRId64 " and %" PRId64 " that overlap",
           npu_memory_names[a->memory], a->address, b->address);
}

static void touch(npu_machine_t *m, const npu_tile_t *tile, npu_matrix_t region,
                  npu_access_t access) {
  if (region.rows == 0 || region.cols == 0) return;
  const uint8_t *first = m->buffers[m->core->index][tile->memory] + tile->address;
  const uint8_t *last = npu_at(&region, region.rows - 1, region.cols - 1);
  check_fits(m, tile, last - first + npu_size_of(region.type));
  npu_touch(m, tile, region, access);
}

npu_matrix_t npu_reading(npu_machine_t *m, const npu_tile_t *tile, npu_matrix_t region) {
  touch(m, tile, region, NPU_READS);
  return region;
}

static void check_not_kept(npu_machine_t *m, const npu_tile_t *tile) {
  for (int i = 0; i < m->core->kept_count; ++i) {
    const npu_kept_t *kept = &m->core->kept[i];
    if (kept->memory != tile->memory || !spans_meet(kept->span, npu_span_of(tile))) continue;
    npu_fail(m, "overlap",
             "overwrites the value at %s byte %d that line %d keeps for later: it needs more "
             "copies or less lookahead",
             npu_memory_names[tile->memory], kept->span.begin, kept->site.line);
  }
}

npu_matrix_t npu_writing(npu_machine_t *m, npu_tile_t *tile, npu_matrix_t region) {
  check_not_kept(m, tile);
  npu_current_event(m)->written = npu_span_of(tile);
  touch(m, tile, region, NPU_WRITES);
  tile->written_by = m->event_count;
  return region;
}

void npu_use_scratch(npu_machine_t *m, const npu_instruction_t *in, const npu_tile_t *scratch,
                     int bytes) {
  NPU_REQUIRE(m, scratch->memory == NPU_UB && bytes_of(scratch) >= bytes,
              "needs %d bytes of scratch in UB, and has %" PRId64, bytes, bytes_of(scratch));
  const npu_tile_t used = {NPU_UB,
                           NPU_U8,
                           .rows = 1,
                           .cols = bytes,
                           .valid_rows = 1,
                           .valid_cols = bytes,
                           .address = scratch->address};
  const npu_tile_t *operands[] = {in->dst, in->a, in->b, in->extra};
  for (int i = 0; i < 4; ++i) {
    if (!operands[i] || !spans_meet(npu_span_of(operands[i]), npu_span_of(&used))) continue;
    npu_fail(m, "overlap", "has scratch at UB byte %" PRId64 " over its operand at %" PRId64,
             used.address, operands[i]->address);
  }
  check_not_kept(m, &used);
  npu_matrix_t region = npu_whole(m, &used);
  touch(m, &used, region, NPU_CLOBBERS);
  npu_poison(region.base, bytes);
}

void *npu_tile_element(npu_tile_t *tile, int64_t index, bool writes, npu_site_t site) {
  npu_machine_t *m = npu_enter(writes ? "SetValue" : "GetValue", site);
  npu_check_tile(m, tile);
  NPU_REQUIRE(m, tile->memory == NPU_UB, "reaches only UB");
  NPU_REQUIRE(m, index < (int64_t)tile->rows * tile->cols,
              "has index %" PRId64 ", outside its %dx%d tile", index, tile->rows, tile->cols);
  npu_issue(m, NPU_PIPE_S, (npu_cost_t){1, 0});
  npu_matrix_t element = npu_part(npu_whole(m, tile), 0, 0, 1, 1);
  element.base += index * npu_size_of(tile->type);
  return (writes ? npu_writing(m, tile, element) : npu_reading(m, tile, element)).base;
}

void npu_keep(const npu_tile_t *tile, npu_site_t site) {
  npu_machine_t *m = npu_enter("TD_KEEP", site);
  npu_check_tile(m, tile);
  NPU_REQUIRE(m, m->core->kept_count < NPU_KEPT_TILES, "keeps over %d tiles", NPU_KEPT_TILES);
  m->core->kept[m->core->kept_count++] = (npu_kept_t){tile->memory, npu_span_of(tile), site};
}

void npu_drop(const npu_tile_t *tile, npu_site_t site) {
  npu_machine_t *m = npu_enter("TD_DROP", site);
  npu_core_t *core = m->core;
  for (int i = 0; i < core->kept_count; ++i) {
    if (core->kept[i].memory != tile->memory || core->kept[i].span.begin != tile->address) continue;
    core->kept[i] = core->kept[--core->kept_count];
    return;
  }
  npu_fail(m, "overlap", "names a tile that holds no kept value");
}
