// td-fold-accumulators: makes the value that a dot is added to its accumulator. `acc += tl.dot`
// arrives as two ops, but a target can add while it multiplies instead of making a second tile.
//
//   %dot = td.dot %a, %b, %zero   =>   %sum = td.dot %a, %b, %x
//   %sum = arith.addf %dot, %x
//
// Needs:    nothing.
// Promises: only the order of the sum changes. A dot is never duplicated or moved into a loop.
#include "lowering/analysis/dot.h"
#include "lowering/analysis/scalars.h"
#include "lowering/transforms/passes.h"

static bool try_fold(arena_t *arena, MlirOperation sum, int side) {
  MlirValue product = ir_operand(sum, side);
  MlirOperation dot = ir_producer_if(product, OP_TD_DOT);
  if (!IR_EXISTS(dot) || !scalar_is_zero(ir_operand(dot, DOT_ACC))) return false;
  if (ir_use_count(product) != 1) return false;
  if (!IR_SAME(mlirOperationGetBlock(dot), mlirOperationGetBlock(sum))) return false;
  ir_builder_t b = ir_builder_before(arena, sum);
  ir_insert(&b, dot);
  mlirOperationSetOperand(dot, DOT_ACC, ir_operand(sum, 1 - side));
  ir_replace_with(sum, product);
  return true;
}

static bool fold_accumulators(pass_t *pass, MlirOperation function) {
  VEC_FOR_EACH(op, ir_collect(pass->arena, function, OP_ANY)) {
    if (!IR_IS_ANY(op, OP_ADDF, OP_ADDI)) continue;
    if (!try_fold(pass->arena, op, 1)) try_fold(pass->arena, op, 0);
  }
  return true;
}

const pass_info_t pass_fold_accumulators = {"td-fold-accumulators", "Add into a dot's accumulator",
                                            .on_function = fold_accumulators};
