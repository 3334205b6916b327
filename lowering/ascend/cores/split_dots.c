// td-ascend-split-dots: decides which sums stay in the cube's accumulator. Only the cube can write
// L0C, so a sum stays there while nothing but dots touch it, as in a plain matmul. Any other dot
// starts from zero and a vector core adds its product, so that no loop-carried value has to go
// back and forth between cores.
//
//   scf.for iter_args(%acc)                  scf.for iter_args(%acc)
//     %scaled = arith.mulf %acc, %alpha  =>    %scaled = arith.mulf %acc, %alpha
//     yield td.dot %p, %v, %scaled             %product = td.dot %p, %v, 0
//                                              yield %scaled + tile.transfer %product
//
// Needs:    td-ascend-legalize.
// Promises: every dot is in a chain that starts at zero, passes only through accumulator operands
//           and loops, and ends in one transfer to the vector cores. The dots of a chain that is
//           more than one dot are marked resident, and those that may be live together fit L0C.
#include "lowering/analysis/flow.h"
#include "lowering/analysis/loop.h"
#include "lowering/analysis/scalars.h"
#include "lowering/ascend/machine.h"
#include "lowering/ascend/passes.h"

// A sum that passes from the accumulator of one dot to that of the next, maybe around loops.
typedef struct {
  ir_ops_t dots;
  ir_values_t links;  // The results of its dots and loops.
} chain_t;

// Extends `chain` from `sum` as far as it goes, and returns its last value.
static MlirValue follow(arena_t *arena, chain_t *chain, MlirValue sum);

// Adds `op` to the chain if it continues the sum in its operand, and returns the new sum.
static MlirValue take_link(arena_t *arena, chain_t *chain, MlirOperation op, int operand) {
  MlirValue next = IR_NO_VALUE;
  if (ir_is(op, OP_TD_DOT) && operand == DOT_ACC) {
    VEC_PUSH(arena, &chain->dots, op);
    next = ir_result(op, 0);
  } else if (ir_is(op, OP_SCF_FOR) && IR_EXISTS(flow_destination(op, operand))) {
    chain_t longer = *chain;
    MlirValue result = flow_destination(op, operand);
    int position = ir_position(result);
    MlirValue end = follow(arena, &longer, loop_carried(op, position));
    if (longer.dots.count == chain->dots.count || ir_use_count(end) != 1 ||
        !IR_SAME(end, loop_next(op, position)))
      return IR_NO_VALUE;
    *chain = longer;
    next = result;
  }
  if (IR_EXISTS(next)) VEC_PUSH(arena, &chain->links, next);
  return next;
}

static MlirValue follow(arena_t *arena, chain_t *chain, MlirValue sum) {
  for (;;) {
    MlirOperation user = ir_only_user(sum);
    if (!IR_EXISTS(user) || !IR_SAME(mlirOperationGetBlock(user), ir_defining_block(sum)))
      return sum;
    int operand = (int)mlirOpOperandGetOperandNumber(mlirValueGetFirstUse(sum));
    MlirValue next = take_link(arena, chain, user, operand);
    if (!IR_EXISTS(next)) return sum;
    sum = next;
  }
}

// Starts the sum in an operand of `first` at zero, and adds what it held after `end` instead.
static void detach(arena_t *arena, MlirOperation first, int operand, MlirValue end) {
  MlirValue start = ir_operand(first, operand);
  ir_builder_t b = ir_builder_before(arena, first);
  MlirValue zero = ir_zero(&b, ir_type(start));
  ir_set_flag(ir_producer(zero), ASCEND_CUBE);
  mlirOperationSetOperand(first, operand, zero);
  b = ir_builder_after(arena, ir_producer(end));
  MlirOperation transfer = IR_CREATE(&b, OP_TILE_TRANSFER, IR_VALUES(end), IR_TYPES(ir_type(end)),
                                     IR_ATTRS({"to", ir_text_attr(&b, "vector")}));
  MlirValue product = ir_result(transfer, 0);
  mlirValueReplaceAllUsesOfWith(end, scalar_is_zero(start) ? product : ir_add(&b, start, product));
  mlirOperationSetOperand(transfer, 0, end);
}

typedef struct {
  MlirOperation last;  // The op whose result is the whole sum.
  int64_t bytes;
} resident_t;

typedef struct {
  pass_t *pass;
  int dots_left;  // Those that are not resident, and need the rest of L0C.
  VEC(resident_t) residents;
  map_t taken;  // The links of resident chains.
} splitter_t;

// Whether a sum has left L0C when `op` runs. Later passes reorder the ops of a block, so only a
// branch that follows the sum is sure to find its room free.
static bool has_left(resident_t sum, MlirOperation op) {
  MlirOperation holder = ir_ancestor_in(mlirOperationGetBlock(sum.last), op);
  return IR_EXISTS(holder) && ir_is(holder, OP_SCF_IF) &&
         mlirOperationIsBeforeInBlock(sum.last, holder);
}

static bool make_resident(splitter_t *splitter, const chain_t *chain, MlirOperation last) {
  int64_t bytes = 0;
  VEC_FOR_EACH(dot, chain->dots) {
    int64_t own = ascend_cube_bytes(ir_type(ir_result(dot, 0)), ir_type(ir_operand(dot, DOT_LHS)));
    bytes = max64(bytes, own);
  }
  int64_t room = ascend_memories[MEMORY_L0C].bytes;
  // Leave half of L0C to the other dots, if there are any.
  if (splitter->dots_left > chain->dots.count) room /= 2;
  VEC_FOR_EACH(sum, splitter->residents) room -= has_left(sum, last) ? 0 : sum.bytes;
  if (bytes > room) return false;
  VEC_PUSH(splitter->pass->arena, &splitter->residents, (resident_t){last, bytes});
  splitter->dots_left -= chain->dots.count;
  VEC_FOR_EACH(dot, chain->dots) ir_set_flag(dot, ASCEND_RESIDENT);
  VEC_FOR_EACH(link, chain->links) ir_map(&splitter->taken, link, link);
  pass_remark(splitter->pass, chain->dots.at[0], "the sum stays in L0C");
  return true;
}

static void start_chain(splitter_t *splitter, MlirOperation op, int operand) {
  arena_t *arena = splitter->pass->arena;
  chain_t chain = {0};
  MlirValue first = take_link(arena, &chain, op, operand);
  if (!IR_EXISTS(first) || map_get(&splitter->taken, first.ptr)) return;
  MlirValue end = follow(arena, &chain, first);
  if (chain.links.count > 1 && make_resident(splitter, &chain, ir_producer(end))) {
    detach(arena, op, operand, end);
  } else if (ir_is(op, OP_TD_DOT)) {
    detach(arena, op, operand, first);
  }
}

static bool split_dots(pass_t *pass, MlirOperation function) {
  splitter_t splitter = {pass, ir_collect(pass->arena, function, OP_TD_DOT).count,
                         .taken = {pass->arena}};
  VEC_FOR_EACH(op, ir_collect(pass->arena, function, OP_ANY)) {
    for (int operand = 0; operand < ir_operand_count(op); ++operand)
      start_chain(&splitter, op, operand);
  }
  return true;
}

const pass_info_t pass_ascend_split_dots = {
    "td-ascend-split-dots", "Keep plain sums in L0C, and add other products on the vector cores",
    .on_function = split_dots};
