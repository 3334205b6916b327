// The vector unit: elementwise work, broadcasts, reductions, comparisons and selection.
#include <string.h>

#include "sim/ascend/arith.h"
#include "sim/ascend/cost.h"
#include "sim/ascend/execute.h"
#include "sim/ascend/sync.h"
#include "sim/ascend/tile.h"

// Where the vendor's library spreads a column when the instruction brings no scratch.
static const npu_tile_t library_scratch = {NPU_UB, NPU_U8, .rows = 1, .cols = 8 << 10,
                                           .address = 184 << 10};

static void begin(npu_machine_t *m, const npu_instruction_t *in) {
  const npu_tile_t *dst = in->dst;
  npu_require_type(m, dst, npu_types_with(in->arith));
  npu_require_rows(m, dst, dst->type, dst->valid_rows, dst->valid_cols);
  npu_issue(m, NPU_PIPE_V, npu_vector_cost(in));
}

// A source with the extents and type of `like`: the tile, or the scalar where there is none.
static npu_matrix_t full_source(npu_machine_t *m, const npu_instruction_t *in,
                                const npu_tile_t *tile, const npu_tile_t *like) {
  if (!tile) return npu_constant(like->type, in->scalar, &m->scalar);
  npu_require_rows(m, tile, like->type, like->valid_rows, like->valid_cols);
  npu_require_apart(m, in->dst, tile, in->arith != NPU_XOR);
  return npu_reading(m, tile, npu_valid(m, tile));
}

static void combine(npu_machine_t *m, const npu_instruction_t *in, npu_matrix_t a, npu_matrix_t b) {
  npu_matrix_t dst = npu_writing(m, in->dst, npu_valid(m, in->dst));
  for (int row = 0; row < dst.rows; ++row) {
    npu_read_row(&a, row, dst.cols, m->rows[0]);
    npu_read_row(&b, row, dst.cols, m->rows[1]);
    npu_apply(in->arith, dst.type, m->rows[0], m->rows[1], dst.cols);
    npu_write_row(&dst, row, dst.cols, m->rows[0]);
  }
}

void npu_elementwise(npu_machine_t *m, const npu_instruction_t *in) {
  begin(m, in);
  const npu_tile_t *dst = in->dst;
  if (in->scratch) {
    npu_use_scratch(m, in, in->scratch, dst->valid_rows * dst->cols * npu_size_of(dst->type));
  }
  npu_matrix_t a = full_source(m, in, in->a, dst);
  combine(m, in, a, full_source(m, in, in->b, dst));
}

// The first `rows` x `cols` of a tile that is about to be repeated.
static npu_matrix_t repeated_source(npu_machine_t *m, const npu_instruction_t *in,
                                    const npu_tile_t *tile, int rows, int cols) {
  npu_require_type(m, tile, NPU_TYPE(in->dst->type));
  NPU_REQUIRE(m, tile->valid_rows >= rows && tile->valid_cols >= cols,
              "needs %dx%d valid elements to repeat", rows, cols);
  npu_require_apart(m, in->dst, tile, false);
  return npu_reading(m, tile, npu_part(npu_whole(m, tile), 0, 0, rows, cols));
}

// The source that a broadcast repeats. It may be either; the other has the destination's extents.
static const npu_tile_t *repeated_operand(const npu_instruction_t *in) {
  bool a_is_full = in->a->layout == NPU_ROW_MAJOR && in->a->valid_rows == in->dst->valid_rows &&
                   in->a->valid_cols == in->dst->valid_cols;
  return in->b && a_is_full ? in->b : in->a;
}

static void expand(npu_machine_t *m, const npu_instruction_t *in, npu_matrix_t repeated) {
  if (!in->b) {
    npu_copy(npu_writing(m, in->dst, npu_valid(m, in->dst)), repeated);
  } else if (repeated_operand(in) == in->b) {
    combine(m, in, full_source(m, in, in->a, in->dst), repeated);
  } else {
    combine(m, in, repeated, full_source(m, in, in->b, in->dst));
  }
}

// From 256 rows up, the vendor's library spreads a column in batches of 240 rows. It counts the
// batches after rounding the rows up to 8, so it writes all 240 of a last batch that is short by
// fewer than 8.
enum { MAX_UNBATCHED_ROWS = 255, BATCH_ROWS = 240 };

static void check_last_batch(npu_machine_t *m, const npu_tile_t *dst) {
  int rows = round_up(dst->valid_rows, 8);
  if (dst->valid_rows <= MAX_UNBATCHED_ROWS || rows % BATCH_ROWS != 0 || rows <= dst->rows ||
      m->kernel->is_first_revision) {
    return;
  }
  npu_fail(m, "out of bounds", "writes %d rows, in batches of %d, to a tile of %d", rows,
           BATCH_ROWS, dst->rows);
}

// Arithmetic repeats one 32-byte block along each row, so a column is first spread into blocks.
void npu_row_expand(npu_machine_t *m, const npu_instruction_t *in) {
  begin(m, in);
  const npu_tile_t *tile = repeated_operand(in);
  int rows = in->dst->valid_rows;
  int width = 1;
  if (!in->b) {
    if (!npu_expands_by_blocks(in)) npu_involve_scalar_unit(m);
  } else if (tile->layout == NPU_COL_MAJOR) {
    check_last_batch(m, in->dst);
    npu_use_scratch(
        m, in, in->scratch ? in->scratch : &library_scratch,
        (rows <= MAX_UNBATCHED_ROWS ? round_up(rows, 8) : BATCH_ROWS) * NPU_BLOCK_BYTES);
  } else {
    width = npu_per_block(tile->type);
    NPU_REQUIRE(m, tile->cols == width && !in->scratch,
                "repeats a column-major column, or without scratch rows of 32 bytes");
  }
  npu_matrix_t repeated = repeated_source(m, in, tile, rows, width);
  repeated.across = (npu_axis_t){__builtin_ctz(width), repeated.across.inner, 0};
  expand(m, in, repeated);
}

void npu_col_expand(npu_machine_t *m, const npu_instruction_t *in) {
  begin(m, in);
  const npu_tile_t *tile = repeated_operand(in);
  NPU_REQUIRE(m, tile->layout == NPU_ROW_MAJOR, "repeats a row of a row-major tile");
  npu_matrix_t repeated = repeated_source(m, in, tile, 1, in->dst->valid_cols);
  repeated.down = npu_even_axis(0);
  expand(m, in, repeated);
}

void npu_iota(npu_machine_t *m, const npu_instruction_t *in) {
  npu_require_type(m, in->dst, NPU_WORDS);
  int count = in->dst->valid_cols;
  npu_require_rows(m, in->dst, in->dst->type, 1, count);
  npu_issue(m, NPU_PIPE_S, (npu_cost_t){count, 0});  // The library writes it a scalar at a time.
  npu_matrix_t dst = npu_writing(m, in->dst, npu_valid(m, in->dst));
  for (int i = 0; i < count; ++i) m->rows[0][i] = in->scalar + i * in->mode;
  npu_write_row(&dst, 0, count, m->rows[0]);
}

static npu_matrix_t begin_reduction(npu_machine_t *m, const npu_instruction_t *in) {
  const npu_tile_t *src = in->a;
  npu_require_type(m, src, NPU_NUMBERS);
  npu_require_rows(m, src, in->dst->type, src->valid_rows, src->valid_cols);
  npu_require_apart(m, in->dst, src, false);
  npu_issue(m, NPU_PIPE_V, npu_vector_cost(in));
  return npu_reading(m, src, npu_valid(m, src));
}

static void fold_rows(npu_machine_t *m, npu_arith_t arith, npu_matrix_t dst, npu_matrix_t src) {
  npu_read_row(&src, 0, src.cols, m->rows[0]);
  for (int row = 1; row < src.rows; ++row) {
    npu_read_row(&src, row, src.cols, m->rows[1]);
    npu_apply(arith, src.type, m->rows[0], m->rows[1], src.cols);
  }
  npu_write_row(&dst, 0, src.cols, m->rows[0]);
}

// Rows longer than one repeat are first folded, into rows of the scratch tile.
static int row_reduction_scratch(npu_machine_t *m, const npu_instruction_t *in) {
  const npu_tile_t *src = in->a;
  int size = npu_size_of(src->type);
  if (!npu_is_float(src->type)) return NPU_BLOCK_BYTES;
  if (npu_reduces_by_groups(in)) return src->rows * src->cols * size / 8;
  if (src->valid_cols * size <= NPU_REPEAT_BYTES) return 0;
  int repeats = src->valid_cols * size / NPU_REPEAT_BYTES;
  int needed = (in->arith == NPU_ADD && repeats > 1 ? repeats / 2 : 1) * NPU_REPEAT_BYTES;
  int pitch = in->scratch->cols * size;
  NPU_REQUIRE(m, pitch >= needed, "needs scratch rows of %d bytes, not %d", needed, pitch);
  return (src->valid_rows - 1) * pitch + needed;
}

void npu_row_reduce(npu_machine_t *m, const npu_instruction_t *in) {
  npu_tile_t *dst = in->dst;
  NPU_REQUIRE(
      m, dst->valid_rows == in->a->valid_rows && (dst->layout == NPU_ROW_MAJOR || dst->cols == 1),
      "needs a destination with one valid element for each row");
  npu_matrix_t src = begin_reduction(m, in);
  if (!npu_is_float(src.type)) npu_involve_scalar_unit(m);
  int scratch_bytes = row_reduction_scratch(m, in);
  if (scratch_bytes) npu_use_scratch(m, in, in->scratch, scratch_bytes);
  npu_matrix_t column = npu_writing(m, dst, npu_part(npu_whole(m, dst), 0, 0, src.rows, 1));
  fold_rows(m, in->arith, npu_transposed(column), npu_transposed(src));
}

void npu_col_reduce(npu_machine_t *m, const npu_instruction_t *in) {
  npu_require_rows(m, in->dst, in->a->type, 1, in->a->valid_cols);
  npu_matrix_t src = begin_reduction(m, in);
  fold_rows(m, in->arith, npu_writing(m, in->dst, npu_valid(m, in->dst)), src);
}

// A mask has one bit for each element of `data`, lowest first, and its own row for each row.
static npu_matrix_t mask_bytes(npu_machine_t *m, const npu_tile_t *mask, const npu_tile_t *data,
                               int bits) {
  npu_matrix_t bytes = npu_part(npu_whole(m, mask), 0, 0, data->valid_rows, ceil_div(bits, 8));
  NPU_REQUIRE(
      m,
      mask->layout == NPU_ROW_MAJOR && mask->rows >= bytes.rows && bytes.down.inner >= bytes.cols,
      "needs a row-major mask with %d rows of %d bytes", bytes.rows, bytes.cols);
  bytes.type = NPU_U8;
  bytes.across = npu_even_axis(1);
  return bytes;
}

void npu_compare(npu_machine_t *m, const npu_instruction_t *in) {
  const npu_tile_t *like = in->a;
  npu_require_type(m, in->dst, NPU_TYPE(NPU_U8));
  npu_require_type(m, like, NPU_FLOATS | (in->mode <= NPU_NE ? NPU_TYPE(NPU_I32) : 0));
  npu_issue(m, NPU_PIPE_V, npu_vector_cost(in));
  npu_matrix_t a = full_source(m, in, in->a, like);
  npu_matrix_t b = full_source(m, in, in->b, like);
  int bits = round_up(a.cols, NPU_REPEAT_BYTES / npu_size_of(a.type));  // Whole repeats.
  npu_matrix_t mask = npu_writing(m, in->dst, mask_bytes(m, in->dst, like, bits));
  for (int row = 0; row < a.rows; ++row) {
    npu_read_row(&a, row, a.cols, m->rows[0]);
    npu_read_row(&b, row, a.cols, m->rows[1]);
    uint8_t *bytes = memset(npu_at(&mask, row, 0), 0, mask.cols);
    for (int col = 0; col < a.cols; ++col) {
      bytes[col / 8] |= npu_holds(in->mode, m->rows[0][col], m->rows[1][col]) << col % 8;
    }
  }
}

void npu_select(npu_machine_t *m, const npu_instruction_t *in) {
  npu_require_type(m, in->dst, NPU_WORDS | NPU_FLOATS | NPU_TYPE(NPU_BF16));
  begin(m, in);
  if (!in->b) npu_involve_scalar_unit(m);
  npu_use_scratch(m, in, in->scratch, NPU_BLOCK_BYTES);
  npu_require_apart(m, in->dst, in->extra, false);
  npu_matrix_t a = full_source(m, in, in->a, in->dst);
  npu_matrix_t b = full_source(m, in, in->b, in->dst);
  npu_matrix_t mask = npu_reading(m, in->extra, mask_bytes(m, in->extra, in->dst, a.cols));
  npu_matrix_t dst = npu_writing(m, in->dst, npu_valid(m, in->dst));
  size_t size = npu_size_of(dst.type);
  for (int row = 0; row < dst.rows; ++row) {
    for (int col = 0; col < dst.cols; ++col) {
      bool is_set = *npu_at(&mask, row, col / 8) >> col % 8 & 1;
      memmove(npu_at(&dst, row, col), npu_at(is_set ? &a : &b, row, col), size);
    }
  }
}

// An index counts elements from the start of the table, whatever its shape. The vendor's library
// turns indices into byte offsets: in the destination if that has room, and else in the scratch.
void npu_gather(npu_machine_t *m, const npu_instruction_t *in) {
  const npu_tile_t *table = in->a;
  npu_require_type(m, in->dst, NPU_WORDS | NPU_FLOATS | NPU_TYPE(NPU_BF16));
  npu_require_type(m, in->b, NPU_TYPE(NPU_I32) | NPU_TYPE(NPU_U32));
  npu_require_rows(m, table, in->dst->type, table->valid_rows, table->valid_cols);
  npu_require_rows(m, in->b, in->b->type, in->dst->valid_rows, in->dst->valid_cols);
  npu_require_rows(m, in->scratch, in->b->type, in->dst->valid_rows, in->dst->valid_cols);
  npu_require_apart(m, in->dst, table, false);
  npu_require_apart(m, in->dst, in->b, true);
  begin(m, in);
  size_t size = npu_size_of(table->type);
  if (size < 4) npu_use_scratch(m, in, in->scratch, in->dst->valid_rows * in->dst->cols * 4);
  npu_matrix_t source = npu_reading(m, table, npu_valid(m, table));
  npu_matrix_t indices = npu_reading(m, in->b, npu_valid(m, in->b));
  npu_matrix_t dst = npu_writing(m, in->dst, npu_valid(m, in->dst));
  for (int row = 0; row < dst.rows; ++row) {
    npu_read_row(&indices, row, dst.cols, m->rows[0]);
    for (int col = 0; col < dst.cols; ++col) {
      int64_t index = (int64_t)m->rows[0][col];
      if (index < 0 || index / table->cols >= source.rows || index % table->cols >= source.cols)
        npu_fail(m, "out of bounds", "has index %lld, outside its table", (long long)index);
      memcpy(npu_at(&dst, row, col),
             npu_at(&source, (int)(index / table->cols), (int)(index % table->cols)), size);
    }
  }
}
