// td-import: rewrites Triton IR as td, so that Triton's changes stop here. The C API has no type
// converter, so each function is built anew through a map of values. td input passes through.
//
//   tt.func @k(%p: !tt.ptr<f32>) {                    func.func @k(%p: !td.ptr<f32>) {
//     %i = tt.get_program_id x : i32                    %i = td.program_id 0
//     %q = tt.addptr %p, %i                      =>     %q = td.add_ptr %p, %i
//     %x = tt.load %q cacheModifier = ca                %x = td.gather %q
//
// Needs:    td-check-language.
// Promises: func.func with td, arith, math and scf ops only. Values that were undefined are zero.
//           Triton's hints (cache policies, pipelining, assume) are gone, except the divisibility
//           of parameters. So is every mark that marks.def does not let users set.
#include "lowering/import/import.h"

#include <string.h>

#include "dialect/tt/tt.h"
#include "lowering/import/passes.h"

// Types and values

MlirType import_type(MlirType type) {
  if (ir_is_tensor(type)) return ir_with_element(type, import_type(ir_element(type)));
  if (IR_EXISTS(tt_pointee(type))) return ir_ptr_type(import_type(tt_pointee(type)));
  if (IR_EXISTS(tt_descriptor_block(type)))
    return ir_desc_type(import_type(tt_descriptor_block(type)));
  return ir_is_int(type) ? ir_with_int_element(type, ir_bits(type)) : type;
}

static ir_types_t new_types(ir_builder_t *b, ir_values_t old_values) {
  ir_types_t types = {0};
  VEC_FOR_EACH(old_value, old_values) {
    MlirType type = ir_type(old_value);
    if (!import_is_block_pointer(type)) {
      VEC_PUSH(b->arena, &types, import_type(type));
      continue;
    }
    VEC_FOR_EACH(part, import_block_pointer_types(b, type)) VEC_PUSH(b->arena, &types, part);
  }
  return types;
}

ir_values_t import_value(import_t *import, MlirValue value) {
  return *MAP_RECORD(&import->values, value.ptr, ir_values_t);
}

ir_values_t import_operands(import_t *import, MlirOperation op) {
  ir_values_t operands = {0};
  for (int i = 0; i < ir_operand_count(op); ++i) {
    VEC_FOR_EACH(part, import_value(import, ir_operand(op, i)))
      VEC_PUSH(import->pass->arena, &operands, part);
  }
  return operands;
}

MlirValue import_operand(import_t *import, MlirOperation op, int index) {
  MlirValue operand = ir_operand(op, index);
  return IR_EXISTS(operand) ? import_value(import, operand).at[0] : operand;
}

bool import_define_all(import_t *import, ir_values_t old_values, ir_values_t new_values) {
  const MlirValue *next = new_values.at;
  VEC_FOR_EACH(old_value, old_values) {
    MlirType type = ir_type(old_value);
    int count = import_is_block_pointer(type)
                    ? import_block_pointer_types(&import->builder, type).count
                    : 1;
    ir_values_t *parts = MAP_RECORD(&import->values, old_value.ptr, ir_values_t);
    while (parts->count < count) VEC_PUSH(import->pass->arena, parts, *next++);
  }
  return true;
}

bool import_define(import_t *import, MlirOperation op, MlirValue value) {
  MlirType expected = import_result_type(op);
  if (!IR_SAME(ir_type(value), expected))
    return pass_error(import->pass, op, "the operands of '%s' give %s, not %s", ir_name(op),
                      ir_type_text(import->pass->arena, ir_type(value)),
                      ir_type_text(import->pass->arena, expected));
  return import_define_all(import, IR_VALUES(ir_result(op, 0)), IR_VALUES(value));
}

// Ops

static bool import_op(import_t *import, MlirOperation op);

bool import_body(import_t *import, MlirBlock block) {
  MlirOperation terminator = mlirBlockGetTerminator(block);
  IR_FOR_EACH_OP(op, block) {
    if (!IR_SAME(op, terminator) && !import_op(import, op)) return false;
  }
  return true;
}

static bool import_region(import_t *import, MlirOperation from, MlirOperation to, int region) {
  MlirBlock old_block = ir_body(from, region);
  if (!IR_EXISTS(old_block)) return true;
  ir_builder_t outside = import->builder;
  ir_values_t arguments = ir_arguments(outside.arena, old_block);
  MlirBlock block = ir_add_block(&outside, to, region, new_types(&outside, arguments));
  import->builder = ir_builder_at_end(outside.arena, block, outside.location);
  import_define_all(import, arguments, ir_arguments(outside.arena, block));
  bool succeeded = import_body(import, old_block) && import_op(import, ir_terminator(from, region));
  import->builder = outside;
  return succeeded;
}

bool import_as(import_t *import, MlirOperation op, op_t kind, ir_attrs_t attrs) {
  ir_builder_t *b = &import->builder;
  ir_values_t results = ir_results(b->arena, op);
  MlirOperation made = IR_CREATE(b, kind, import_operands(import, op), new_types(b, results), attrs,
                                 ir_region_count(op));
  for (int region = 0; region < ir_region_count(op); ++region)
    if (!import_region(import, op, made, region)) return false;
  return import_define_all(import, results, ir_results(b->arena, made));
}

static bool convert_poison(import_t *import, MlirOperation op) {
  ir_builder_t *b = &import->builder;
  ir_values_t zeros = {0};
  VEC_FOR_EACH(type, new_types(b, ir_results(b->arena, op)))
    VEC_PUSH(b->arena, &zeros, import_zero(b, type));
  return import_define_all(import, ir_results(b->arena, op), zeros);
}

// A select of block pointers becomes one select for each of their parts.
static bool convert_select(import_t *import, MlirOperation op) {
  ir_builder_t *b = &import->builder;
  MlirValue condition = import_operand(import, op, 0);
  ir_values_t then = import_value(import, ir_operand(op, 1));
  ir_values_t otherwise = import_value(import, ir_operand(op, 2));
  return import_define_all(import, ir_results(b->arena, op),
                           ir_select_each(b, condition, then, otherwise));
}

static bool convert_print(import_t *import, MlirOperation op) {
  return import_as(import, op, OP_TD_PRINT,
                   IR_ATTRS({"prefix", ir_attr(op, "prefix")}, {"hex", import_flag(op, "hex")},
                            {"is_signed", ir_attr(op, "isSigned")}));
}

static const import_rule_t control_rules[] = {
    {OP_TT_RETURN, .to = OP_FUNC_RETURN},
    {OP_TT_GET_PROGRAM_ID, .to = OP_TD_PROGRAM_ID, "axis"},
    {OP_TT_GET_NUM_PROGRAMS, .to = OP_TD_NUM_PROGRAMS, "axis"},
    {OP_TT_PRINT, convert_print},
    {OP_TT_ASSERT, .to = OP_TD_ASSERT, "message"},
    {OP_GPU_BARRIER, .to = OP_TD_BARRIER},
    {OP_TTG_BARRIER, .to = OP_TD_BARRIER},
    {OP_TT_GRID_DEPENDENCY_WAIT},  // Our launches never overlap.
    {OP_TT_GRID_DEPENDENCY_LAUNCH_DEPENDENTS},
    {OP_LLVM_INTR_ASSUME},
    {OP_UB_POISON, convert_poison},
    {OP_SELECT, convert_select},
    {0},
};

static bool import_op(import_t *import, MlirOperation op) {
  static const import_rule_t *const lists[] = {control_rules, import_elementwise_rules,
                                               import_shape_rules, import_memory_rules};
  import->builder.location = mlirOperationGetLocation(op);
  for (int i = 0; i < COUNT_OF(lists); ++i) {
    for (const import_rule_t *rule = lists[i]; rule->from; ++rule) {
      if (!ir_is(op, rule->from)) continue;
      if (rule->convert) return rule->convert(import, op);
      ir_named_attr_t attr = {rule->attr,
                              rule->attr ? ir_attr(op, rule->attr) : mlirAttributeGetNull()};
      return !rule->to || import_as(import, op, rule->to, IR_ATTRS(attr));
    }
  }
  if (!ir_has(op, TRAIT_TRITON))
    return import_as(import, op, ir_kind(op), ir_attrs_of(import->pass->arena, op));
  return pass_error(import->pass, op, "unsupported op '%s'", ir_name(op));
}

// Functions

// Triton keeps a parameter's name in its location; NULL where there is none. A descriptor `d` is
// followed by its shape and strides. Older versions call those `d` too, so we name them d.shape.0
// and so on.
static const char **parameter_names(arena_t *arena, ir_values_t parameters) {
  const char **names = ARENA_NEW(arena, const char *, parameters.count);
  for (int i = 0; i < parameters.count; ++i) {
    MlirLocation location = mlirValueGetLocation(parameters.at[i]);
    if (names[i] || !mlirLocationIsAName(location)) continue;
    MlirStringRef name = mlirIdentifierStr(mlirLocationNameGetName(location));
    names[i] = name.length ? name.data : NULL;
    MlirType block = tt_descriptor_block(ir_type(parameters.at[i]));
    int rank = names[i] && IR_EXISTS(block) ? ir_rank(block) : 0;
    for (int j = 0; j < 2 * rank && i + 1 + j < parameters.count; ++j)
      names[i + 1 + j] =
          arena_format(arena, "%s.%s.%d", names[i], j < rank ? "shape" : "stride", j % rank);
  }
  return names;
}

static MlirAttribute parameter_attrs(ir_builder_t *b, MlirOperation function) {
  ir_values_t parameters = ir_arguments(b->arena, ir_body(function, 0));
  const char **names = parameter_names(b->arena, parameters);
  MlirAttribute *all = ARENA_NEW(b->arena, MlirAttribute, parameters.count);
  for (int i = 0; i < parameters.count; ++i) {
    MlirAttribute name = names[i] ? ir_text_attr(b, names[i]) : mlirAttributeGetNull();
    MlirAttribute divisibility = ir_parameter_attr(function, i, "tt.divisibility");
    all[i] = ir_dictionary_attr(
        b, IR_ATTRS({PARAMETER_NAME, name}, {PARAMETER_DIVISIBILITY, divisibility}));
  }
  return mlirArrayAttrGet(b->context, parameters.count, all);
}

static bool import_function(import_t *import, MlirOperation function) {
  ir_builder_t *b = &import->builder;
  ir_types_t inputs = new_types(b, ir_arguments(b->arena, ir_body(function, 0)));
  MlirType type = mlirFunctionTypeGet(b->context, inputs.count, inputs.at, 0, NULL);
  ir_attrs_t attrs = {0};
  if (ir_is(function, OP_FUNC_FUNC)) attrs = ir_attrs_of(b->arena, function);
  MlirOperation made = IR_CREATE(b, OP_FUNC_FUNC, .attrs = attrs, .regions = 1);
  ir_set_attr(made, "sym_name", ir_attr(function, "sym_name"));
  ir_set_attr(made, "function_type", mlirTypeAttrGet(type));
  if (ir_is(function, OP_TT_FUNC)) ir_set_attr(made, "arg_attrs", parameter_attrs(b, function));
  if (!import_region(import, function, made, 0)) return false;
  if (ir_is(function, OP_TT_FUNC)) {
    VEC_FOR_EACH(loop, ir_collect(b->arena, made, OP_SCF_FOR)) import_orient_loop(b->arena, loop);
  }
  mlirOperationDestroy(function);
  return true;
}

static bool import_module(pass_t *pass, MlirOperation module) {
  const char *style = pass_option(pass->settings, "block-pointers", "descriptors");
  bool is_masked = strcmp(style, "masked") == 0;
  if (!is_masked && strcmp(style, "descriptors") != 0)
    return pass_error(pass, module, "option 'block-pointers' is descriptors or masked, not '%s'",
                      style);
  VEC_FOR_EACH(function, ir_block_ops(pass->arena, ir_body(module, 0))) {
    MlirBlock body = ir_body(function, 0);
    if (!IR_EXISTS(body) || IR_EXISTS(mlirBlockGetNextInRegion(body)))
      return pass_error(pass, function, "run td-structure and td-inline before td-import");
    import_t import = {pass, ir_builder_before(pass->arena, function), {pass->arena}, is_masked};
    if (!import_function(&import, function)) return false;
  }
  marks_strip(pass->arena, module);
  return true;
}

const pass_info_t pass_import = {"td-import", "Rewrite Triton IR as td",
                                 .on_module = import_module};
