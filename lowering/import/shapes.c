// td-import's rules for the ops that make, rearrange and fold tensors.
#include "lowering/import/import.h"

static bool convert_range(import_t *import, MlirOperation op) {
  ir_builder_t *b = &import->builder;
  MlirType type = import_result_type(op);
  int64_t start = ir_int_attr(op, "start", 0);
  if (ir_int_attr(op, "end", 0) - start != ir_size(type, 0))
    return pass_error(import->pass, op, "this range does not have the length of its type");
  MlirValue range = IR_CREATE_VALUE(b, OP_TD_RANGE, IR_NONE, IR_TYPES(type));
  return import_define(import, op, ir_add_int(b, range, start));
}

static bool convert_cat(import_t *import, MlirOperation op) {
  const MlirValue *parts = import_operands(import, op).at;
  return import_define(import, op, ir_concat(&import->builder, parts[0], parts[1], 0));
}

// Join and split work on a last axis of size 2.

static bool convert_join(import_t *import, MlirOperation op) {
  ir_builder_t *b = &import->builder;
  ir_shape_t column = ir_shape(import_result_type(op));
  int axis = column.rank - 1;
  column.size[axis] = 1;
  MlirValue front = ir_reshape(b, import_operand(import, op, 0), column);
  MlirValue back = ir_reshape(b, import_operand(import, op, 1), column);
  return import_define(import, op, ir_concat(b, front, back, axis));
}

static bool convert_split(import_t *import, MlirOperation op) {
  ir_builder_t *b = &import->builder;
  MlirValue whole = import_operand(import, op, 0);
  MlirValue halves[2];
  for (int i = 0; i < 2; ++i)
    halves[i] = ir_reshape(b, ir_slice(b, whole, ir_rank(ir_type(whole)) - 1, i, 1),
                           ir_shape(import_result_type(op)));
  return import_define_all(import, ir_results(b->arena, op), (ir_values_t){halves, 2});
}

static bool convert_scan(import_t *import, MlirOperation op) {
  return import_as(
      import, op, OP_TD_SCAN,
      IR_ATTRS({"axis", ir_attr(op, "axis")}, {"reverse", import_flag(op, "reverse")}));
}

// Triton's region takes `pack` elements of each source at once, without saying which. td.map takes
// one, so we pass that element `pack` times and keep the first of each pack of results.
static bool convert_map(import_t *import, MlirOperation op) {
  ir_builder_t *b = &import->builder;
  int64_t pack = ir_int_attr(op, "pack", 1);
  ir_values_t sources = import_operands(import, op);
  ir_values_t packed = ir_arguments(b->arena, ir_body(op, 0));
  MlirOperation terminator = ir_terminator(op, 0);
  if (packed.count != sources.count * pack ||
      ir_operand_count(terminator) != ir_result_count(op) * pack)
    return pass_error(import->pass, op, "the region does not take and give packs of %d", (int)pack);

  ir_types_t results = {0};
  for (int i = 0; i < ir_result_count(op); ++i)
    VEC_PUSH(b->arena, &results, import_type(ir_type(ir_result(op, i))));
  MlirOperation map = IR_CREATE(b, OP_TD_MAP, sources, results, .regions = 1);
  MlirBlock body = ir_add_block(b, map, 0, (ir_types_t){0});
  for (int i = 0; i < packed.count; ++i) {
    MlirType element = ir_element(ir_type(sources.at[i / pack]));
    if (import_is_block_pointer(ir_type(packed.at[i])) ||
        !IR_SAME(import_type(ir_type(packed.at[i])), element))
      return pass_error(import->pass, op, "the region does not take the operands' elements");
    if (i % pack == 0) mlirBlockAddArgument(body, element, b->location);
    import_define_all(import, IR_VALUES(packed.at[i]),
                      IR_VALUES(ir_argument(body, (int)(i / pack))));
  }
  ir_builder_t outside = *b;
  *b = ir_builder_at_end(b->arena, body, b->location);
  if (!import_body(import, ir_body(op, 0))) return false;
  ir_values_t yielded = {0};
  for (int i = 0; i < results.count; ++i)
    VEC_PUSH(b->arena, &yielded, import_operand(import, terminator, (int)(i * pack)));
  IR_CREATE(b, OP_TD_YIELD, yielded);
  *b = outside;
  return import_define_all(import, ir_results(b->arena, op), ir_results(b->arena, map));
}

const import_rule_t import_shape_rules[] = {
    {OP_TT_SPLAT, .to = OP_TD_SPLAT},
    {OP_TT_UNSPLAT, .to = OP_TD_ITEM},
    {OP_TT_BROADCAST, .to = OP_TD_BROADCAST},
    {OP_TT_RESHAPE, .to = OP_TD_RESHAPE},
    {OP_TT_EXPAND_DIMS, .to = OP_TD_RESHAPE},
    {OP_TT_HISTOGRAM, .to = OP_TD_HISTOGRAM},
    {OP_TT_DOT, .to = OP_TD_DOT},
    {OP_TT_REDUCE_RETURN, .to = OP_TD_YIELD},
    {OP_TT_SCAN_RETURN, .to = OP_TD_YIELD},
    {OP_TT_DOT_SCALED, import_dot_scaled},
    {OP_TT_MAKE_RANGE, convert_range},
    {OP_TT_TRANS, .to = OP_TD_TRANSPOSE, "order"},
    {OP_TT_CAT, convert_cat},
    {OP_TT_JOIN, convert_join},
    {OP_TT_SPLIT, convert_split},
    {OP_TT_GATHER, .to = OP_TD_TAKE, "axis"},
    {OP_TT_REDUCE, .to = OP_TD_REDUCE, "axis"},
    {OP_TT_SCAN, convert_scan},
    {OP_TT_MAP_ELEMENTWISE, convert_map},
    {0},
};
