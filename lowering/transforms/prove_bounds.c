// td-prove-bounds: removes the bounds, masks and guards whose outcome is known when compiling.
//
//   scf.for %k = 0 to %n step 16                       // %n is a multiple of 16
//     tile.read ... from [-%k] to [%n - %k] : 16xf32   =>   tile.read ... from [0] to [16]
//
// Needs:    td-lower-descriptors.
// Promises: a proved bound is the constant 0 or the block's size, and a proved comparison is a
//           constant. Whatever is not proved stays as it is, which is always right.
#include "lowering/analysis/access.h"
#include "lowering/analysis/affine_tensor.h"
#include "lowering/transforms/passes.h"

static bool is_always(map_t *analyses, MlirOperation comparison, bool truth) {
  MlirValue value = ir_result(comparison, 0);
  ranges_t *ranges = ranges_in(analyses, mlirOperationGetBlock(comparison));
  if (!ir_is_tensor(ir_type(value))) return ranges_prove_flag(ranges, value, truth);
  affine_reader_t reader = affine_reader_before(analyses, comparison);
  MlirValue all = affine_all(&reader, value, truth);
  return IR_EXISTS(all) && ranges_prove_flag(ranges, all, true);
}

static void prove_comparison(map_t *analyses, MlirOperation op) {
  bool truth = is_always(analyses, op, true);
  if (!truth && !is_always(analyses, op, false)) return;
  ir_builder_t b = ir_builder_before(analyses->arena, op);
  mlirValueReplaceAllUsesOfWith(ir_result(op, 0), ir_int(&b, ir_type(ir_result(op, 0)), truth));
}

static void prove_access(map_t *analyses, MlirOperation op) {
  ir_builder_t b = ir_builder_before(analyses->arena, op);
  ranges_t *ranges = ranges_in(analyses, b.block);
  access_t access = access_of(op);
  if (ranges_prove_flag(ranges, access.enabled, true)) {
    mlirOperationSetOperand(op, ACCESS_ENABLED_OPERAND, ir_bool(&b, true));
  }
  for (int axis = 0; axis < access.rank; ++axis) {
    int64_t size = access.shape[axis];
    if (ranges_prove(ranges, linear_negated(ranges_expression(ranges, access.lower[axis])))) {
      mlirOperationSetOperand(op, access_lower_operand(access.rank, axis), ir_i64(&b, 0));
    }
    if (ranges_prove(ranges, linear_plus(ranges_expression(ranges, access.upper[axis]), -size))) {
      mlirOperationSetOperand(op, access_upper_operand(access.rank, axis), ir_i64(&b, size));
    }
  }
}

static bool prove_bounds(pass_t *pass, MlirOperation function) {
  map_t analyses = {pass->arena};
  VEC_FOR_EACH(op, ir_collect(pass->arena, function, OP_ANY)) {
    if (ir_is(op, OP_CMPI) && !access_is_in_fallback(op)) {
      prove_comparison(&analyses, op);
    }
    if (is_access(op)) prove_access(&analyses, op);
  }
  return true;
}

const pass_info_t pass_prove_bounds = {
    "td-prove-bounds", "Remove bounds and masks that always hold", .on_function = prove_bounds};
