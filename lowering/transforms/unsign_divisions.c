// td-unsign-divisions: a signed quotient rounds toward zero, which takes several instructions and
// hides that `(32 * step + i) % 16` is the same at every step. This finds the dividends that cannot
// be negative.
//
//   %i = td.range + td.splat %never_negative
//   arith.remsi %i, <16>                         =>    arith.remui %i, <16>
//
// Needs:    the middle layer.
// Promises: the same results.
#include "lowering/analysis/range.h"
#include "lowering/transforms/passes.h"

enum { MOST_STEPS = 64 };

typedef struct {
  ranges_t *ranges;
  int budget;
} search_t;

static interval_t any_of(MlirType type) {
  wide_t half = (wide_t)1 << (ir_bits(type) - 1);
  return (interval_t){-half, half - 1};
}

static bool is_natural(interval_t x) { return x.min >= 0; }

// Bounds for the signed elements of `value`, a scalar or a tensor.
static interval_t bounds_of(search_t *search, MlirValue value) {
  interval_t any = any_of(ir_type(value));
  MlirOperation op = ir_producer(value);
  int64_t constant = 0;
  if (--search->budget < 0 || ir_bits(ir_type(value)) == 1) return any;
  if (ir_match_int(value, &constant)) return (interval_t){constant, constant};
  if (!ir_is_tensor(ir_type(value))) {
    linear_t expression = ranges_expression(search->ranges, value);
    return ranges_interval(search->ranges, &expression);
  }
  if (ir_is(op, OP_TD_RANGE)) return (interval_t){0, ir_element_count(ir_type(value)) - 1};
  if (ir_has(op, TRAIT_KEEPS_ALL) || ir_is(op, OP_EXTSI))
    return bounds_of(search, ir_operand(op, 0));
  if (!IR_IS_ANY(op, OP_ADDI, OP_MULI, OP_DIVUI, OP_REMUI)) return any;
  interval_t x = bounds_of(search, ir_operand(op, 0));
  interval_t y = bounds_of(search, ir_operand(op, 1));
  if (!is_natural(x) || !is_natural(y) || x.max > any.max || y.max > any.max) return any;
  if (ir_has(op, TRAIT_DIVISION)) return y.min > 0 ? (interval_t){0, x.max} : any;
  interval_t result = ir_is(op, OP_ADDI) ? (interval_t){x.min + y.min, x.max + y.max}
                                         : (interval_t){x.min * y.min, x.max * y.max};
  return result.max <= any.max ? result : any;
}

static bool unsign_divisions(pass_t *pass, MlirOperation function) {
  map_t analyses = {pass->arena};
  ir_ops_t replaced = {0};
  VEC_FOR_EACH(op, ir_collect(pass->arena, function, OP_ANY)) {
    if (!IR_IS_ANY(op, OP_DIVSI, OP_REMSI) || !ir_is_tensor(ir_type(ir_result(op, 0)))) continue;
    search_t search = {ranges_in(&analyses, mlirOperationGetBlock(op)), MOST_STEPS};
    if (!is_natural(bounds_of(&search, ir_operand(op, 1))) ||
        !is_natural(bounds_of(&search, ir_operand(op, 0))))
      continue;
    ir_builder_t b = ir_builder_before(pass->arena, op);
    op_t kind = ir_is(op, OP_DIVSI) ? OP_DIVUI : OP_REMUI;
    ir_replace_uses(ir_results(pass->arena, op),
                    IR_VALUES(ir_binary(&b, kind, ir_operand(op, 0), ir_operand(op, 1))));
    VEC_PUSH(pass->arena, &replaced, op);
  }
  VEC_FOR_EACH(op, replaced) mlirOperationDestroy(op);
  return true;
}

const pass_info_t pass_unsign_divisions = {"td-unsign-divisions",
                                           "Divide tiles that cannot be negative as unsigned",
                                           .on_function = unsign_divisions};
