#include "dialect/ir_build.h"

ir_builder_t ir_builder_at_end(arena_t *arena, MlirBlock block, MlirLocation location) {
  return (ir_builder_t){arena, mlirLocationGetContext(location), block, IR_NO_OP, location};
}

ir_builder_t ir_builder_at_start(arena_t *arena, MlirBlock block, MlirLocation location) {
  ir_builder_t b = ir_builder_at_end(arena, block, location);
  b.before = mlirBlockGetFirstOperation(block);
  return b;
}

ir_builder_t ir_builder_before(arena_t *arena, MlirOperation op) {
  ir_builder_t b =
      ir_builder_at_end(arena, mlirOperationGetBlock(op), mlirOperationGetLocation(op));
  b.before = op;
  return b;
}

ir_builder_t ir_builder_after(arena_t *arena, MlirOperation op) {
  ir_builder_t b = ir_builder_before(arena, op);
  b.before = mlirOperationGetNextInBlock(op);
  return b;
}

ir_builder_t ir_builder_inside(arena_t *arena, MlirOperation op) {
  return ir_builder_at_start(arena, ir_body(op, 0), mlirOperationGetLocation(op));
}

ir_builder_t ir_builder_after_value(arena_t *arena, MlirValue value) {
  if (IR_EXISTS(ir_producer(value))) return ir_builder_after(arena, ir_producer(value));
  return ir_builder_at_start(arena, ir_defining_block(value), mlirValueGetLocation(value));
}

MlirType ir_int_type(const ir_builder_t *b, int bits) {
  return mlirIntegerTypeGet(b->context, (unsigned)bits);
}

MlirType ir_f32_type(const ir_builder_t *b) { return mlirF32TypeGet(b->context); }

MlirAttribute ir_flag_attr(const ir_builder_t *b, bool is_set) {
  return is_set ? mlirUnitAttrGet(b->context) : mlirAttributeGetNull();
}

MlirAttribute ir_i32_attr(const ir_builder_t *b, int64_t number) {
  return mlirIntegerAttrGet(ir_int_type(b, 32), number);
}

MlirAttribute ir_i64_attr(const ir_builder_t *b, int64_t number) {
  return mlirIntegerAttrGet(ir_int_type(b, 64), number);
}

MlirAttribute ir_text_attr(const ir_builder_t *b, const char *text) {
  return mlirStringAttrGet(b->context, ir_ref(text));
}

MlirAttribute ir_i32_array_attr(const ir_builder_t *b, int count, const int32_t *numbers) {
  return mlirDenseI32ArrayGet(b->context, count, numbers);
}

MlirAttribute ir_i64_array_attr(const ir_builder_t *b, int count, const int64_t *numbers) {
  return mlirDenseI64ArrayGet(b->context, count, numbers);
}

MlirAttribute ir_parse_attr(const ir_builder_t *b, const char *text) {
  return mlirAttributeParseGet(b->context, ir_ref(text));
}

static MlirNamedAttribute named(const ir_builder_t *b, ir_named_attr_t attr) {
  return (MlirNamedAttribute){mlirIdentifierGet(b->context, ir_ref(attr.name)), attr.value};
}

MlirAttribute ir_dictionary_attr(const ir_builder_t *b, ir_attrs_t attrs) {
  VEC(MlirNamedAttribute) entries = {0};
  VEC_FOR_EACH(attr, attrs)
    if (IR_EXISTS(attr.value)) VEC_PUSH(b->arena, &entries, named(b, attr));
  return mlirDictionaryAttrGet(b->context, entries.count, entries.at);
}

void ir_insert(ir_builder_t *b, MlirOperation op) {
  if (IR_SAME(op, b->before)) {
    b->before = mlirOperationGetNextInBlock(op);
    return;
  }
  if (IR_EXISTS(mlirOperationGetBlock(op))) mlirOperationRemoveFromParent(op);
  mlirBlockInsertOwnedOperationBefore(b->block, b->before, op);
}

MlirOperation ir_create(ir_builder_t *b, ir_op_spec_t spec) {
  MlirOperationState state = mlirOperationStateGet(ir_ref(op_name(spec.kind)), b->location);
  if (spec.operands.count)
    mlirOperationStateAddOperands(&state, spec.operands.count, spec.operands.at);
  if (spec.results.count) mlirOperationStateAddResults(&state, spec.results.count, spec.results.at);
  VEC_FOR_EACH(attr, spec.attrs) {
    if (!IR_EXISTS(attr.value)) continue;
    mlirOperationStateAddAttributes(&state, 1, (MlirNamedAttribute[]){named(b, attr)});
  }
  for (int i = 0; i < spec.regions; ++i) {
    MlirRegion region = mlirRegionCreate();
    mlirOperationStateAddOwnedRegions(&state, 1, &region);
  }
  MlirOperation op = mlirOperationCreate(&state);
  ir_insert(b, op);
  return op;
}

ir_attrs_t ir_attrs_of(arena_t *arena, MlirOperation op) {
  ir_attrs_t attrs = {0};
  for (intptr_t i = 0; i < mlirOperationGetNumAttributes(op); ++i) {
    MlirNamedAttribute named = mlirOperationGetAttribute(op, i);
    VEC_PUSH(arena, &attrs, (ir_named_attr_t){mlirIdentifierStr(named.name).data, named.attribute});
  }
  return attrs;
}

void ir_set_signature(ir_builder_t *b, MlirOperation function, ir_values_t results) {
  ir_types_t in = ir_types_of(b->arena, ir_arguments(b->arena, ir_body(function, 0)));
  ir_types_t out = ir_types_of(b->arena, results);
  MlirType type = mlirFunctionTypeGet(b->context, in.count, in.at, out.count, out.at);
  ir_set_attr(function, "function_type", mlirTypeAttrGet(type));
}

MlirBlock ir_add_block(ir_builder_t *b, MlirOperation op, int region, ir_types_t arguments) {
  MlirBlock block = mlirBlockCreate(0, NULL, NULL);
  VEC_FOR_EACH(type, arguments) mlirBlockAddArgument(block, type, b->location);
  mlirRegionAppendOwnedBlock(mlirOperationGetRegion(op, region), block);
  return block;
}

MlirOperation ir_repeat(ir_builder_t *b, MlirOperation op, ir_values_t operands,
                        ir_types_t results) {
  return IR_CREATE(b, ir_kind(op), operands, results,
                   IR_ATTRS({"predicate", ir_attr(op, "predicate")}, {"name", ir_attr(op, "name")},
                            {"fastmath", ir_attr(op, "fastmath")}));
}

static void remap_operands(MlirOperation op, const map_t *map) {
  for (int i = 0; i < ir_operand_count(op); ++i)
    mlirOperationSetOperand(op, i, ir_mapped(map, ir_operand(op, i)));
}

MlirOperation ir_clone(ir_builder_t *b, MlirOperation op, map_t *map) {
  MlirOperation copy = mlirOperationClone(op);
  ir_insert(b, copy);
  remap_operands(copy, map);
  VEC_FOR_EACH(inner, ir_collect(b->arena, copy, OP_ANY)) remap_operands(inner, map);
  for (int i = 0; i < ir_result_count(op); ++i) ir_map(map, ir_result(op, i), ir_result(copy, i));
  return copy;
}

ir_values_t ir_clone_body(ir_builder_t *b, MlirBlock block, map_t *map) {
  MlirOperation terminator = mlirBlockGetTerminator(block);
  IR_FOR_EACH_OP(op, block) {
    if (!IR_SAME(op, terminator)) ir_clone(b, op, map);
  }
  return ir_mapped_operands(map, terminator);
}

static MlirValue ask_grid(ir_builder_t *b, op_t kind, int axis) {
  return IR_CREATE_VALUE(b, kind, IR_NONE, IR_TYPES(ir_int_type(b, 32)),
                         IR_ATTRS({"axis", ir_i32_attr(b, axis)}));
}

MlirValue ir_program_id(ir_builder_t *b, int axis) { return ask_grid(b, OP_TD_PROGRAM_ID, axis); }

MlirValue ir_num_programs(ir_builder_t *b, int axis) {
  return ask_grid(b, OP_TD_NUM_PROGRAMS, axis);
}

static void make_assert(ir_builder_t *b, MlirValue condition, const char *message, bool is_limit) {
  if (ir_equals_int(condition, 1)) return;
  IR_CREATE(b, OP_TD_ASSERT, IR_VALUES(condition),
            .attrs = IR_ATTRS({"message", ir_text_attr(b, message)},
                              {ASSERT_LIMIT, ir_flag_attr(b, is_limit)}));
}

void ir_assert(ir_builder_t *b, MlirValue condition, const char *message) {
  make_assert(b, condition, message, false);
}

void ir_assert_limit(ir_builder_t *b, MlirValue condition, const char *message) {
  make_assert(b, condition, message, true);
}

static void enter(ir_builder_t *b, MlirBlock block) {
  *b = ir_builder_at_end(b->arena, block, b->location);
}

static void leave(ir_builder_t *b, MlirOperation op, ir_values_t yielded) {
  IR_CREATE(b, OP_SCF_YIELD, yielded);
  b->block = mlirOperationGetBlock(op);
  b->before = mlirOperationGetNextInBlock(op);
}

ir_loop_t ir_for_begin(ir_builder_t *b, MlirValue from, MlirValue to, MlirValue step,
                       ir_values_t initial) {
  ir_values_t operands = ir_values_join(b->arena, IR_VALUES(from, to, step), initial);
  MlirOperation op =
      IR_CREATE(b, OP_SCF_FOR, operands, ir_types_of(b->arena, initial), .regions = 1);
  // The body takes the index, which has the step's type, and the carried values.
  enter(b, ir_add_block(b, op, 0, ir_types_of(b->arena, ir_values_from(operands, LOOP_STEP))));
  ir_values_t arguments = ir_arguments(b->arena, b->block);
  return (ir_loop_t){op, arguments.at[0], ir_values_from(arguments, 1)};
}

ir_values_t ir_for_end(ir_builder_t *b, ir_loop_t loop, ir_values_t next) {
  leave(b, loop.op, next);
  return ir_results(b->arena, loop.op);
}

MlirOperation ir_if_begin(ir_builder_t *b, MlirValue condition) {
  MlirOperation branch = IR_CREATE(b, OP_SCF_IF, IR_VALUES(condition), .regions = 2);
  enter(b, ir_add_block(b, branch, 0, (ir_types_t){0}));
  return branch;
}

void ir_else(ir_builder_t *b, MlirOperation *branch, ir_values_t then_values) {
  leave(b, *branch, then_values);
  // An op's results are fixed when it is made, so make it again.
  MlirOperation typed =
      IR_CREATE(b, OP_SCF_IF, IR_VALUES(ir_operand(*branch, 0)), ir_types_of(b->arena, then_values),
                ir_attrs_of(b->arena, *branch), .regions = 2);
  mlirRegionTakeBody(mlirOperationGetRegion(typed, 0), mlirOperationGetRegion(*branch, 0));
  mlirOperationDestroy(*branch);
  *branch = typed;
  enter(b, ir_add_block(b, typed, 1, (ir_types_t){0}));
}

ir_values_t ir_if_end(ir_builder_t *b, MlirOperation branch, ir_values_t values) {
  leave(b, branch, values);
  return ir_results(b->arena, branch);
}
