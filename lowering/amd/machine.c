// The instructions that no upstream dialect but llvm can spell. None is inline assembly: LLVM
// must see every instruction to put in the waits and hazard slots.
#include <string.h>

#include "lowering/amd/passes.h"
#include "lowering/amd/thread.h"

// LLVM's numbers for orderings.
enum { MONOTONIC = 2, ACQUIRE = 4, RELEASE = 5, ACQUIRE_RELEASE = 6 };

MlirValue amd_intrinsic(ir_builder_t *b, const char *name, MlirType result, ir_values_t operands) {
  return IR_CREATE_VALUE(
      b, "llvm.call_intrinsic", operands, {&result, IR_EXISTS(result)},
      IR_ATTRS({"intrin", ir_text_attr(b, name)},
               {"op_bundle_sizes", ir_i32_array_attr(b, 0, NULL)},
               {"operandSegmentSizes", ir_i32_array_attr(b, 2, (int32_t[]){operands.count, 0})}));
}

static void fence(amd_thread_t *t, int ordering) {
  IR_CREATE(t->b, "llvm.fence",
            .attrs = IR_ATTRS({"ordering", ir_i64_attr(t->b, ordering)},
                              {"syncscope", ir_text_attr(t->b, "workgroup")}));
}

static MlirValue empty_assembly(ir_builder_t *b, const char *constraints, ir_values_t operands) {
  return IR_CREATE_VALUE(
      b, "llvm.inline_asm", operands, ir_types_of(b->arena, operands),
      IR_ATTRS({"asm_string", ir_text_attr(b, "")}, {"constraints", ir_text_attr(b, constraints)},
               {"has_side_effects", mlirUnitAttrGet(b->context)}));
}

MlirValue amd_opaque(amd_thread_t *t, MlirValue value, bool is_uniform) {
  return empty_assembly(t->b, is_uniform ? "=s,0" : "=v,0", IR_VALUES(value));
}

MlirValue amd_anchor(amd_thread_t *t, MlirValue integer) {
  MlirValue none =
      IR_CREATE_VALUE(t->b, "llvm.mlir.zero", IR_NONE, IR_TYPES(amd_type(t, "!llvm.ptr")));
  return amd_intrinsic(t->b, "llvm.annotation", ir_type(integer),
                       IR_VALUES(integer, none, none, ir_i32(t->b, 0)));
}

void amd_issue_now(amd_thread_t *t) {
  amd_intrinsic(t->b, "llvm.amdgcn.sched.barrier", (MlirType){NULL}, IR_VALUES(ir_i32(t->b, 0)));
}

static void schedule_next(amd_thread_t *t, int kind, int count) {
  amd_intrinsic(t->b, "llvm.amdgcn.sched.group.barrier", (MlirType){NULL},
                IR_VALUES(ir_i32(t->b, kind), ir_i32(t->b, count), ir_i32(t->b, 0)));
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

void amd_pin_loads(amd_thread_t *t) { empty_assembly(t->b, "~{memory}", IR_NONE); }

void amd_barrier(amd_thread_t *t) {
  // LLVM 22's machine-sink moves a load past fences and barriers into a later block, and stops only
  // for what may store.
  amd_pin_loads(t);
  fence(t, RELEASE);
  amd_intrinsic(t->b, "llvm.amdgcn.s.barrier", (MlirType){NULL}, IR_NONE);
  fence(t, ACQUIRE);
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
    MlirValue high = ir_resize_unsigned(b, ir_binary_int(b, "arith.shrui", whole, 32), 32);
    high = ir_resize_unsigned(b, move(t, high, argument), bits);
    moved = ir_or(b, moved, ir_binary_int(b, "arith.shli", high, 32));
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
    return amd_intrinsic(t->b, "llvm.amdgcn.update.dpp", i32,
                         IR_VALUES(ir_i32(b, 0), word, ir_i32(b, dpp_control[lane_bit]),
                                   ir_i32(b, ALL_ROWS), ir_i32(b, ALL_BANKS), ir_bool(b, true)));
  if (lane_bit < AMD_LANE_BITS - 1)
    return amd_intrinsic(
        t->b, "llvm.amdgcn.ds.swizzle", i32,
        IR_VALUES(word, ir_i32(b, SWIZZLE_KEEP_ALL | (1 << (SWIZZLE_XOR_SHIFT + lane_bit)))));
  MlirValue lane = ir_binary_int(b, "arith.xori", amd_id_bits(t, AMD_LANES - 1), 1 << lane_bit);
  return amd_intrinsic(t->b, "llvm.amdgcn.ds.bpermute", i32,
                       IR_VALUES(ir_mul_int(b, lane, AMD_REGISTER_BYTES), word));
}

MlirValue amd_from_other_lane(amd_thread_t *t, MlirValue value, int lane_bit) {
  return by_registers(t, value, lane_bit, swap_lanes);
}

static MlirValue read_first_lane(amd_thread_t *t, MlirValue word, int unused) {
  (void)unused;
  return amd_intrinsic(t->b, "llvm.amdgcn.readfirstlane", ir_type(word), IR_VALUES(word));
}

MlirValue amd_uniform(amd_thread_t *t, MlirValue value) {
  return by_registers(t, value, 0, read_first_lane);
}

MlirValue amd_in_any_lane(amd_thread_t *t, MlirValue condition) {
  MlirValue lanes =
      amd_intrinsic(t->b, "llvm.amdgcn.ballot", ir_int_type(t->b, AMD_LANES), IR_VALUES(condition));
  return ir_cmpi_int(t->b, IR_NE, lanes, 0);
}

// A boolean takes a byte in memory.
static MlirType stored_type(MlirType type) {
  return ir_bits(type) == 1 ? ir_with_int_element(type, 8) : type;
}

MlirValue amd_advance(amd_thread_t *t, MlirValue pointer, MlirValue offset, MlirType element) {
  if (ir_equals_int(offset, 0)) return pointer;
  const int32_t dynamic_index = INT32_MIN;
  return IR_CREATE_VALUE(
      t->b, "llvm.getelementptr", IR_VALUES(pointer, offset), IR_TYPES(ir_type(pointer)),
      IR_ATTRS({"rawConstantIndices", ir_i32_array_attr(t->b, 1, &dynamic_index)},
               {"elem_type", mlirTypeAttrGet(stored_type(element))}));
}

MlirValue amd_buffer_of(amd_thread_t *t, MlirOperation op) {
  return amd_advance(t, t->shared, ir_i32(t->b, ir_int_attr(op, AMD_SHARED, 0)),
                     ir_int_type(t->b, 8));
}

MlirValue amd_global(amd_thread_t *t, MlirValue address) {
  return IR_CREATE_VALUE(t->b, "llvm.inttoptr", IR_VALUES(address), IR_TYPES(ir_type(t->status)));
}

MlirValue amd_load(amd_thread_t *t, MlirValue pointer, MlirType type) {
  MlirValue value =
      IR_CREATE_VALUE(t->b, "llvm.load", IR_VALUES(pointer), IR_TYPES(stored_type(type)));
  return ir_bits(type) == 1 ? ir_cmpi_int(t->b, IR_NE, value, 0) : value;
}

void amd_store(amd_thread_t *t, MlirValue pointer, MlirValue value) {
  if (ir_bits(ir_type(value)) == 1) value = ir_resize_unsigned(t->b, value, 8);
  IR_CREATE(t->b, "llvm.store", IR_VALUES(value, pointer));
}

static int ordering_number(const char *ordering) {
  if (strcmp(ordering, "acquire") == 0) return ACQUIRE;
  if (strcmp(ordering, "release") == 0) return RELEASE;
  return strcmp(ordering, "acq_rel") == 0 ? ACQUIRE_RELEASE : MONOTONIC;
}

MlirValue amd_atomic(amd_thread_t *t, const char *kind, const char *ordering, const char *scope,
                     MlirValue pointer, MlirValue value) {
  // LLVM's numbers for the operations.
  static const struct {
    const char *kind;
    int on_integers, on_floats;
  } operations[] = {{"xchg", 0, 0}, {"add", 1, 11}, {"and", 3},  {"or", 5},   {"xor", 6},
                    {"max", 7, 13}, {"min", 8, 14}, {"umax", 9}, {"umin", 10}};
  int number = 0;
  for (int i = 0; i < COUNT_OF(operations); ++i)
    if (strcmp(kind, operations[i].kind) == 0)
      number = ir_is_float(ir_type(value)) ? operations[i].on_floats : operations[i].on_integers;
  return IR_CREATE_VALUE(t->b, "llvm.atomicrmw", IR_VALUES(pointer, value),
                         IR_TYPES(ir_type(value)),
                         IR_ATTRS({"bin_op", ir_i64_attr(t->b, number)},
                                  {"ordering", ir_i64_attr(t->b, ordering_number(ordering))},
                                  {"syncscope", ir_text_attr(t->b, scope)}));
}

MlirValue amd_compare_and_swap(amd_thread_t *t, const char *ordering, MlirValue pointer,
                               MlirValue expected, MlirValue value) {
  ir_builder_t *b = t->b;
  int bits = ir_bits(ir_type(value));
  MlirType word = ir_int_type(b, bits);
  expected = amd_bitcast(t, expected, word);
  int success = ordering_number(ordering);
  int failure = success == ACQUIRE || success == ACQUIRE_RELEASE ? ACQUIRE : MONOTONIC;
  MlirValue pair = IR_CREATE_VALUE(
      b, "llvm.cmpxchg", IR_VALUES(pointer, expected, amd_bitcast(t, value, word)),
      IR_TYPES(amd_type(t, arena_format(b->arena, "!llvm.struct<(i%d, i1)>", bits))),
      IR_ATTRS({"success_ordering", ir_i64_attr(b, success)},
               {"failure_ordering", ir_i64_attr(b, failure)},
               {"syncscope", ir_text_attr(b, "agent")}));
  MlirValue old = IR_CREATE_VALUE(b, "llvm.extractvalue", IR_VALUES(pair), IR_TYPES(word),
                                  IR_ATTRS({"position", ir_i64_array_attr(b, 1, (int64_t[]){0})}));
  return amd_bitcast(t, old, ir_type(value));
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
      b, "llvm.store",
      IR_VALUES(amd_pack(t, (ir_values_t){record, 4}, (int[]){0, 1, 2, 3}, 4), t->status));
  ir_set_int_attr(store, "alignment", AMD_REGISTER_BYTES);
  amd_intrinsic(t->b, "llvm.amdgcn.endpgm", (MlirType){NULL}, IR_NONE);
  ir_if_end(b, branch, IR_NONE);
}

MlirValue amd_program_id(amd_thread_t *t, int axis) {
  const char *name = arena_format(t->b->arena, "llvm.amdgcn.workgroup.id.%c", 'x' + axis);
  return amd_intrinsic(t->b, name, ir_int_type(t->b, 32), IR_NONE);
}
