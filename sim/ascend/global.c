// Loads and stores between global memory and the cores.
//
// A column-major transfer is the row-major transfer of the transpose, so only that is written out.
#include <inttypes.h>
#include <string.h>

#include "sim/ascend/cost.h"
#include "sim/ascend/execute.h"
#include "sim/ascend/hazards.h"
#include "sim/ascend/memory.h"
#include "sim/ascend/sync.h"
#include "sim/ascend/tile.h"

enum { MAX_BURSTS = 4095, MAX_L1_STRIDE = 65535 };

// A view as a stack of equal matrices whose rows are contiguous.
typedef struct {
  const npu_view_t *view;
  bool is_transposed;
  int64_t layers, rows, cols, stride;
} window_t;

static void check_stride(npu_machine_t *m, const window_t *w, npu_memory_t memory) {
  if (w->rows == 1) return;
  // Loads to L1 take a 16-bit stride. The others take the gap between rows, as unsigned bytes.
  int64_t least = memory == NPU_L1 ? 1 : w->cols;
  int64_t most = memory == NPU_L1 ? MAX_L1_STRIDE : UINT32_MAX / npu_size_of(w->view->type);
  if (most > INT32_MAX) most = INT32_MAX;
  NPU_REQUIRE(m, w->stride >= least && w->stride <= most,
              "takes a stride of %" PRId64 " to %" PRId64 " elements here, not %" PRId64, least,
              most, w->stride);
}

static window_t open_window(npu_machine_t *m, const npu_view_t *view, const npu_tile_t *tile) {
  bool flip = view->layout == NPU_COL_MAJOR;
  NPU_REQUIRE(m, flip == npu_is_by_column(tile),
              "cannot transpose: ND goes with row-major and NZ tiles, DN with column-major and ZN");
  for (int axis = 0; axis < 5; ++axis) {
    NPU_REQUIRE(m, view->shape[axis] > 0 && view->shape[axis] <= NPU_UB_BYTES,
                "has a view of extent %" PRId64, view->shape[axis]);
  }
  window_t w = {view,
                flip,
                view->shape[0] * view->shape[1] * view->shape[2],
                view->shape[flip ? 4 : 3],
                view->shape[flip ? 3 : 4],
                view->stride[flip ? 4 : 3]};
  int lines = flip ? tile->valid_cols : tile->valid_rows;
  NPU_REQUIRE(m,
              w.layers <= lines && w.layers * w.rows == lines &&
                  w.cols == (flip ? tile->valid_rows : tile->valid_cols),
              "has a view whose shape is not the tile's valid %dx%d", tile->valid_rows,
              tile->valid_cols);
  NPU_REQUIRE(m, w.cols == 1 || view->stride[flip ? 3 : 4] == 1, "needs an innermost stride of 1");
  NPU_REQUIRE(m, tile->memory == NPU_UB || w.layers == 1, "takes only a two-dimensional view");
  NPU_REQUIRE(m, tile->memory != NPU_UB || (flip ? w.rows : tile->rows) <= MAX_BURSTS,
              "moves at most %d rows", MAX_BURSTS);
  check_stride(m, &w, tile->memory);
  return w;
}

static npu_matrix_t oriented(const window_t *w, npu_matrix_t matrix) {
  return w->is_transposed ? npu_transposed(matrix) : matrix;
}

static npu_matrix_t global_layer(const window_t *w, int64_t layer) {
  const npu_view_t *view = w->view;
  int64_t size = npu_size_of(view->type);
  uint8_t *base = view->data;
  for (int axis = 2; axis >= 0; layer /= view->shape[axis--]) {
    base += layer % view->shape[axis] * view->stride[axis] * size;
  }
  return (npu_matrix_t){base,
                        view->type,
                        npu_even_axis(w->rows == 1 ? 0 : w->stride * size),
                        npu_even_axis(size),
                        (int)w->rows,
                        (int)w->cols};
}

static npu_matrix_t tile_layer(const window_t *w, npu_matrix_t tile, int64_t layer) {
  return npu_part(tile, (int)(layer * w->rows), 0, (int)w->rows, (int)w->cols);
}

static npu_region_t locate(npu_machine_t *m, npu_matrix_t global) {
  int size = npu_size_of(global.type);
  size_t bytes = npu_at(&global, global.rows - 1, global.cols - 1) + size - global.base;
  npu_region_t region = npu_memory_find(global.base, bytes);
  if (region == NPU_UNMAPPED) {
    npu_fail(m, "out of bounds", "reaches %zu bytes at %p, which no one allocation holds", bytes,
             (void *)global.base);
  }
  NPU_REQUIRE(m, (uintptr_t)global.base % size == 0, "has a misaligned address in global memory");
  return region;
}

// A row ends on a block boundary. The rest of that block is zero in L1; in UB it is the tile's
// padding, or else arbitrary.
static void pad_row_ends(npu_machine_t *m, npu_tile_t *tile, npu_matrix_t loaded) {
  int spare = round_up(loaded.cols, npu_per_block(tile->type)) - loaded.cols;
  if (spare == 0) return;
  npu_matrix_t rest = npu_writing(m, tile, npu_part(loaded, 0, loaded.cols, loaded.rows, spare));
  if (tile->memory == NPU_L1 || tile->pad != NPU_PAD_NONE) {
    npu_fill(rest, tile->memory == NPU_L1 ? 0 : npu_pad_value(tile));
    return;
  }
  uint64_t storage;
  npu_matrix_t junk = npu_constant(tile->type, 0, &storage);
  npu_poison(&storage, sizeof storage);
  npu_copy(rest, junk);
}

// PTO-ISA leaves the rest of a tile unspecified after a load. The A2/A3 library happens to keep it,
// and the vendor's CPU simulator clears it. This does not count as a write: TFILLPAD may pad a
// tile in L1 without waiting for its load.
static void poison_tile(npu_machine_t *m, const npu_tile_t *tile) {
  bool is_whole = tile->valid_rows == tile->rows && tile->valid_cols == tile->cols;
  if (is_whole || m->kernel->is_first_revision) return;
  int64_t bytes = (int64_t)tile->rows * tile->cols * npu_size_of(tile->type);
  npu_poison(npu_whole(m, tile).base, min64(bytes, npu_capacities[tile->memory] - tile->address));
}

void npu_load(npu_machine_t *m, const npu_instruction_t *in) {
  npu_tile_t *tile = in->dst;
  NPU_REQUIRE(m, tile->memory == NPU_UB || tile->memory == NPU_L1, "cannot move GM to %s",
              npu_memory_names[tile->memory]);
  NPU_REQUIRE(m, npu_size_of(tile->type) == npu_size_of(in->view->type), "cannot convert");
  if (tile->memory == NPU_L1) npu_require_type(m, tile, NPU_UP_TO_32_BITS);
  window_t w = open_window(m, in->view, tile);
  npu_matrix_t dst = oriented(&w, npu_valid(m, tile));
  npu_issue(m, NPU_PIPE_MTE2, npu_transfer_cost(m, NPU_GM, tile->memory, dst));
  poison_tile(m, tile);
  npu_writing(m, tile, dst);
  for (int64_t layer = 0; layer < w.layers; ++layer) {
    npu_matrix_t src = global_layer(&w, layer);
    if (locate(m, src) == NPU_TENSOR) m->input_holds_poison |= npu_holds_poison(src);
    npu_touch(m, NULL, src, NPU_READS);
    npu_copy(tile_layer(&w, dst, layer), src);
  }
  pad_row_ends(m, tile, dst);
}

static void store_row(npu_machine_t *m, npu_matrix_t dst, npu_matrix_t src, bool accumulates) {
  size_t bytes = (size_t)dst.cols * npu_size_of(dst.type);
  npu_matrix_t staged = dst;
  staged.base = (uint8_t *)m->rows[2];
  if (accumulates || npu_size_of(dst.type) != npu_size_of(src.type)) {
    npu_read_row(&src, 0, dst.cols, m->rows[0]);
    if (accumulates) npu_read_row(&dst, 0, dst.cols, m->rows[1]);
    for (int col = 0; accumulates && col < dst.cols; ++col) m->rows[0][col] += m->rows[1][col];
    npu_write_row(&staged, 0, dst.cols, m->rows[0]);
  } else {
    npu_copy(staged, src);
  }
  npu_access_t plain = memcmp(dst.base, staged.base, bytes) == 0 ? NPU_RESTATES : NPU_WRITES;
  npu_touch(m, NULL, dst, accumulates ? NPU_ATOMIC : plain);
  memcpy(dst.base, staged.base, bytes);
}

static void check_store_types(npu_machine_t *m, const npu_instruction_t *in) {
  npu_type_t from = in->a->type;
  npu_type_t to = in->view->type;
  bool allowed = in->a->memory == NPU_UB ? npu_size_of(from) == npu_size_of(to)
                                         : from == to || (from == NPU_F32 && npu_is_float(to));
  NPU_REQUIRE(m, allowed, "cannot convert %s to %s", npu_type_name(from), npu_type_name(to));
  unsigned addable = NPU_NUMBERS | NPU_TYPE(NPU_BF16) | NPU_TYPE(NPU_I8);
  NPU_REQUIRE(m, in->arith == NPU_COPY || (addable & NPU_TYPE(to)), "cannot add %s atomically",
              npu_type_name(to));
}

void npu_store(npu_machine_t *m, const npu_instruction_t *in) {
  const npu_tile_t *tile = in->a;
  NPU_REQUIRE(m, tile->memory == NPU_UB || tile->memory == NPU_L0C, "cannot move %s to GM",
              npu_memory_names[tile->memory]);
  check_store_types(m, in);
  window_t w = open_window(m, in->view, tile);
  npu_matrix_t src = oriented(&w, npu_valid(m, tile));
  npu_issue(m, tile->memory == NPU_UB ? NPU_PIPE_MTE3 : NPU_PIPE_FIX,
            npu_transfer_cost(m, tile->memory, NPU_GM, src));
  npu_reading(m, tile, src);
  for (int64_t layer = 0; layer < w.layers; ++layer) {
    npu_matrix_t dst = global_layer(&w, layer);
    npu_matrix_t part = tile_layer(&w, src, layer);
    if (locate(m, dst) == NPU_TENSOR && !m->input_holds_poison && npu_holds_poison(part)) {
      npu_fail(m, "stale data", "stores a NaN that comes from bytes which nothing has written");
    }
    for (int row = 0; row < dst.rows; ++row) {
      store_row(m, npu_part(dst, row, 0, 1, dst.cols), npu_part(part, row, 0, 1, dst.cols),
                in->arith == NPU_ADD);
    }
  }
}

void npu_global_element(const void *address, int size, bool writes, npu_site_t site) {
  npu_machine_t *m = npu_enter(writes ? "a scalar store" : "a scalar load", site);
  npu_matrix_t bytes = {(uint8_t *)address, NPU_U8, npu_even_axis(0), npu_even_axis(1), 1, size};
  locate(m, bytes);
  npu_issue(m, NPU_PIPE_S, (npu_cost_t){1, 0});
  // A scalar store is indivisible, so any number of cores may report a failure in one word.
  npu_touch(m, NULL, bytes, writes ? NPU_ATOMIC : NPU_READS);
}
