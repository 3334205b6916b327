// td-flatten-scalar-regions: removes control flow from the regions of td.map, td.reduce and
// td.scan, so that targets can run them on many lanes at once. A td.map becomes ops on whole
// tensors. In the combiner (the region) of a reduce or a scan, branches become selects; if the
// combiner loops or reads memory, the whole op becomes log n steps on tensors.
//
//   td.map %xs { ^(%x):                                   %negated = arith.negf %xs
//     %y = scf.if (%x < 0) { negf %x } else { %x }   =>   %ys = arith.select (%xs < 0), %negated,
//     %xs td.yield %y }
//
// Needs:    td-import.
// Promises: no td.map. A combiner holds elementwise scalar ops and td.assert only.
#include "lowering/import/passes.h"
#include "lowering/import/widen.h"

static bool has_only_scalars(ir_values_t values) {
  VEC_FOR_EACH(value, values)
    if (ir_is_tensor(ir_type(value)) || ir_is_desc(ir_type(value))) return false;
  return true;
}

static bool check_body(pass_t *pass, MlirOperation owner) {
  VEC_FOR_EACH(op, ir_collect(pass->arena, owner, OP_ANY)) {
    if (!widen_accepts(op))
      return pass_error(pass, op, "unsupported op '%s' in a function of elements", ir_name(op));
    if (!has_only_scalars(ir_operands(pass->arena, op)) ||
        !has_only_scalars(ir_results(pass->arena, op)))
      return pass_error(pass, op, "a function of elements cannot use tensors or descriptors");
  }
  return true;
}

static bool is_arithmetic(arena_t *arena, MlirOperation owner) {
  VEC_FOR_EACH(op, ir_collect(arena, owner, OP_ANY))
    if (!ir_has(op, TRAIT_ELEMENTWISE | TRAIT_ARITH) &&
        !IR_IS_ANY(op, OP_TD_ASSERT, OP_TD_YIELD, OP_SCF_IF, OP_SCF_YIELD))
      return false;
  return true;
}

static void remove_branches(arena_t *arena, MlirOperation owner) {
  MlirBlock old = ir_body(owner, 0);
  ir_builder_t b = ir_builder_before(arena, ir_terminator(owner, 0));
  b = ir_builder_at_end(
      arena, ir_add_block(&b, owner, 0, ir_types_of(arena, ir_arguments(arena, old))), b.location);
  IR_CREATE(&b, OP_TD_YIELD, widen_body(&b, old, ir_arguments(arena, b.block)));
  mlirBlockDetach(old);
  mlirBlockDestroy(old);
}

// Applies the combiner of `owner` to two slices of `tensors` along its axis. Each has `count`
// elements, and they start at `lhs` and `rhs`.
static ir_values_t combine(ir_builder_t *b, MlirOperation owner, ir_values_t tensors, int64_t lhs,
                           int64_t rhs, int64_t count) {
  int axis = (int)ir_int_attr(owner, "axis", 0);
  ir_values_t arguments = {0};
  for (int side = 0; side < 2; ++side)
    VEC_FOR_EACH(tensor, tensors)
      VEC_PUSH(b->arena, &arguments, ir_slice(b, tensor, axis, side ? rhs : lhs, count));
  return widen_body(b, ir_body(owner, 0), arguments);
}

// Each step folds the back half onto the front half. An odd middle element is kept for the next.
static ir_values_t reduce_by_halves(ir_builder_t *b, MlirOperation reduce) {
  int axis = (int)ir_int_attr(reduce, "axis", 0);
  ir_values_t tensors = ir_operands(b->arena, reduce);
  for (int64_t size = ir_size(ir_type(tensors.at[0]), axis); size > 1; size -= size / 2) {
    int64_t half = size / 2;
    ir_values_t folded = combine(b, reduce, tensors, 0, size - half, half);
    for (int i = 0; i < tensors.count && size % 2; ++i)
      folded.at[i] = ir_concat(b, folded.at[i], ir_slice(b, tensors.at[i], axis, half, 1), axis);
    tensors = folded;
  }
  for (int i = 0; i < tensors.count; ++i)
    tensors.at[i] = ir_reshape(b, tensors.at[i], ir_shape(ir_type(ir_result(reduce, i))));
  return tensors;
}

// The Hillis-Steele scan. Before a step, each element is the total of up to `span` inputs that end
// at it, so the first `span` elements are final. The step combines elements `span` apart.
static ir_values_t scan_by_doubling(ir_builder_t *b, MlirOperation scan) {
  int axis = (int)ir_int_attr(scan, "axis", 0);
  bool is_reverse = ir_has_attr(scan, "reverse");
  ir_values_t tensors = ir_operands(b->arena, scan);
  int64_t size = ir_size(ir_type(tensors.at[0]), axis);
  for (int64_t span = 1; span < size; span *= 2) {
    int64_t rest = size - span;
    ir_values_t longer = is_reverse ? combine(b, scan, tensors, span, 0, rest)
                                    : combine(b, scan, tensors, 0, span, rest);
    for (int i = 0; i < tensors.count; ++i) {
      MlirValue complete = ir_slice(b, tensors.at[i], axis, is_reverse ? rest : 0, span);
      tensors.at[i] = is_reverse ? ir_concat(b, longer.at[i], complete, axis)
                                 : ir_concat(b, complete, longer.at[i], axis);
    }
  }
  return tensors;
}

static void flatten_one(arena_t *arena, MlirOperation owner) {
  ir_builder_t b = ir_builder_before(arena, owner);
  if (ir_is(owner, OP_TD_MAP))
    ir_replace(owner, widen_body(&b, ir_body(owner, 0), ir_operands(arena, owner)));
  else if (!is_arithmetic(arena, owner))
    ir_replace(owner, (ir_is(owner, OP_TD_SCAN) ? scan_by_doubling : reduce_by_halves)(&b, owner));
  else if (ir_collect(arena, owner, OP_SCF_IF).count)
    remove_branches(arena, owner);
}

static bool flatten(pass_t *pass, MlirOperation function) {
  ir_ops_t owners = {0};
  VEC_FOR_EACH(op, ir_collect(pass->arena, function, OP_ANY)) {
    if (!IR_IS_ANY(op, OP_TD_REDUCE, OP_TD_SCAN, OP_TD_MAP)) continue;
    if (!check_body(pass, op)) return false;
    VEC_PUSH(pass->arena, &owners, op);
  }
  VEC_FOR_EACH(owner, owners) flatten_one(pass->arena, owner);
  return true;
}

const pass_info_t pass_flatten_scalar_regions = {
    "td-flatten-scalar-regions", "Turn maps, and control flow in combiners, into selects and masks",
    .on_function = flatten};
