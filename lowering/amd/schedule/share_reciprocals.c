// td-amd-share-reciprocals: an f32 division takes eleven instructions. Where several have one
// divisor, as in a softmax, or where it is a constant, four are enough: this chip multiplies f64 at
// full speed, and a reciprocal of 59 bits rounds every quotient correctly.
//
//   %a = arith.divf %x, %d          %high, %low = <1 / d, as the sum of two f64>
//   %b = arith.divf %y, %d    =>    %a = truncf(x * high + x * low)
//                                   %b = truncf(y * high + y * low)
//
// Needs:    a thread's program.
// Promises: the same results, bit for bit. A quotient of two f32 is either halfway between two
//           others or 2^-49 of its size away from there. The sum is within 2^-56 of it, so it
//           rounds to that f64 exactly in the first case, and stays on its side in the second.
#include <math.h>

#include "lowering/amd/passes.h"
#include "lowering/llvm/ops.h"

typedef struct {
  int divisions;
  MlirValue high, low;
} reciprocal_t;

// `high` is made a little too small, so that `low` has its sign. Were it not so, an infinite
// dividend would give inf - inf.
static void build_reciprocal(ir_builder_t *b, MlirValue divisor, reciprocal_t *r) {
  MlirValue d = ir_cast(b, OP_EXTF, divisor, mlirF64TypeGet(b->context));
  MlirValue estimate = llvm_intrinsic(b, "llvm.amdgcn.rcp", IR_VALUES(d), ir_type(d));  // 23 bits.
  r->high = ir_mul(b, estimate, ir_float_like(b, d, 1 - 0x1p-20));
  MlirValue error = ir_fma(b, ir_unary(b, OP_NEGF, d), r->high, ir_float_like(b, d, 1));
  // For a divisor of 0 or inf the error is NaN, and any positive number will do.
  MlirValue rest =
      ir_binary(b, OP_MAXNUMF, ir_fma(b, error, error, error), ir_float_like(b, d, 0x1p-40));
  r->low = ir_mul(b, r->high, rest);
}

static bool is_single_division(MlirOperation op) {
  return ir_is(op, OP_DIVF) && mlirTypeIsAF32(ir_type(ir_result(op, 0)));
}

static bool is_worthwhile(MlirValue divisor, const reciprocal_t *r) {
  double constant = 0;
  int exponent = 0;
  if (!ir_match_float(divisor, &constant)) return r->divisions > 1;
  return fabs(frexp(constant, &exponent)) != 0.5;  // LLVM divides by a power of two in one step.
}

static void share_in(arena_t *arena, MlirBlock block) {
  if (!IR_EXISTS(block)) return;
  map_t reciprocals = {arena};
  ir_ops_t divisions = {0};
  IR_FOR_EACH_OP(op, block) {
    for (int region = 0; region < ir_region_count(op); ++region)
      share_in(arena, ir_body(op, region));
    if (is_single_division(op)) VEC_PUSH(arena, &divisions, op);
  }
  VEC_FOR_EACH(op, divisions)
    ++MAP_RECORD(&reciprocals, ir_operand(op, 1).ptr, reciprocal_t)->divisions;
  ir_ops_t replaced = {0};
  ir_values_t quotients = {0};
  VEC_FOR_EACH(op, divisions) {
    reciprocal_t *r = MAP_RECORD(&reciprocals, ir_operand(op, 1).ptr, reciprocal_t);
    if (!is_worthwhile(ir_operand(op, 1), r)) continue;
    ir_builder_t b = ir_builder_before(arena, op);
    if (!IR_EXISTS(r->high)) build_reciprocal(&b, ir_operand(op, 1), r);
    MlirValue x = ir_cast(&b, OP_EXTF, ir_operand(op, 0), ir_type(r->high));
    MlirValue wide = ir_fma(&b, x, r->high, ir_mul(&b, x, r->low));
    VEC_PUSH(arena, &replaced, op);
    VEC_PUSH(arena, &quotients, ir_cast(&b, OP_TRUNCF, wide, ir_f32_type(&b)));
  }
  // Only now, since the map knows a quotient that is also a divisor by its old value.
  for (int i = 0; i < replaced.count; ++i) ir_replace_with(replaced.at[i], quotients.at[i]);
}

static bool share_reciprocals(pass_t *pass, MlirOperation module) {
  share_in(pass->arena, ir_body(module, 0));
  return true;
}

const pass_info_t pass_amd_share_reciprocals = {"td-amd-share-reciprocals",
                                                "Divide by a shared or constant divisor in f64",
                                                .on_module = share_reciprocals};
