// The parts of td-cpu-vectorize, which turns the storage level into loops over vectors.
//
// Each statement becomes one loop nest, in which emit_value evaluates the expressions that it uses.
// In registers a pointer is an i64, and a narrow float is the integer with its bits.
#ifndef TDKIT_LOWERING_CPU_EMIT_EMITTER_H
#define TDKIT_LOWERING_CPU_EMIT_EMITTER_H

#include "lowering/cpu/machine.h"
#include "lowering/cpu/storage.h"
#include "lowering/llvm/ops.h"

enum { MAX_LANES = 32 };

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
} point_t;

// Where the elements of a place are.
typedef struct {
  MlirValue base;
  MlirType type;
  int lane_axis, packed_axis;
  index_t strides[IR_MAX_RANK];  // In bytes. Only one of the two parts is set.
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
  int evaluation;  // Counts calls of emit_value.
  struct {
    MlirValue start;
    int64_t width;
    int axis;  // Of the tile being computed; NO_AXIS outside tile.panels.
  } panel;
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
// Stores `registers` at `point` of the results of `op`, or binds them to those that are scalars.
void keep_results(emitter_t *e, MlirOperation op, const point_t *point, ir_values_t registers);
MlirValue emit_splat(emitter_t *e, MlirValue x, int lanes);
MlirValue emit_lane_numbers(emitter_t *e, int bits, int lanes, int64_t step);
MlirValue emit_constant(emitter_t *e, MlirAttribute scalar);

// copies.c

void emit_fill(emitter_t *e, const buffer_t *buffer, MlirValue scalar);

// windows.c

void emit_read(emitter_t *e, MlirOperation read, const buffer_t *buffer);

// prefetch.c

void prefetch_address(ir_builder_t *b, MlirValue pointer);
// Counts one more register block of the dot, and returns how many came before it.
MlirValue prefetch_count_block(emitter_t *e, MlirOperation prefetch);
// Issues part number `share` of a cpu.prefetch, which its dot divides into `shares` equal parts.
void prefetch_share(emitter_t *e, MlirOperation prefetch, MlirValue share, int64_t shares);

// elementwise.c and math.c: these work on registers.

ir_values_t emit_elementwise(emitter_t *e, MlirOperation op, ir_values_t operands);
MlirValue emit_float_conversion(emitter_t *e, MlirValue x, MlirType from, MlirType to,
                                bool toward_zero);
// Null if LLVM can be left to compile `op` as it is.
MlirValue emit_math(emitter_t *e, MlirOperation op, ir_values_t operands);

// atomics.c

// Returns the old value. `kind` is td.atomic's.
MlirValue emit_atomic_update(emitter_t *e, const char *kind, MlirType type, MlirValue pointer,
                             MlirValue value);
MlirValue emit_compare_and_swap(emitter_t *e, MlirValue pointer, MlirValue expected,
                                MlirValue value);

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
