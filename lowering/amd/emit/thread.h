// Writing the program of one thread. Each tensor becomes a list of scalars, one for each register
// of its layout. Pointers are i64 and 8-bit floats are i8.
#ifndef TDKIT_LOWERING_AMD_EMIT_THREAD_H
#define TDKIT_LOWERING_AMD_EMIT_THREAD_H

#include "lowering/amd/layout/layout.h"
#include "lowering/llvm/ops.h"
#include "lowering/numerics/elementwise.h"

typedef struct {
  pass_t *pass;
  amd_config_t config;
  ir_builder_t *b;
  map_t registers;            // From a value of the old function to its ir_values_t.
  MlirValue id;               // In the workgroup, as i32.
  MlirValue one, minus_zero;  // In f32, and hidden from LLVM's folding.
  MlirValue shared, status, grid[3];
  MlirValue origin[3];  // The ids of the program that is workgroup 0 of this part of the grid.
  int idle;             // The bits of the id that are 0 in every thread that goes on.
  int lds_reads;        // Since the last barrier or dot.
  VEC(MlirAttribute) checks;
} amd_thread_t;

// Values.

ir_values_t amd_get(const amd_thread_t *t, MlirValue value);
static inline MlirValue amd_scalar(const amd_thread_t *t, MlirValue value) {
  return amd_get(t, value).at[0];
}
void amd_put(amd_thread_t *t, MlirValue value, ir_values_t registers);
ir_values_t amd_define(amd_thread_t *t, MlirValue value);  // Its registers, to be filled in.

MlirType amd_type(const amd_thread_t *t, const char *text);
MlirType amd_register_type(const amd_thread_t *t, MlirType type);
MlirValue amd_bitcast(amd_thread_t *t, MlirValue value, MlirType type);

// Some of `registers` as a vector, and back. One register stays a scalar.
MlirValue amd_pack(amd_thread_t *t, ir_values_t registers, const int *members, int count);
void amd_unpack(amd_thread_t *t, MlirValue vector, ir_values_t registers, const int *members);

// Packs 8-bit elements that were unpacked from different registers. Null for any others.
MlirValue amd_permute_bytes(amd_thread_t *t, ir_values_t bytes);

// All the registers of a layout as vectors, and back. The second returns how many it took.
ir_values_t amd_pack_all(amd_thread_t *t, const amd_layout_t *layout, const amd_vector_t *vector,
                         ir_values_t registers);
int amd_unpack_all(amd_thread_t *t, const amd_layout_t *layout, const amd_vector_t *vector,
                   ir_values_t vectors, ir_values_t registers);

// Positions, all i32.

// The sum of weights[i], and the XOR of patterns[i], over the set bits i of the thread's id.
MlirValue amd_weigh_id(amd_thread_t *t, const int64_t weights[AMD_MAX_THREAD_BITS]);
MlirValue amd_mix_id(amd_thread_t *t, const int64_t patterns[AMD_MAX_THREAD_BITS]);
MlirValue amd_id_bits(amd_thread_t *t, int mask);

// What this thread adds to the point of each of its registers.
MlirValue amd_thread_coordinate(amd_thread_t *t, const amd_layout_t *layout, int axis);
MlirValue amd_coordinate(amd_thread_t *t, const amd_layout_t *layout, const amd_point_t *point,
                         int axis);

// These are the constant true wherever that is known.
MlirValue amd_is_inside(amd_thread_t *t, const amd_layout_t *layout, const amd_point_t *point,
                        int axis);
MlirValue amd_is_real(amd_thread_t *t, const amd_layout_t *layout, const amd_point_t *point);
MlirValue amd_has_first_copy(amd_thread_t *t, const amd_layout_t *layout);

// The machine.

MlirValue amd_program_id(amd_thread_t *t, int axis);
void amd_barrier(amd_thread_t *t);
void amd_pin_loads(amd_thread_t *t);  // LLVM may move none past this point.
MlirValue amd_opaque(amd_thread_t *t, MlirValue value, bool is_uniform);  // Hides it from LLVM.
MlirValue amd_anchor(amd_thread_t *t, MlirValue integer);  // Hides it until instruction selection.
void amd_issue_now(amd_thread_t *t);  // The scheduler may move nothing across this point.
MlirValue amd_from_other_lane(amd_thread_t *t, MlirValue value, int lane_bit);
// From the lane whose number has the bits of `kept` in common with this one's, and no others.
MlirValue amd_from_lane(amd_thread_t *t, MlirValue value, int kept);
MlirValue amd_in_any_lane(amd_thread_t *t, MlirValue condition);
MlirValue amd_uniform(amd_thread_t *t, MlirValue value);  // Tells LLVM that all lanes agree.

// Asks the scheduler to spread the latest reads from LDS among the latest `mfmas` MFMAs.
void amd_interleave_reads(amd_thread_t *t, int mfmas);

// Memory.

// `offset` counts elements of `element`.
MlirValue amd_advance(amd_thread_t *t, MlirValue pointer, MlirValue offset, MlirType element);
MlirValue amd_buffer_of(amd_thread_t *t, MlirOperation op);  // In LDS.
MlirValue amd_global(amd_thread_t *t, MlirValue address);
MlirValue amd_load(amd_thread_t *t, MlirValue pointer, MlirType type);
void amd_store(amd_thread_t *t, MlirValue pointer, MlirValue value);
MlirValue amd_atomic(amd_thread_t *t, const char *kind, const char *ordering, const char *scope,
                     MlirValue pointer, MlirValue value);
MlirValue amd_compare_and_swap(amd_thread_t *t, const char *ordering, MlirValue pointer,
                               MlirValue expected, MlirValue value);

// What comes between these two runs only in lanes where `condition` holds. The second returns
// `value` in those lanes and `otherwise` in the others; both may be null.
MlirOperation amd_if(amd_thread_t *t, MlirValue condition);
MlirValue amd_end_if(amd_thread_t *t, MlirOperation branch, MlirValue value, MlirValue otherwise);

// If `condition` holds, fails the launch with `message` and ends the wave.
void amd_fail_if(amd_thread_t *t, MlirValue condition, const char *message);

// Ops, each family in its own file.

// Emits the ops of `block` but for the terminator; false after pass_error.
bool amd_emit_block(amd_thread_t *t, MlirBlock block);

bool amd_emit_control(amd_thread_t *t, MlirOperation op);
void amd_emit_constant(amd_thread_t *t, MlirOperation op);
void amd_emit_elementwise(amd_thread_t *t, MlirOperation op);
void amd_emit_conversion(amd_thread_t *t, const elementwise_t *e, MlirOperation op);   // Of floats.
MlirValue amd_convert_16_bits(void *thread, MlirValue x, MlirType from, MlirType to);  // For `e`.
// These two return false if `op` is no such case.
bool amd_emit_division(amd_thread_t *t, MlirOperation op);
bool amd_emit_bf16_arithmetic(amd_thread_t *t, MlirOperation op);
void amd_emit_access(amd_thread_t *t, MlirOperation op);
void amd_emit_pointer_access(amd_thread_t *t, MlirOperation op);
void amd_emit_dot(amd_thread_t *t, MlirOperation op);
void amd_emit_move(amd_thread_t *t, MlirOperation op);
void amd_emit_exchange(amd_thread_t *t, MlirOperation op);   // A move that has a buffer in LDS.
void amd_begin_relayout(amd_thread_t *t, MlirOperation op);  // Writes to LDS.
void amd_end_relayout(amd_thread_t *t, MlirOperation op);    // Reads back.
void amd_emit_take(amd_thread_t *t, MlirOperation op);
void amd_emit_histogram(amd_thread_t *t, MlirOperation op);
bool amd_emit_fold(amd_thread_t *t, MlirOperation op);

// Gives every copy of `value` the contents of the first, through `op`'s buffer.
void amd_share_first_copy(amd_thread_t *t, MlirOperation op, MlirValue value);

#endif
