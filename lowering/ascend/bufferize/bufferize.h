// What the files of td-ascend-bufferize share. New ops go before the tensor op that they stand for;
// the tensors are deleted together at the end.
#ifndef TDKIT_LOWERING_ASCEND_BUFFERIZE_BUFFERIZE_H
#define TDKIT_LOWERING_ASCEND_BUFFERIZE_BUFFERIZE_H

#include "lowering/ascend/instructions.h"
#include "lowering/ascend/window.h"

typedef struct {
  arena_t *arena;
  ir_builder_t *b;
  map_t buffers;           // Each tensor's buffer. One that has none is computed at each use.
  map_t ranges;            // From the type of a td.range to the one buffer that holds it.
  MlirOperation programs;  // The loop over programs.
  MlirAttribute strips;    // The ASCEND_STRIPS mark that new ops and buffers get, or null.
  map_t unstored;          // The ops whose results only scalar loops want.
} bufferizer_t;

// The ops built between these two calls get the ASCEND_STRIPS `mark`, unless an enclosing pair of
// calls already gives them one. Pass the result of the first to the second.
MlirOperation strips_begin(bufferizer_t *z, MlirAttribute mark);
void strips_end(bufferizer_t *z, MlirOperation first);

// programs.c

// Puts the body of `function` in a loop over this core's programs, which it returns.
MlirOperation bufferize_programs(arena_t *arena, MlirOperation function);

// variables.c

// Gives a buffer to each tensor that a loop carries or a branch yields.
void variables_declare(bufferizer_t *z, MlirOperation control);
// Copies the operands of a control op or a terminator to those buffers.
void variables_assign(bufferizer_t *z, MlirOperation op);
void variables_hold(bufferizer_t *z, MlirOperation hold);
void variables_carry(bufferizer_t *z, MlirOperation carry);
// Copies all the strips of a vector into its new ones.
void variables_restrip(bufferizer_t *z, MlirOperation restrip);

// tiles.c: buffers, views and instructions.

// A tensor in UB is a matrix. Its last axis longer than 1 runs along the rows, and all the others
// count rows. So adding or dropping an axis of size 1 changes nothing, and a vector is one row.
typedef struct {
  MlirType element;  // As stored: an i1 is an f32 that is 0 or 1, and a pointer is an i64.
  int64_t rows, columns;
  // The elements from one row to the next. It is the same for elements of 2 and 4 bytes, so that
  // one comparison's mask can select either.
  int64_t pitch;
} matrix_t;

matrix_t matrix_of(MlirType tensor);

static inline int64_t matrix_bytes(matrix_t m) {
  return m.rows * m.pitch * ir_element_bytes(m.element);
}

enum { MATRIX_ALIGNMENT = 16 };  // Columns from a multiple of this can be an instruction's operand.

// Whether its elements have 16 or 32 bits, as most instructions need.
static inline bool matrix_has_words(matrix_t m) {
  return ir_bits(m.element) == 16 || ir_bits(m.element) == 32;
}

// And whether its rows also have no gaps, so that it can take another shape where it lies.
static inline bool matrix_is_dense_words(MlirType tensor) {
  matrix_t m = matrix_of(tensor);
  return matrix_has_words(m) && m.columns == m.pitch;
}

// The last axis below `before` that is longer than 1; -1 if there is none.
int matrix_long_axis(MlirType tensor, int before);

// Where a tile lies, and its full shape. A view adds the valid region: the rows and columns that an
// instruction works on.
typedef struct {
  MlirValue buffer;
  MlirValue offset;  // In bytes; null for 0.
  layout_t layout;
  MlirType element;
  int64_t rows, columns;
} tile_t;

// The same tile, `count` times `bytes` further on in its buffer.
tile_t tile_moved(ir_builder_t *b, tile_t tile, MlirValue count, int64_t bytes);

MlirValue pto_buffer(bufferizer_t *z, memory_t memory, int64_t bytes);
MlirValue pto_buffer_for(bufferizer_t *z, MlirType tensor);

// These make a tile.view, or the last a tile.global.
MlirValue view_part(ir_builder_t *b, tile_t tile, MlirValue rows, MlirValue columns);
MlirValue view_static(ir_builder_t *b, tile_t tile, int64_t rows, int64_t columns);
MlirValue view_whole(ir_builder_t *b, tile_t tile);
MlirValue view_matrix(ir_builder_t *b, MlirValue buffer, matrix_t matrix);
MlirValue view_columns(ir_builder_t *b, MlirValue buffer, matrix_t matrix, int64_t first,
                       int64_t count);
MlirValue view_flat(ir_builder_t *b, MlirValue buffer, MlirType element);  // All of it as one row.
MlirValue view_column(ir_builder_t *b, MlirValue buffer, MlirType element, int64_t first,
                      int64_t rows);
MlirValue view_scratch(bufferizer_t *z, MlirType element, int64_t rows, int64_t columns);
MlirValue view_global(ir_builder_t *b, MlirValue origin, MlirValue rows, MlirValue columns,
                      MlirValue stride);

void pto_build(ir_builder_t *b, instruction_t instruction, const char *mode, ir_values_t arguments);
#define PTO(b, instruction, ...) pto_build(b, instruction, NULL, IR_VALUES(__VA_ARGS__))
void pto_copy(ir_builder_t *b, MlirValue to, MlirValue from);
void pto_order(ir_builder_t *b, pipe_t first, pipe_t then);  // A tile.order.

// control.c: branches and loops that fold away where their condition or count is a constant. This
// loop runs once for each arm that is to be built:
//
//   for (branch_t branch = branch_on(x); branch_next(b, &branch);) if (branch.holds) ...
typedef struct {
  MlirValue condition;
  MlirOperation op;
  int arms;    // How many have been begun.
  bool holds;  // The arm being built is the one in which the condition holds.
} branch_t;

static inline branch_t branch_on(MlirValue condition) { return (branch_t){condition}; }
bool branch_next(ir_builder_t *b, branch_t *branch);

// A loop in steps of 1. If it is known to run once, only its index exists.
ir_loop_t count_begin(ir_builder_t *b, MlirValue first, MlirValue end);
static inline ir_loop_t count_to(ir_builder_t *b, int64_t end) {
  MlirValue zero = ir_i32(b, 0);
  return count_begin(b, zero, ir_i32(b, end));
}
void count_end(ir_builder_t *b, ir_loop_t loop);

// transfers.c

// A load may overwrite all of its tile outside the valid region, so padding must come after it.

typedef enum { TRANSFER_LOAD, TRANSFER_STORE, TRANSFER_ATOMIC_ADD } transfer_t;
transfer_t transfer_of(const access_t *access);

// One TLOAD or TSTORE between a view on chip and a view of global memory.
void transfer_build(ir_builder_t *b, transfer_t transfer, MlirValue tile, MlirValue global);

// Stores the real part of `window` from UB, row by row if its stride is beyond one transfer.
void store_real_part(ir_builder_t *b, const window_t *window, tile_t tile, transfer_t transfer);

// Whether load_and_clear can take `window`, whose padding is `padding`.
MlirValue can_load_and_clear(ir_builder_t *b, const window_t *window, MlirValue padding);
// Loads the real part in one transfer, and fills the rest of `tile` with zeros.
void load_and_clear(ir_builder_t *b, const window_t *window, tile_t tile);

// Moves `count` rows of `window`, from `first` on, to or from the start of `tile`.
void move_rows(ir_builder_t *b, const window_t *window, tile_t tile, MlirValue first,
               MlirValue count, transfer_t transfer);

// Moves the first `columns` of each row of `tile`, which must all be real, in one transfer.
void move_whole(ir_builder_t *b, const window_t *window, tile_t tile, int64_t columns,
                transfer_t transfer);

// vector_ops.c: arithmetic on the vector unit.

// The buffer of `tensor`, filled now if it has none.
MlirValue vector_buffer_of(bufferizer_t *z, MlirValue tensor);
// Whether instructions can compute the elementwise `op`, so that it needs no scalar loop.
bool vector_unit_has(MlirOperation op);
// Whether `op` is an elementwise op or a rearrangement that needs one.
bool vector_leaves_to_scalar_unit(MlirOperation op);
// Whether `op` is left to its users, which can often do without a buffer for it.
bool vector_makes_on_demand(MlirOperation op);
// Computes the first result of `op`, and returns its buffer.
MlirValue vector_compute(bufferizer_t *z, MlirOperation op);
// Runs `instruction` on `sources`, into a new buffer of the shape of `matrix`.
MlirValue vector_apply(bufferizer_t *z, matrix_t matrix, instruction_t instruction,
                       const char *mode, ir_values_t sources);
// If `op` is a math function of a scalar, computes it on a tile that is filled with the scalar.
void bufferize_scalar_math(bufferizer_t *z, MlirOperation op);

// rearrange.c

// Whether `op` moves elements in a way that instructions can.
bool vector_unit_rearranges(MlirOperation op);
MlirValue vector_rearrange(bufferizer_t *z, MlirOperation op);
// The axis that counts the rows of `tensor`, if TTRANS can transpose it; else -1.
int vector_transposed_axis(MlirType tensor);
MlirValue vector_transpose(bufferizer_t *z, MlirValue buffer, matrix_t source);

// reductions.c

bool vector_unit_reduces(MlirOperation reduce);  // With an instruction for the purpose.
void bufferize_reduce(bufferizer_t *z, MlirOperation reduce);

// scalar_loops.c: the fallback for any op, one element at a time.

// Integers and rearrangements that only scalar loops use, mostly addresses, are "unstored": those
// loops compute each element as they need it. Ask about the ops that can be from last to first.
bool element_can_compute_on_demand(MlirOperation op);
bool element_loop_is_user(const map_t *unstored, MlirOperation user, MlirValue value);
bool element_note_if_unstored(arena_t *arena, map_t *unstored, MlirOperation op);

typedef struct {
  MlirValue at[IR_MAX_RANK];  // i32
} position_t;

typedef struct {
  position_t position;
  ir_loop_t loops[IR_MAX_RANK];
  int rank;
} nest_t;

// Opens a loop for each axis of `tensor`.
nest_t nest_begin(ir_builder_t *b, MlirType tensor);
void nest_end(ir_builder_t *b, const nest_t *nest);
MlirValue element_get(ir_builder_t *b, MlirValue buffer, MlirType tensor,
                      const position_t *position);
void element_set(ir_builder_t *b, MlirValue buffer, MlirType tensor, const position_t *position,
                 MlirValue scalar);
// Where `position` lies in the buffer of `tensor`, in elements.
MlirValue element_index(ir_builder_t *b, MlirType tensor, const position_t *position);
// Reads the element from the buffer of `value`, or computes it if there is none.
MlirValue element_of(bufferizer_t *z, MlirValue value, const position_t *position);
MlirValue element_first(bufferizer_t *z, MlirValue value);
// Computes all of `result` into a new buffer, which it returns.
MlirValue element_compute_all(bufferizer_t *z, MlirValue result);
// Reduces or scans one line of the operands of `op`. `position` has every axis but the op's own.
ir_values_t element_fold(bufferizer_t *z, MlirOperation op, position_t position);
void bufferize_by_element(bufferizer_t *z, MlirOperation op);

// vector_memory.c: between global memory and UB.

void bufferize_read(bufferizer_t *z, MlirOperation read);
void bufferize_write(bufferizer_t *z, MlirOperation write);
void element_store(bufferizer_t *z, MlirValue pointer, MlirValue scalar, bool adds);

// vector_runs.c: accesses through pointers that are contiguous in runs.

// Lowers a gather, a scatter or an atomic a run at a time; false if it has no contiguous runs.
bool bufferize_runs(bufferizer_t *z, MlirOperation op);

// cube_ops.c

void bufferize_on_cube(bufferizer_t *z, MlirOperation op);

#endif
