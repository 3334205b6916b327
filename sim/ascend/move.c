// Instructions that move or fill elements on chip without computing on them.
#include "sim/ascend/cost.h"
#include "sim/ascend/execute.h"
#include "sim/ascend/sync.h"
#include "sim/ascend/tile.h"

double npu_pad_value(const npu_tile_t *tile) {
  if (tile->pad == NPU_PAD_MAX) return npu_highest(tile->type);
  return tile->pad == NPU_PAD_MIN ? npu_lowest(tile->type) : 0;
}

// Transposing works on squares, which takes two fractals unless elements have 16 bits.
static void check_fractal_alignment(npu_machine_t *m, const npu_instruction_t *in) {
  const npu_tile_t *src = in->a;
  int width = npu_per_block(src->type);
  int row_unit = src->layout == NPU_NZ ? NPU_FRACTAL_ROWS : width;
  int col_unit = src->layout == NPU_NZ ? width : NPU_FRACTAL_ROWS;
  if ((src->layout == NPU_ZN) != (in->dst->layout == NPU_ZN)) {
    row_unit = col_unit = round_up(width, NPU_FRACTAL_ROWS);
  }
  NPU_REQUIRE(m,
              (in->row | src->rows | in->dst->rows) % row_unit == 0 &&
                  (in->col | src->cols | in->dst->cols) % col_unit == 0,
              "needs shapes and an offset in multiples of %dx%d", row_unit, col_unit);
}

// Moves the whole destination, whatever its valid region.
static void move_l1_to_l0(npu_machine_t *m, const npu_instruction_t *in) {
  npu_require_type(m, in->dst, NPU_TYPE(in->a->type));
  check_fractal_alignment(m, in);
  npu_matrix_t dst = npu_whole(m, in->dst);
  npu_matrix_t src = npu_part(npu_whole(m, in->a), in->row, in->col, dst.rows, dst.cols);
  npu_issue(m, NPU_PIPE_MTE1, npu_transfer_cost(m, NPU_L1, in->dst->memory, dst));
  npu_retire_in_order(m);
  npu_reading(m, in->a, src);
  npu_copy(npu_writing(m, in->dst, dst), src);
}

static void move_l0c_to_l1(npu_machine_t *m, const npu_instruction_t *in) {
  NPU_REQUIRE(m, in->form == NPU_MOVE && in->dst->layout == NPU_NZ,
              "is modelled from L0C only as a TMOV to an NZ tile");
  npu_require_type(m, in->a, NPU_TYPE(NPU_F32));
  npu_require_type(m, in->dst, NPU_TYPE(NPU_F16) | NPU_TYPE(NPU_BF16));
  npu_matrix_t src = npu_whole(m, in->a);
  src.cols = round_up(in->a->valid_cols, npu_per_block(in->dst->type));
  npu_issue(m, NPU_PIPE_FIX, npu_transfer_cost(m, NPU_L0C, NPU_L1, src));
  npu_reading(m, in->a, src);
  npu_matrix_t dst =
      npu_writing(m, in->dst, npu_part(npu_whole(m, in->dst), 0, 0, src.rows, src.cols));
  for (int row = 0; row < src.rows; ++row) {
    npu_read_row(&src, row, src.cols, m->rows[0]);
    npu_write_row(&dst, row, src.cols, m->rows[0]);
  }
}

// Moves whole blocks, so it may write past the valid region.
static void move_in_ub(npu_machine_t *m, const npu_instruction_t *in) {
  npu_require_type(m, in->dst, NPU_TYPE(in->a->type));
  bool is_column = in->dst->layout == NPU_COL_MAJOR;
  NPU_REQUIRE(m, in->dst->layout == in->a->layout && (!is_column || in->a->cols == 1),
              "moves row-major tiles or single columns within UB");
  int block = npu_per_block(in->dst->type);
  NPU_REQUIRE(m, (is_column ? in->row : in->col) % block == 0, "must start on a 32-byte boundary");
  npu_require_apart(m, in->dst, in->a, in->row == 0 && in->col == 0);
  int rows = in->dst->valid_rows;
  int cols = in->dst->valid_cols;
  if (in->form == NPU_MOVE) {
    rows = min64(rows, in->a->valid_rows);
    cols = min64(cols, in->a->valid_cols);
  }
  rows = round_up(rows, is_column ? block : 1);
  cols = round_up(cols, is_column ? 1 : block);
  npu_issue(m, NPU_PIPE_V, npu_vector_cost(in));
  npu_matrix_t src =
      npu_reading(m, in->a, npu_part(npu_whole(m, in->a), in->row, in->col, rows, cols));
  npu_copy(npu_writing(m, in->dst, npu_part(npu_whole(m, in->dst), 0, 0, rows, cols)), src);
}

void npu_move(npu_machine_t *m, const npu_instruction_t *in) {
  const npu_tile_t *dst = in->dst;
  const npu_tile_t *src = in->a;
  NPU_REQUIRE(m, in->form != NPU_MOVE || (dst->rows == src->rows && dst->cols == src->cols),
              "needs tiles of one shape");
  NPU_REQUIRE(m, in->row + dst->rows <= src->rows && in->col + dst->cols <= src->cols,
              "reaches past the end of its source");
  if (src->memory == NPU_L1 && (dst->memory == NPU_L0A || dst->memory == NPU_L0B)) {
    move_l1_to_l0(m, in);
  } else if (src->memory == NPU_L0C && dst->memory == NPU_L1) {
    move_l0c_to_l1(m, in);
  } else {
    NPU_REQUIRE(m, src->memory == NPU_UB && dst->memory == NPU_UB, "cannot move %s to %s",
                npu_memory_names[src->memory], npu_memory_names[dst->memory]);
    move_in_ub(m, in);
  }
}

// Fills `region` outside its first `rows` x `cols` elements.
static void pad_around(npu_machine_t *m, npu_tile_t *tile, npu_matrix_t region, int rows, int cols,
                       double value) {
  npu_fill(npu_writing(m, tile, npu_part(region, 0, cols, rows, region.cols - cols)), value);
  if (rows >= region.rows) return;
  npu_fill(npu_writing(m, tile, npu_part(region, rows, 0, region.rows - rows, region.cols)), value);
}

static void pad_in_l1(npu_machine_t *m, npu_tile_t *tile) {
  NPU_REQUIRE(m, tile->layout == NPU_NZ && tile->pad <= NPU_PAD_ZERO,
              "pads only NZ tiles in L1, and only with zero");
  int cols = round_up(tile->valid_cols, npu_per_block(tile->type));
  npu_matrix_t whole = npu_whole(m, tile);
  npu_matrix_t filled = npu_part(whole, 0, 0, 1, tile->rows * tile->cols - tile->valid_rows * cols);
  npu_issue(m, NPU_PIPE_MTE2, npu_transfer_cost(m, NPU_L1, NPU_L1, filled));
  pad_around(m, tile, whole, tile->valid_rows, cols, 0);
}

static void pad_in_ub(npu_machine_t *m, const npu_instruction_t *in) {
  npu_tile_t *dst = in->dst;
  const npu_tile_t *src = in->a;
  NPU_REQUIRE(m, dst->pad != NPU_PAD_NONE, "needs a destination with a padding value");
  NPU_REQUIRE(m,
              dst->layout == NPU_ROW_MAJOR && src->layout == NPU_ROW_MAJOR &&
                  dst->rows == src->rows && dst->cols == src->cols &&
                  npu_size_of(dst->type) == npu_size_of(src->type),
              "needs row-major tiles of one shape");
  npu_require_apart(m, dst, src, true);
  // A source with the same padding is trusted to have had its last block padded by its load.
  int cols = round_up(src->valid_cols, src->pad == dst->pad ? npu_per_block(src->type) : 1);
  npu_issue(m, NPU_PIPE_V, npu_vector_cost(in));
  npu_matrix_t kept = npu_reading(m, src, npu_part(npu_whole(m, src), 0, 0, src->valid_rows, cols));
  npu_matrix_t region = npu_part(npu_whole(m, dst), 0, 0, dst->valid_rows, dst->cols);
  npu_copy(npu_writing(m, dst, npu_part(region, 0, 0, kept.rows, cols)), kept);
  pad_around(m, dst, region, kept.rows, cols, npu_pad_value(dst));
}

void npu_fill_pad(npu_machine_t *m, const npu_instruction_t *in) {
  npu_require_type(m, in->dst, NPU_UP_TO_32_BITS);
  if (in->dst->memory == NPU_L1) {
    pad_in_l1(m, in->dst);
  } else {
    pad_in_ub(m, in);
  }
}

void npu_fill_tile(npu_machine_t *m, const npu_instruction_t *in) {
  npu_tile_t *dst = in->dst;
  NPU_REQUIRE(m, dst->memory == NPU_UB || dst->memory == NPU_L1, "fills only UB and L1");
  npu_require_type(m, dst, NPU_UP_TO_32_BITS);
  npu_matrix_t region = dst->memory == NPU_UB ? npu_valid(m, dst) : npu_whole(m, dst);
  if (dst->memory == NPU_UB) {
    npu_issue(m, NPU_PIPE_V, npu_vector_cost(in));
  } else {
    npu_issue(m, NPU_PIPE_MTE2, npu_transfer_cost(m, NPU_L1, NPU_L1, region));
  }
  npu_fill(npu_writing(m, dst, region), in->scalar);
}

void npu_transpose(npu_machine_t *m, const npu_instruction_t *in) {
  const npu_tile_t *src = in->a;
  npu_require_type(m, src, NPU_UP_TO_32_BITS);
  npu_require_rows(m, src, src->type, src->valid_rows, src->valid_cols);
  npu_require_rows(m, in->dst, src->type, src->valid_cols, src->valid_rows);
  npu_require_apart(m, in->dst, src, false);
  npu_issue(m, NPU_PIPE_V, npu_vector_cost(in));
  int size = npu_size_of(src->type);
  npu_use_scratch(m, in, in->scratch,
                  src->valid_cols * round_up(src->valid_rows, size == 1 ? 32 : 16) * size);
  npu_matrix_t from = npu_reading(m, src, npu_valid(m, src));
  npu_copy(npu_writing(m, in->dst, npu_valid(m, in->dst)), npu_transposed(from));
}
