// td-amd-skip-unit-scales: marks where a dot's accumulator is scaled by rows or by columns. A wave
// then tests its few factors, and leaves out the many multiplications if all are exactly 1. They
// mostly are where a running result is corrected only when some bound on it moves.
//
//   %f = td.broadcast %factors          %f = td.broadcast %factors
//   %a = arith.mulf %acc, %f      =>    %a = arith.mulf %acc, %f {amd.often_one}
//   td.dot %p, %v, %a                   td.dot %p, %v, %a
//
// Needs:    layouts.
// Promises: the same results, bit for bit. The factors are the second operand of a marked product.
#include "lowering/amd/layout/layout.h"
#include "lowering/amd/passes.h"
#include "lowering/analysis/dot.h"

// With fewer multiplications than this for each factor, a failed test costs too much.
enum { PRODUCTS_PER_FACTOR = 16 };

static int64_t registers_of(MlirValue value) {
  amd_layout_t layout = amd_layout_of(value);
  return amd_register_count(&layout);
}

static void mark(MlirOperation product) {
  for (int side = 0; side < 2; ++side) {
    MlirValue factors = ir_operand(product, side);
    MlirValue sums = ir_operand(product, 1 - side);
    MlirOperation broadcast = ir_producer_if(factors, OP_TD_BROADCAST);
    if (!IR_EXISTS(broadcast) || IR_EXISTS(ir_producer(sums)) ||
        registers_of(sums) < PRODUCTS_PER_FACTOR * registers_of(ir_operand(broadcast, 0)))
      continue;
    mlirOperationSetOperands(product, 2, (MlirValue[]){sums, factors});
    ir_set_flag(product, AMD_OFTEN_ONE);
    return;
  }
}

static bool skip_unit_scales(pass_t *pass, MlirOperation function) {
  VEC_FOR_EACH(dot, ir_collect(pass->arena, function, OP_TD_DOT)) {
    MlirOperation product = ir_producer_if(ir_operand(dot, DOT_ACC), OP_MULF);
    if (IR_EXISTS(product)) mark(product);
  }
  return true;
}

const pass_info_t pass_amd_skip_unit_scales = {"td-amd-skip-unit-scales",
                                               "Leave out the scaling of accumulators by 1",
                                               .on_function = skip_unit_scales};
