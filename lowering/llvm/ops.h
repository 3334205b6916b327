// The ops of the llvm dialect that targets make themselves: memory, atomics, constants and calls.
#ifndef TDKIT_LOWERING_LLVM_OPS_H
#define TDKIT_LOWERING_LLVM_OPS_H

#include <stddef.h>
#include <tdkit/abi.h>

#include "dialect/ir_build.h"

MlirType llvm_pointer_type(const ir_builder_t *b);
MlirValue llvm_pointer_from(ir_builder_t *b, MlirValue address);  // `address` is an i64.
MlirValue llvm_address_of(ir_builder_t *b, MlirValue pointer);
// These three add to a pointer: constant bytes, computed bytes, or a number of elements.
MlirValue llvm_offset(ir_builder_t *b, MlirValue pointer, int64_t bytes);
MlirValue llvm_advance(ir_builder_t *b, MlirValue pointer, MlirValue bytes);
MlirValue llvm_element_at(ir_builder_t *b, MlirValue pointer, MlirValue index, MlirType element);

// Instructions with two results give them as one struct.
MlirType llvm_pair_type(const ir_builder_t *b, MlirType first, MlirType second);
MlirValue llvm_member(ir_builder_t *b, MlirValue pair, int64_t index);

// These assume no alignment.
MlirValue llvm_load(ir_builder_t *b, MlirValue pointer, MlirType type);
MlirValue llvm_load_field(ir_builder_t *b, MlirValue record, size_t offset, MlirType type);
void llvm_store(ir_builder_t *b, MlirValue pointer, MlirValue value);

// Marks the load that gave `value`, which may since have been compared with zero to make an i1.
void llvm_mark_volatile(MlirValue value);

// Numbered as in the llvm dialect.
typedef enum {
  ORDER_MONOTONIC = 2,
  ORDER_ACQUIRE = 4,
  ORDER_RELEASE,
  ORDER_ACQUIRE_RELEASE,
  ORDER_SEQUENTIAL
} llvm_order_t;

typedef struct {
  llvm_order_t order;
  const char *scope;  // LLVM's syncscope: which threads see the order. NULL for all.
} llvm_sync_t;

// Both return the old contents. `kind` is spelled as on td.atomic. Floats are compared as bits.
MlirValue llvm_atomic(ir_builder_t *b, const char *kind, llvm_sync_t sync, MlirValue pointer,
                      MlirValue value);
MlirValue llvm_compare_and_swap(ir_builder_t *b, llvm_sync_t sync, MlirValue pointer,
                                MlirValue expected, MlirValue value);

// x * y + z, fused where the hardware can.
MlirValue llvm_mul_add(ir_builder_t *b, MlirValue x, MlirValue y, MlirValue z);

// Extract and insert one lane. A scalar counts as a vector of one lane.
MlirValue llvm_lane(ir_builder_t *b, MlirValue vector, MlirValue lane);
MlirValue llvm_with_lane(ir_builder_t *b, MlirValue vector, MlirValue lane, MlirValue scalar);
// Lane i of the result is lane `picks[i]` of `low` followed by `high`.
MlirValue llvm_shuffle(ir_builder_t *b, MlirValue low, MlirValue high, int count,
                       const int32_t *picks);
// An i1: whether any, or every, lane of `mask` is true.
MlirValue llvm_any(ir_builder_t *b, MlirValue mask);
MlirValue llvm_all(ir_builder_t *b, MlirValue mask);

// A pointer to a read-only copy of `bytes`, which is added to the enclosing module.
MlirValue llvm_constant_data(ir_builder_t *b, const void *bytes, size_t size);
MlirValue llvm_constant_string(ir_builder_t *b, const char *text);

// The first operand is the function pointer.
MlirOperation llvm_call(ir_builder_t *b, ir_values_t operands, ir_types_t results);
// `result` is IR_NO_TYPE if there is none.
MlirValue llvm_intrinsic(ir_builder_t *b, const char *name, ir_values_t operands, MlirType result);

#endif
