// td-amd-cut-long-code: LLVM's time grows with the square of a block's length, and it moves
// arithmetic down to its last possible place, so that all the operands of a long sum are alive at
// once. This cuts long code into pieces, each of which is a block and finishes its own arithmetic.
//
//   %s = arith.addf ...            %s = arith.addf ...
//   ... thousands of ops     =>    <empty assembly that reads %s>
//                                  scf.if <false, but hidden> { <empty assembly> }
//                                  ...
//
// Needs:    a thread's program.
// Promises: the same results. Loops with an MFMA stay whole for the scheduler, unless huge.
//           The module's amd.registers is the most that the floats across one cut take.
#include "lowering/amd/passes.h"
#include "lowering/amd/thread_program.h"
#include "lowering/llvm/ops.h"

enum { OPS_IN_A_PIECE = 512, FEWEST_CUTS = 3, MOST_OPS_AROUND_MFMA = 8192 };
enum { MOST_PLAIN_BRANCHES = 512 };

static int64_t length_of(MlirOperation op) {
  if (IR_IS_ANY(op, OP_CONSTANT, OP_VECTOR_FROM_ELEMENTS, OP_VECTOR_TO_ELEMENTS)) return 0;
  int64_t length = 1;
  for (int region = 0; region < ir_region_count(op); ++region)
    if (IR_EXISTS(ir_body(op, region)))
      IR_FOR_EACH_OP(nested, ir_body(op, region)) length += length_of(nested);
  return length;
}

// The piece of each op of a block, counted from 1.
typedef struct {
  MlirBlock block;
  map_t numbers;
} pieces_t;

static int piece_of(const pieces_t *pieces, MlirOperation op) {
  const int *number = map_get(&pieces->numbers, ir_ancestor_in(pieces->block, op).ptr);
  return number ? *number : 0;
}

static int last_piece_using(arena_t *arena, const pieces_t *pieces, MlirValue value) {
  int last = 0;
  VEC_FOR_EACH(user, ir_users(arena, value)) last = (int)max64(last, piece_of(pieces, user));
  return last;
}

// What must be finished for `value` to be; null if it comes from memory or from a branch, since to
// ask for it would be to wait for a load.
static MlirValue arithmetic_behind(MlirValue value) {
  MlirOperation op = ir_producer(value);
  if (ir_is(op, OP_VECTOR_TO_ELEMENTS)) return arithmetic_behind(ir_operand(op, 0));
  bool computes = (ir_has(op, TRAIT_ELEMENTWISE) && !IR_IS_ANY(op, OP_BITCAST, OP_EXTF)) ||
                  ir_is(op, OP_LLVM_INTR_FMULADD) ||
                  (ir_is(op, OP_LLVM_CALL_INTRINSIC) && !amd_is_mfma(op));
  return computes && ir_bits(ir_type(value)) >= 32 ? value : IR_NO_VALUE;
}

static void begin_new_block(ir_builder_t *b) {
  MlirValue zero = amd_empty_assembly(b, "=s,0", IR_VALUES(ir_i32(b, 0)), ir_int_type(b, 32));
  MlirOperation never = ir_if_begin(b, ir_cmpi_int(b, IR_NE, zero, 0));
  amd_empty_assembly(b, "", IR_NONE, IR_NO_TYPE);
  ir_if_end(b, never, IR_NONE);
}

// Returns the most bytes of floats that cross one cut.
static int64_t cut_block(arena_t *arena, MlirBlock block) {
  ir_ops_t ops = ir_block_ops(arena, block);
  pieces_t pieces = {block, {arena}};
  ir_ops_t starts = {0};  // Of each piece after the first.
  int64_t length = 0;
  VEC_FOR_EACH(op, ops) {
    if (length >= OPS_IN_A_PIECE && length_of(op) > 0) {
      VEC_PUSH(arena, &starts, op);
      length = 0;
    }
    length += length_of(op);
    *MAP_RECORD(&pieces.numbers, op.ptr, int) = starts.count + 1;
  }
  if (starts.count < FEWEST_CUTS) return 0;

  int64_t *growth = ARENA_NEW(arena, int64_t, starts.count + 2);
  map_t finished = {arena};
  VEC_FOR_EACH(op, ops) {
    int piece = piece_of(&pieces, op);
    for (int i = 0; !ir_is(op, OP_CONSTANT) && i < ir_result_count(op); ++i) {
      MlirValue value = ir_result(op, i);
      int last = ir_is_float(ir_type(value)) ? last_piece_using(arena, &pieces, value) : 0;
      if (last <= piece) continue;
      growth[piece] += ir_bytes(ir_type(value));
      growth[last] -= ir_bytes(ir_type(value));
      MlirValue work = arithmetic_behind(value);
      if (!IR_EXISTS(work) || map_get(&finished, work.ptr)) continue;
      map_set(&finished, work.ptr, work.ptr);
      ir_builder_t b = ir_builder_before(arena, starts.at[piece - 1]);
      amd_empty_assembly(&b, "v", IR_VALUES(work), IR_NO_TYPE);
    }
  }
  int64_t most = 0;
  for (int64_t piece = 1, bytes = 0; piece <= starts.count; ++piece) {
    bytes += growth[piece];
    most = max64(most, bytes);
    ir_builder_t b = ir_builder_before(arena, starts.at[piece - 1]);
    begin_new_block(&b);
  }
  return most;
}

static int64_t cut_in(arena_t *arena, MlirOperation parent) {
  if (amd_is_loop_with_mfma(arena, parent) && length_of(parent) <= MOST_OPS_AROUND_MFMA) return 0;
  int64_t most = 0;
  for (int region = 0; region < ir_region_count(parent); ++region) {
    MlirBlock block = ir_body(parent, region);
    ir_ops_t ops = ir_block_ops(arena, block);
    if (!ir_is(parent, OP_BUILTIN_MODULE)) most = max64(most, cut_block(arena, block));
    VEC_FOR_EACH(op, ops) most = max64(most, cut_in(arena, op));
  }
  return most;
}

// For each question about a value, LLVM's instcombine visits every branch that depends on it, and
// an unrolled loop has a guard on one index for each access. A hint of even odds hides that.
static void hide_many_conditions(arena_t *arena, MlirOperation module) {
  ir_ops_t branches = ir_collect(arena, module, OP_SCF_IF);
  if (branches.count <= MOST_PLAIN_BRANCHES) return;
  VEC_FOR_EACH(branch, branches) {
    ir_builder_t b = ir_builder_before(arena, branch);
    MlirValue condition = ir_operand(branch, 0);
    MlirValue odds = ir_float(&b, mlirF64TypeGet(b.context), 0.5);
    mlirOperationSetOperand(
        branch, 0,
        llvm_intrinsic(&b, "llvm.expect.with.probability",
                       IR_VALUES(condition, ir_bool(&b, true), odds), ir_type(condition)));
  }
}

static bool cut_long_code(pass_t *pass, MlirOperation module) {
  hide_many_conditions(pass->arena, module);
  int64_t bytes = cut_in(pass->arena, module);
  if (bytes) ir_set_int_attr(module, AMD_REGISTERS, bytes / AMD_REGISTER_BYTES);
  return true;
}

const pass_info_t pass_amd_cut_long_code = {
    "td-amd-cut-long-code", "Cut long code into pieces for LLVM", .on_module = cut_long_code};
