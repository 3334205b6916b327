// td-hoist-limits: lets the launch decide the asserts that guard a limit of the hardware, so that
// the host need not wait for the kernel to learn whether one failed. Each becomes a term of the
// arguments (base/terms.h) that says "it holds, or is not reached".
//
//   %fits = arith.cmpi slt, %stride, %most   =>   module attributes {td.terms, td.limits}
//   td.assert %fits, "..." {td.limit}
//
// Needs:    every assert made, scalars not yet lowered, and a parameter for each argument slot.
// Promises: an assert that depends on the arguments alone is gone. One that also depends on a
//           program id, a loop's index or memory stays, for the launches that its term cannot
//           decide.
#include "lowering/transforms/limit_terms.h"
#include "lowering/transforms/passes.h"

static bool hoist_limits(pass_t *pass, MlirOperation module) {
  arena_t *arena = pass->arena;
  terms_t terms = terms_new(arena);
  MlirContext context = mlirOperationGetContext(module);
  ir_builder_t b = {arena, context};
  VEC(MlirAttribute) limits = {0};
  bool has_others = false;
  VEC_FOR_EACH(op, ir_collect(arena, module, OP_TD_ASSERT)) {
    if (!ir_has_attr(op, ASSERT_LIMIT)) {
      has_others = true;
      continue;
    }
    int term = terms_of_assert(&terms, op);
    MlirAttribute limit[] = {ir_i64_attr(&b, term),
                             mlirLocationGetAttribute(mlirOperationGetLocation(op)),
                             ir_attr(op, "message")};
    VEC_PUSH(arena, &limits, mlirArrayAttrGet(context, COUNT_OF(limit), limit));
    if (terms.is_exact.at[term]) mlirOperationDestroy(op);
  }
  if (!limits.count) return true;
  ir_set_attr(module, MODULE_TERMS, terms_attribute(&terms, &b));
  ir_set_attr(module, MODULE_LIMITS, mlirArrayAttrGet(context, limits.count, limits.at));
  if (!has_others) ir_set_flag(module, MODULE_ONLY_LIMITS);
  return true;
}

const pass_info_t pass_hoist_limits = {
    "td-hoist-limits", "Let the launch check the hardware's limits", .on_module = hoist_limits};
