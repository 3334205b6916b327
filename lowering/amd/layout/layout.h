// How a tensor is spread over the threads of a workgroup.
//
// Each bit of the thread id supplies one bit of one coordinate, or nothing, in which case threads
// that differ in it hold copies. The other coordinate bits number a thread's registers, row-major.
// In the IR a layout lists the thread bits from the lowest, with a letter for the axis:
//
//   "a0 a1 a2 a3 a4 b2 a5 -"   lane l has row l % 32 and columns 4 * (l / 32) + {0..3, 8..11, ...};
//                              wave 1 has the next 32 rows; waves 2 and 3 repeat waves 0 and 1.
//
// Where a size is no power of two, some threads' coordinates pass the end. Those elements are
// phantoms: they hold junk, which must reach neither memory nor a sum.
#ifndef TDKIT_LOWERING_AMD_LAYOUT_LAYOUT_H
#define TDKIT_LOWERING_AMD_LAYOUT_LAYOUT_H

#include "lowering/amd/chip.h"

typedef struct {
  int8_t axis, bit;
} amd_bit_t;

#define AMD_COPIES ((amd_bit_t){-1, 0})
static inline amd_bit_t amd_bit(int axis, int bit) {
  return (amd_bit_t){(int8_t)axis, (int8_t)bit};
}
static inline bool amd_same_bit(amd_bit_t a, amd_bit_t b) {
  return a.axis == b.axis && a.bit == b.bit;
}

typedef struct {
  ir_shape_t shape;
  int thread_bits;
  amd_bit_t of[AMD_MAX_THREAD_BITS];
} amd_layout_t;

typedef struct {
  int64_t at[IR_MAX_RANK];
} amd_point_t;

// Every thread holds the whole tensor.
amd_layout_t amd_layout_of_copies(ir_shape_t shape, int thread_bits);

// Gives thread bit `t` a coordinate bit; or copies, if the axis is too short to have that bit.
void amd_layout_set(amd_layout_t *layout, int t, amd_bit_t bit);

bool amd_same_spread(const amd_layout_t *a, const amd_layout_t *b);  // The shapes may differ.

// Layouts of related tensors that keep every element in its thread.
// Axis i becomes axis_to[i] of `shape`, or vanishes if that is -1. NULL keeps the axes in place.
amd_layout_t amd_layout_onto(const amd_layout_t *layout, ir_shape_t shape, const int *axis_to);

// For an op that changes shape: the layout of one side that keeps elements in their threads, given
// that of the other. False if there is none.
bool amd_layout_before(MlirOperation op, int index, const amd_layout_t *result,
                       amd_layout_t *out_layout);
bool amd_layout_after(MlirOperation op, const amd_layout_t *operand, amd_layout_t *out_layout);

// Threads.

int64_t amd_thread_mask(const amd_layout_t *layout, int axis);  // The coordinate bits they supply.
int amd_copy_mask(const amd_layout_t *layout);                  // The id bits that supply none.
int amd_thread_bit_for(const amd_layout_t *layout, amd_bit_t bit);  // -1 for a register bit.

// Registers. A register's point is the element that thread 0 keeps in it.

int64_t amd_register_count(const amd_layout_t *layout);
amd_point_t amd_register_point(const amd_layout_t *layout, int index);
int amd_register_at(const amd_layout_t *layout, const amd_point_t *point);

// Registers that move as one vector: those whose points differ only in these bits.
typedef struct {
  int bits;
  amd_bit_t of[4];
} amd_vector_t;

enum { AMD_MAX_VECTOR = 16 };

// The longest run of neighbours along `axis`, up to `limit`, that every thread holds whole.
amd_vector_t amd_run_along(const amd_layout_t *layout, int axis, int64_t limit);

// If register `first` begins a vector, lists the vector's registers and returns true.
bool amd_vector_from(const amd_layout_t *layout, const amd_vector_t *vector, int first,
                     int members[AMD_MAX_VECTOR]);

// In the IR (layout_text.c).

// A scalar has rank 0, and so one register that every thread has a copy of.
amd_layout_t amd_layout_of(MlirValue value);
bool amd_has_layout(MlirValue value);
void amd_set_layout(arena_t *arena, MlirValue result, const amd_layout_t *layout);

#endif
