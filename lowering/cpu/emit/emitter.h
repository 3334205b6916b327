// The parts of td-cpu-vectorize, which turns the storage level into loops over vectors.
//
// Each statement becomes one loop nest, in which emit_value evaluates the expressions that it uses.
// In registers a pointer is an i64, and a narrow float is the integer with its bits.
#ifndef TDKIT_LOWERING_CPU_EMIT_EMITTER_H
#define TDKIT_LOWERING_CPU_EMIT_EMITTER_H

#include "lowering/cpu/machine.h"
#include "lowering/cpu/storage.h"
#include "lowering/llvm/ops.h"

enum { MAX_LANES = 128 };  // Bytes in the widest vector.

// A position along an axis. Its two parts stay apart so that the constant ends up in the
// displacement of an instruction.
typedef struct {
  MlirValue dynamic;  // An i64, or null.
  int64_t constant;
} index_t;

// `lanes` neighbouring elements of a tile, from `at` on along `lane_axis`.
typedef struct {
  index_t at[IR_MAX_RANK];
  int lane_axis, lanes;
  int64_t lane_gap;  // Elements skipped between two lanes. Only emit_value takes other than 0.
} point_t;

// Where the elements of a place are.
typedef struct buffer {
  MlirValue base;
  MlirType type;
  int lane_axis, packed_axis;
  index_t strides[IR_MAX_RANK];  // In bytes. Only one of the two parts is set.
  // For each axis, an i64 or null. Of a buffer: where its live part ends. Of a view: where its
  // real elements end.
  MlirValue ends[IR_MAX_RANK];
  const struct buffer *edge;  // Has the other vectors of a view, and all of them unless `fits`.
  MlirValue fits;
  const struct buffer *links;  // The table of a cpu.linked.
} buffer_t;

typedef struct {
  pass_t *pass;
  ir_builder_t *b;
  cpu_machine_t machine;
  MlirValue call;     // The td_abi_call_t.
  MlirValue scratch;  // The start of the worker's scratch memory.
  MlirValue program[3];
  map_t scalars;   // From each scalar of the kernel to its register.
  map_t buffers;   // From each place to its buffer_t.
  map_t recent;    // From an expression to its last evaluation.
  int evaluation;  // Counts calls of emit_values.
  struct {
    MlirValue start;
    int64_t width;
    int axis;  // Of the tile being computed; NO_AXIS outside tile.panels.
  } panel;
  const buffer_t *filling;  // If set, loops over a tile cover only this buffer's live part.
  bool wants_segments;      // The statement has CPU_SEGMENTS, and has not opened them yet.
  MlirOperation segment;    // The scf.for over one segment, while it is open.
  bool failed;
} emitter_t;

// loops.c

// Loops, open at the builder, and the point that they have reached.
typedef struct {
  point_t point;
  ir_values_t carried;  // Assign to this what the loops carry; it holds their results at the end.
  int depth;
  ir_loop_t loops[IR_MAX_RANK + 1];
} nest_t;

typedef struct {
  index_t from;
  int64_t count;
  MlirValue live;  // If set, only so many of them are needed.
} span_t;

MlirValue index_value(emitter_t *e, index_t index);
static inline point_t point_moved(point_t point, int axis, int64_t distance) {
  point.at[axis].constant += distance;
  return point;
}
// Where `op` reads an operand to compute `point`. Axes that do not carry over are at 0.
point_t point_in_operand(MlirOperation op, int operand, const point_t *point);

// What is to be computed of an axis of the current result: the panel, or all of it.
span_t span_of(const emitter_t *e, MlirType type, int axis);
MlirValue span_end(emitter_t *e, span_t span);  // Counted from its start.

static inline nest_t nest_with(int lane_axis, int lanes) {
  return (nest_t){.point = {.lane_axis = lane_axis, .lanes = lanes}};
}
void nest_open(emitter_t *e, nest_t *nest, int axis, span_t span, int64_t step);
void nest_open_between(emitter_t *e, nest_t *nest, int axis, MlirValue from, MlirValue to,
                       int64_t step);
// Opens every axis but those whose bit is in `skipped`, with the lane axis innermost.
void nest_open_tile(emitter_t *e, nest_t *nest, MlirType type, uint32_t skipped);
nest_t nest_over_vectors(emitter_t *e, MlirType type, int lane_axis);
nest_t nest_over_elements(emitter_t *e, MlirType type);
void nest_close(emitter_t *e, nest_t *nest);

// A loop that runs while the first of the values that it carries is less than `end`. Both move the
// builder, and return those values.
ir_values_t while_less_begin(emitter_t *e, ir_values_t initial, MlirValue end);
ir_values_t while_less_end(emitter_t *e, ir_values_t next);

// A loop whose body decides how far each step goes.
typedef struct {
  MlirOperation inner;
  MlirValue index, length, end;
} stepping_t;

// Both move the builder.
stepping_t stepping_begin(emitter_t *e, MlirValue start, MlirValue end);
void stepping_end(emitter_t *e, const stepping_t *stepping, MlirValue next);

// buffers.c

MlirType register_type(const emitter_t *e, MlirType type, int lanes);
MlirValue memory_load(emitter_t *e, MlirValue pointer, MlirType type, int lanes);
void memory_store(emitter_t *e, MlirValue pointer, MlirValue value);

MlirValue scratch_of(emitter_t *e, MlirOperation op);  // The scratch memory planned for `op`.
static inline buffer_t *buffer_of(const emitter_t *e, MlirValue tile) {
  return map_get(&e->buffers, tile.ptr);
}
// The buffer that a statement puts `outcome` in.
static inline buffer_t *buffer_for(const emitter_t *e, MlirValue outcome) {
  return buffer_of(e, ir_operand(ir_only_user(outcome), STORE_BUFFER));
}
MlirValue buffer_address(emitter_t *e, const buffer_t *buffer, const point_t *point);
MlirValue buffer_load(emitter_t *e, const buffer_t *buffer, const point_t *point);
void buffer_store(emitter_t *e, const buffer_t *buffer, const point_t *point, MlirValue value);

// values.c

static inline MlirValue scalar_of(const emitter_t *e, MlirValue scalar) {
  return ir_mapped(&e->scalars, scalar);
}
MlirValue emit_value(emitter_t *e, MlirValue value, const point_t *point);
// The same for several tiles, whose common parts are evaluated once.
ir_values_t emit_values(emitter_t *e, ir_values_t values, const point_t *point);
// Stores `registers` at `point` of the results of `op`, or binds them to those that are scalars.
void keep_results(emitter_t *e, MlirOperation op, const point_t *point, ir_values_t registers);
MlirValue emit_splat(emitter_t *e, MlirValue x, int lanes);
MlirValue emit_lane_numbers(emitter_t *e, int bits, int lanes, int64_t step);
MlirValue emit_constant(emitter_t *e, MlirAttribute scalar);

// copies.c

void emit_fill(emitter_t *e, const buffer_t *buffer, MlirValue scalar);

// runs.c

// The elements from `from` to `to` along a point's lane axis. Element i lies i * `stride` elements
// after `origin`.
typedef struct run run_t;
struct run {
  MlirValue origin, stride, from, to;
  MlirType element;
  // Moves one vector or element. It may be asked to move an element twice.
  void (*move)(emitter_t *e, const run_t *run, const point_t *point, MlirValue address);
  const buffer_t *buffer;  // That a load fills.
  MlirValue value;         // The tile that is stored, or that a masked load gives.
  const char *combine;     // If set, the kind of atomic update that takes the place of `move`.
  bool stays_aligned;      // See CPU_ALIGNED.
};

void emit_run(emitter_t *e, const run_t *run, point_t point);
void run_move_in(emitter_t *e, const run_t *run, const point_t *point, MlirValue address);
void run_move_out(emitter_t *e, const run_t *run, const point_t *point, MlirValue address);

// segments.c

// Opens the lane axis, in steps of a power of two. With `is_ragged`, they need not divide it.
void nest_open_segments(emitter_t *e, nest_t *nest, MlirValue from, MlirValue to, int64_t step,
                        bool is_ragged);
void nest_close_segments(emitter_t *e, nest_t *nest, MlirOperation loop);
// Whether one base address of `view` serves `point` all through the open segment.
bool segment_covers(const emitter_t *e, const buffer_t *view, const point_t *point);
// Whether the segment lies before `end`; if it starts there, it is cut short so that it does. The
// builder must be before the segment.
MlirValue segment_is_before(emitter_t *e, MlirValue end);

// chunks.c

// What the cpu.in_chunks of an access says. All is zero if it has none.
typedef struct {
  MlirOperation op;
  const buffer_t *table;
  int64_t size;
  const buffer_t *linked;  // The gather's buffer, if it is linked.
  bool repeats;            // Each run repeats one element.
} chunks_t;

chunks_t chunks_of(const emitter_t *e, const pointer_access_t *a);
void chunks_fill_table(emitter_t *e, const chunks_t *chunks, const pointer_access_t *a);
// The entry for the chunk with `point`, in a tile of `type` that is cut along `axis`.
MlirValue chunks_entry(emitter_t *e, const buffer_t *table, MlirType type, int axis,
                       const point_t *point);
// Links the later whole chunks of `run` to its first, and shortens it to what must be filled.
// Returns where the next run starts.
MlirValue chunks_link_repeats(emitter_t *e, const chunks_t *chunks, run_t *run, point_t point);

// access_in_runs.c

void emit_access_in_runs(emitter_t *e, const pointer_access_t *a);

// windows.c

// `is_viewed` is the cpu.copy's, or null.
void emit_read(emitter_t *e, MlirOperation read, const buffer_t *buffer, MlirValue is_viewed);

// reductions.c: what reductions and scans share.

ir_values_t fold_sources(emitter_t *e, MlirOperation op, const point_t *point);
// Runs the combiner on registers of any width. `left` is overwritten with the outcome.
void fold_combine(emitter_t *e, MlirOperation op, MlirValue *left, const MlirValue *right);

// prefetch.c

void prefetch_address(ir_builder_t *b, MlirValue pointer);
// Counts one more register block of the dot, and returns how many came before it.
MlirValue prefetch_count_block(emitter_t *e, MlirOperation prefetch);
// Issues part number `share` of a cpu.prefetch, which its dot divides into `shares` equal parts.
void prefetch_share(emitter_t *e, MlirOperation prefetch, MlirValue share, int64_t shares);

// elementwise.c, divisions.c and math.c: these work on registers.

ir_values_t emit_elementwise(emitter_t *e, MlirOperation op, ir_values_t operands);
MlirValue emit_float_conversion(emitter_t *e, MlirValue x, MlirType from, MlirType to,
                                bool toward_zero);
// These give null if LLVM can be left to compile `op` as it is.
MlirValue emit_division(emitter_t *e, MlirOperation op, ir_values_t operands);
MlirValue emit_math(emitter_t *e, MlirOperation op, ir_values_t operands);

// atomics.c

// Returns the old value. `kind` is td.atomic's.
MlirValue emit_atomic_update(emitter_t *e, const char *kind, MlirType type, MlirValue pointer,
                             MlirValue value);
MlirValue emit_compare_and_swap(emitter_t *e, MlirValue pointer, MlirValue expected,
                                MlirValue value);
void emit_atomic_run(emitter_t *e, const run_t *run, point_t point);

// host.c

MlirValue emit_grid_size(emitter_t *e, int axis);
MlirValue host_function(emitter_t *e, size_t offset_in_table);

// One for each kind of op, in the file of that name or of its family.

void emit_block(emitter_t *e, MlirBlock block);  // All but its terminator.
void emit_for(emitter_t *e, MlirOperation op);
void emit_if(emitter_t *e, MlirOperation op);
void emit_while(emitter_t *e, MlirOperation op);
void emit_panels(emitter_t *e, MlirOperation op);
void emit_buffer(emitter_t *e, MlirOperation op);
void emit_view(emitter_t *e, MlirOperation op);
void emit_linked(emitter_t *e, MlirOperation op);
void emit_table(emitter_t *e, MlirOperation op);
void emit_store(emitter_t *e, MlirOperation op);
void emit_copy(emitter_t *e, MlirOperation op);
void emit_true_range(emitter_t *e, MlirOperation op);
void emit_prefetch(emitter_t *e, MlirOperation op);
void emit_write(emitter_t *e, MlirOperation op);
void emit_pointer_access(emitter_t *e, MlirOperation op);
void emit_dot(emitter_t *e, MlirOperation op);
void emit_reduce(emitter_t *e, MlirOperation op);
void emit_scan(emitter_t *e, MlirOperation op);
void emit_reshape(emitter_t *e, MlirOperation op);
void emit_slice(emitter_t *e, MlirOperation op);
void emit_concat(emitter_t *e, MlirOperation op);
void emit_take(emitter_t *e, MlirOperation op);
void emit_histogram(emitter_t *e, MlirOperation op);
void emit_assert(emitter_t *e, MlirOperation op);
void emit_print(emitter_t *e, MlirOperation op);

#endif
