// The instructions that no upstream dialect but llvm can spell. None is inline assembly: LLVM
// must see every instruction to put in the waits and hazard slots.
#include "lowering/amd/emit/thread.h"
#include "lowering/amd/thread_program.h"

static void fence(amd_thread_t *t, llvm_order_t ordering) {
  IR_CREATE(t->b, OP_LLVM_FENCE,
            .attrs = IR_ATTRS({"ordering", ir_i64_attr(t->b, ordering)},
                              {"syncscope", ir_text_attr(t->b, "workgroup")}));
}

MlirValue amd_opaque(amd_thread_t *t, MlirValue value, bool is_uniform) {
  return amd_empty_assembly(t->b, is_uniform ? "=s,0" : "=v,0", IR_VALUES(value), ir_type(value));
}

MlirValue amd_anchor(amd_thread_t *t, MlirValue integer) {
  MlirValue none =
      IR_CREATE_VALUE(t->b, OP_LLVM_MLIR_ZERO, IR_NONE, IR_TYPES(llvm_pointer_type(t->b)));
  return llvm_intrinsic(t->b, "llvm.annotation", IR_VALUES(integer, none, none, ir_i32(t->b, 0)),
                        ir_type(integer));
}

void amd_issue_now(amd_thread_t *t) {
  llvm_intrinsic(t->b, "llvm.amdgcn.sched.barrier", IR_VALUES(ir_i32(t->b, 0)), IR_NO_TYPE);
}

static void schedule_next(amd_thread_t *t, int kind, int count) {
  llvm_intrinsic(t->b, "llvm.amdgcn.sched.group.barrier",
                 IR_VALUES(ir_i32(t->b, kind), ir_i32(t->b, count), ir_i32(t->b, 0)), IR_NO_TYPE);
}

// Left to itself, the scheduler either starts every read at once and runs out of registers, or
// starts each when it is needed and waits for it.
void amd_interleave_reads(amd_thread_t *t, int mfmas) {
  enum { MFMA = 0x8, LDS_READ = 0x100, READS_AHEAD = 6, MOST_READS = 64 };
  int reads = t->lds_reads;
  t->lds_reads = 0;
  if (reads <= READS_AHEAD || reads > MOST_READS || mfmas < reads) return;
  schedule_next(t, LDS_READ, READS_AHEAD);
  for (int i = READS_AHEAD; i < reads; i += 2) {
    schedule_next(t, MFMA, 2 * mfmas / reads);
    schedule_next(t, LDS_READ, 2);
  }
}

void amd_pin_loads(amd_thread_t *t) { amd_empty_assembly(t->b, "~{memory}", IR_NONE, IR_NO_TYPE); }

void amd_barrier(amd_thread_t *t) {
  // LLVM 22's machine-sink moves a load past fences and barriers into a later block, and stops only
  // for what may store.
  amd_pin_loads(t);
  fence(t, ORDER_RELEASE);
  llvm_intrinsic(t->b, "llvm.amdgcn.s.barrier", IR_NONE, IR_NO_TYPE);
  fence(t, ORDER_ACQUIRE);
  t->lds_reads = 0;
}

// Applies `move` to each 32 bits of `value`.
static MlirValue by_registers(amd_thread_t *t, MlirValue value, int argument,
                              MlirValue (*move)(amd_thread_t *, MlirValue, int)) {
  ir_builder_t *b = t->b;
  int bits = ir_bits(ir_type(value));
  MlirValue whole = amd_bitcast(t, value, ir_int_type(b, bits));
  MlirValue moved =
      ir_resize_unsigned(b, move(t, ir_resize_unsigned(b, whole, 32), argument), bits);
  if (bits > 32) {
    MlirValue high = ir_resize_unsigned(b, ir_binary_int(b, OP_SHRUI, whole, 32), 32);
    high = ir_resize_unsigned(b, move(t, high, argument), bits);
    moved = ir_or(b, moved, ir_binary_int(b, OP_SHLI, high, 32));
  }
  return amd_bitcast(t, moved, ir_type(value));
}

static MlirValue swap_lanes(amd_thread_t *t, MlirValue word, int lane_bit) {
  // DPP, where it has the pattern, spares the trip to the LDS unit.
  static const int dpp_control[AMD_LANE_BITS] = {[0] = 0xb1, [1] = 0x4e, [3] = 0x128};
  enum { ALL_ROWS = 0xf, ALL_BANKS = 0xf, SWIZZLE_KEEP_ALL = 0x1f, SWIZZLE_XOR_SHIFT = 10 };
  ir_builder_t *b = t->b;
  MlirType i32 = ir_type(word);
  if (dpp_control[lane_bit])
    return llvm_intrinsic(t->b, "llvm.amdgcn.update.dpp",
                          IR_VALUES(ir_i32(b, 0), word, ir_i32(b, dpp_control[lane_bit]),
                                    ir_i32(b, ALL_ROWS), ir_i32(b, ALL_BANKS), ir_bool(b, true)),
                          i32);
  if (lane_bit < AMD_LANE_BITS - 1)
    return llvm_intrinsic(
        t->b, "llvm.amdgcn.ds.swizzle",
        IR_VALUES(word, ir_i32(b, SWIZZLE_KEEP_ALL | (1 << (SWIZZLE_XOR_SHIFT + lane_bit)))), i32);
  MlirValue lane = ir_binary_int(b, OP_XORI, amd_id_bits(t, AMD_LANES - 1), 1 << lane_bit);
  return llvm_intrinsic(t->b, "llvm.amdgcn.ds.bpermute",
                        IR_VALUES(ir_mul_int(b, lane, AMD_REGISTER_BYTES), word), i32);
}

MlirValue amd_from_other_lane(amd_thread_t *t, MlirValue value, int lane_bit) {
  return by_registers(t, value, lane_bit, swap_lanes);
}

static MlirValue copy_lane(amd_thread_t *t, MlirValue word, int kept) {
  MlirValue address = ir_mul_int(t->b, amd_id_bits(t, kept), AMD_REGISTER_BYTES);
  return llvm_intrinsic(t->b, "llvm.amdgcn.ds.bpermute", IR_VALUES(address, word), ir_type(word));
}

MlirValue amd_from_lane(amd_thread_t *t, MlirValue value, int kept) {
  return by_registers(t, value, kept, copy_lane);
}

static MlirValue read_first_lane(amd_thread_t *t, MlirValue word, int unused) {
  (void)unused;
  return llvm_intrinsic(t->b, "llvm.amdgcn.readfirstlane", IR_VALUES(word), ir_type(word));
}

MlirValue amd_uniform(amd_thread_t *t, MlirValue value) {
  return by_registers(t, value, 0, read_first_lane);
}

MlirValue amd_in_any_lane(amd_thread_t *t, MlirValue condition) {
  MlirValue lanes = llvm_intrinsic(t->b, "llvm.amdgcn.ballot", IR_VALUES(condition),
                                   ir_int_type(t->b, AMD_LANES));
  return ir_cmpi_int(t->b, IR_NE, lanes, 0);
}

void amd_fail_if(amd_thread_t *t, MlirValue condition, const char *message) {
  if (ir_equals_int(condition, 0)) return;
  ir_builder_t *b = t->b;
  MlirAttribute check[2] = {mlirLocationGetAttribute(b->location), ir_text_attr(b, message)};
  VEC_PUSH(b->arena, &t->checks, mlirArrayAttrGet(b->context, 2, check));

  MlirOperation branch = ir_if_begin(b, condition);
  // A td_abi_status_t, in one store so that programs which fail at once do not mix their records.
  MlirValue record[4] = {ir_i32(b, t->checks.count)};
  for (int axis = 0; axis < 3; ++axis) record[1 + axis] = amd_program_id(t, axis);
  MlirOperation store = IR_CREATE(
      b, OP_LLVM_STORE,
      IR_VALUES(amd_pack(t, (ir_values_t){record, 4}, (int[]){0, 1, 2, 3}, 4), t->status));
  ir_set_int_attr(store, "alignment", AMD_REGISTER_BYTES);
  llvm_intrinsic(t->b, "llvm.amdgcn.endpgm", IR_NONE, IR_NO_TYPE);
  ir_if_end(b, branch, IR_NONE);
}

MlirValue amd_program_id(amd_thread_t *t, int axis) {
  const char *name = arena_format(t->b->arena, "llvm.amdgcn.workgroup.id.%c", 'x' + axis);
  return ir_add(t->b, t->origin[axis], llvm_intrinsic(t->b, name, IR_NONE, ir_int_type(t->b, 32)));
}
