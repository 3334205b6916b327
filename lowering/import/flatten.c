// td-flatten-scalar-regions: makes the bodies of td.reduce, td.scan and td.map straight-line code,
// so that a target can run them on many lanes at once. Both arms of a branch are computed and one
// is selected. A td.map then needs no region: its ops work on whole tensors.
//
// Needs:    td-import.
// Promises: no td.map. A combiner holds elementwise scalar ops and td.assert only, or is an error.
#include "lowering/import/passes.h"

static bool is_elementwise(MlirOperation op) {
  return ir_name_starts(op, "arith.") || ir_name_starts(op, "math.") ||
         IR_IS_ANY(op, "td.libm", "td.add_ptr", "td.ptr_cast", "td.assert");
}

static bool has_only_scalars(arena_t *arena, ir_values_t values) {
  ir_types_t types = ir_types_of(arena, values);
  for (int i = 0; i < types.count; ++i)
    if (ir_is_tensor(types.at[i]) || ir_is_desc(types.at[i])) return false;
  return true;
}

static bool check_body(pass_t *pass, MlirOperation owner) {
  ir_ops_t ops = ir_collect(pass->arena, owner, NULL);
  for (int i = 0; i < ops.count; ++i) {
    MlirOperation op = ops.at[i];
    if (!is_elementwise(op) && !IR_IS_ANY(op, "scf.if", "scf.yield", "td.yield"))
      return pass_error(pass, op,
                        "unsupported op '%s' in a function of elements, which may hold "
                        "only arithmetic, branches and asserts",
                        ir_name(op));
    if (!has_only_scalars(pass->arena, ir_operands(pass->arena, op)) ||
        !has_only_scalars(pass->arena, ir_results(pass->arena, op)))
      return pass_error(pass, op, "a function of elements cannot use tensors or descriptors");
  }
  return true;
}

// Moves the ops of an arm that has no branches left out in front of `branch`.
static void speculate(ir_builder_t *b, MlirOperation branch, int arm) {
  ir_ops_t ops = ir_block_ops(b->arena, ir_body(branch, arm));
  for (int i = 0; i < ops.count - 1; ++i) {
    if (ir_is(ops.at[i], "td.assert")) {
      MlirValue condition = ir_operand(branch, 0);
      MlirValue not_taken = arm == 0 ? ir_not(b, condition) : condition;
      mlirOperationSetOperand(ops.at[i], 0, ir_or(b, not_taken, ir_operand(ops.at[i], 0)));
    }
    ir_insert(b, ops.at[i]);
  }
}

static void replace_with_selects(arena_t *arena, MlirOperation branch) {
  ir_builder_t b = ir_builder_before(arena, branch);
  speculate(&b, branch, 0);
  speculate(&b, branch, 1);
  ir_values_t chosen = {0};
  for (int i = 0; i < ir_result_count(branch); ++i)
    VEC_PUSH(arena, &chosen,
             ir_select(&b, ir_operand(branch, 0), ir_operand(ir_terminator(branch, 0), i),
                       ir_operand(ir_terminator(branch, 1), i)));
  ir_replace(branch, chosen);
}

// The tensors for the operands of `op`. Scalars from outside the map are splat.
static ir_values_t wide_operands(ir_builder_t *b, const map_t *wide, MlirOperation op,
                                 MlirType shape) {
  ir_values_t operands = ir_operands(b->arena, op);
  for (int i = 0; i < operands.count; ++i) {
    MlirValue value = ir_mapped(wide, operands.at[i]);
    operands.at[i] = ir_is_tensor(ir_type(value)) ? value : ir_splat(b, value, shape);
  }
  return operands;
}

static void widen_map(arena_t *arena, MlirOperation map) {
  ir_builder_t b = ir_builder_before(arena, map);
  MlirType shape = ir_type(ir_operand(map, 0));
  MlirOperation terminator = ir_terminator(map, 0);
  map_t wide = {arena};
  ir_map_all(&wide, ir_arguments(arena, ir_body(map, 0)), ir_operands(arena, map));
  IR_FOR_EACH_OP(op, ir_body(map, 0)) {
    if (IR_SAME(op, terminator)) break;
    if (ir_is(op, "arith.constant")) {
      ir_clone(&b, op, &wide);
      continue;
    }
    b.location = mlirOperationGetLocation(op);
    ir_values_t results = ir_results(arena, op);
    ir_types_t types = ir_types_of(arena, results);
    for (int i = 0; i < types.count; ++i) types.at[i] = ir_with_element(shape, types.at[i]);
    ir_values_t operands = wide_operands(&b, &wide, op, shape);
    MlirOperation made = IR_CREATE(&b, ir_name(op), operands, types, ir_attrs_of(arena, op));
    ir_map_all(&wide, results, ir_results(arena, made));
  }
  ir_replace(map, wide_operands(&b, &wide, terminator, shape));
}

static bool flatten(pass_t *pass, MlirOperation function) {
  ir_ops_t ops = ir_collect(pass->arena, function, NULL);
  ir_ops_t owners = {0};
  for (int i = 0; i < ops.count; ++i) {
    if (!IR_IS_ANY(ops.at[i], "td.reduce", "td.scan", "td.map")) continue;
    if (!check_body(pass, ops.at[i])) return false;
    VEC_PUSH(pass->arena, &owners, ops.at[i]);
  }
  for (int i = 0; i < owners.count; ++i) {
    ir_ops_t branches = ir_collect_inner_first(pass->arena, owners.at[i], "scf.if");
    for (int j = 0; j < branches.count; ++j) replace_with_selects(pass->arena, branches.at[j]);
    if (ir_is(owners.at[i], "td.map")) widen_map(pass->arena, owners.at[i]);
  }
  return true;
}

const pass_info_t pass_flatten_scalar_regions = {
    "td-flatten-scalar-regions",
    "Turn branches in combiners into selects, and maps into tensor ops", .on_function = flatten};
