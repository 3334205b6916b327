// One thread's plain and atomic accesses, to global memory and to LDS.
#include <string.h>

#include "lowering/amd/emit/thread.h"

// A boolean takes a byte in memory.
static MlirType stored_type(MlirType type) {
  return ir_bits(type) == 1 ? ir_with_int_element(type, 8) : type;
}

MlirValue amd_advance(amd_thread_t *t, MlirValue pointer, MlirValue offset, MlirType element) {
  return llvm_element_at(t->b, pointer, offset, stored_type(element));
}

MlirValue amd_buffer_of(amd_thread_t *t, MlirOperation op) {
  return amd_advance(t, t->shared, ir_i32(t->b, ir_int_attr(op, AMD_SHARED, 0)),
                     ir_int_type(t->b, 8));
}

MlirValue amd_global(amd_thread_t *t, MlirValue address) {
  return IR_CREATE_VALUE(t->b, OP_LLVM_INTTOPTR, IR_VALUES(address), IR_TYPES(ir_type(t->status)));
}

MlirValue amd_load(amd_thread_t *t, MlirValue pointer, MlirType type) {
  MlirValue value =
      IR_CREATE_VALUE(t->b, OP_LLVM_LOAD, IR_VALUES(pointer), IR_TYPES(stored_type(type)));
  return ir_bits(type) == 1 ? ir_cmpi_int(t->b, IR_NE, value, 0) : value;
}

void amd_store(amd_thread_t *t, MlirValue pointer, MlirValue value) {
  if (ir_bits(ir_type(value)) == 1) value = ir_resize_unsigned(t->b, value, 8);
  IR_CREATE(t->b, OP_LLVM_STORE, IR_VALUES(value, pointer));
}

static llvm_order_t order_called(const char *name) {
  if (strcmp(name, "acquire") == 0) return ORDER_ACQUIRE;
  if (strcmp(name, "release") == 0) return ORDER_RELEASE;
  return strcmp(name, "acq_rel") == 0 ? ORDER_ACQUIRE_RELEASE : ORDER_MONOTONIC;
}

MlirValue amd_atomic(amd_thread_t *t, const char *kind, const char *ordering, const char *scope,
                     MlirValue pointer, MlirValue value) {
  return llvm_atomic(t->b, kind, (llvm_sync_t){order_called(ordering), scope}, pointer, value);
}

MlirValue amd_compare_and_swap(amd_thread_t *t, const char *ordering, MlirValue pointer,
                               MlirValue expected, MlirValue value) {
  llvm_sync_t sync = {order_called(ordering), "agent"};
  return llvm_compare_and_swap(t->b, sync, pointer, expected, value);
}
