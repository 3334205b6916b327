// td-expand-descriptors: takes apart the descriptors that travel through parameters, loops,
// branches and selects, so that every access can see the scalars its descriptor is made of.
//
//   func @f(%d: !td.desc<4xf32>)  =>  func @f(%base, %size, %stride, %pads_with_nan)
//                                       %d = td.make_desc %base, [%size], [%stride] pad ...
//
// Needs:    calls inlined, and only scf control flow.
// Promises: every descriptor that is used comes straight from a td.make_desc. A descriptor
//           parameter becomes its base, sizes, strides and pad-with-NaN flag, as in the kernel ABI.
#include <math.h>

#include "lowering/transforms/passes.h"

static MlirType element_of(MlirType desc) { return ir_element(ir_desc_block(desc)); }

// The types of td.make_desc's operands, with the padding last.
static ir_types_t field_types(ir_builder_t *b, MlirType desc) {
  int rank = ir_rank(ir_desc_block(desc));
  ir_types_t types = {0};
  VEC_PUSH(b->arena, &types, ir_ptr_type(element_of(desc)));
  for (int i = 0; i < 2 * rank; ++i) VEC_PUSH(b->arena, &types, ir_int_type(b, i < rank ? 32 : 64));
  VEC_PUSH(b->arena, &types, element_of(desc));
  return types;
}

static ir_values_t fields_of(ir_builder_t *b, MlirValue desc) {
  ir_values_t fields = ir_operands(b->arena, ir_producer(desc));
  if (fields.count < field_types(b, ir_type(desc)).count) {
    VEC_PUSH(b->arena, &fields, ir_zero(b, element_of(ir_type(desc))));
  }
  return fields;
}

static MlirValue assemble(ir_builder_t *b, MlirType desc, ir_values_t fields) {
  return IR_CREATE_VALUE(b, OP_TD_MAKE_DESC, fields, IR_TYPES(desc));
}

static MlirValue padding_from_flag(ir_builder_t *b, MlirValue wants_nan, MlirType element) {
  MlirValue zero = ir_zero(b, element);
  if (!ir_is_float(element)) return zero;
  return ir_select(b, ir_cmpi_int(b, IR_NE, wants_nan, 0), ir_float(b, element, NAN), zero);
}

static void expand_argument(arena_t *arena, MlirBlock block, int position) {
  MlirOperation owner = mlirBlockGetParentOperation(block);
  ir_builder_t b = ir_builder_at_start(arena, block, mlirOperationGetLocation(owner));
  MlirValue desc = ir_argument(block, position);
  ir_types_t types = field_types(&b, ir_type(desc));
  int last = types.count - 1;
  bool is_parameter = ir_is(owner, OP_FUNC_FUNC);
  if (is_parameter) types.at[last] = ir_int_type(&b, 32);
  ir_values_t fields = {0};
  for (int i = 0; i <= last; ++i) {
    MlirValue field = mlirBlockInsertArgument(block, position + 1 + i, types.at[i], b.location);
    if (is_parameter && i == last) field = padding_from_flag(&b, field, element_of(ir_type(desc)));
    VEC_PUSH(arena, &fields, field);
  }
  mlirValueReplaceAllUsesOfWith(desc, assemble(&b, ir_type(desc), fields));
  mlirBlockEraseArgument(block, (unsigned)position);
}

static void expand_arguments(arena_t *arena, MlirOperation op) {
  for (int region = 0; region < ir_region_count(op); ++region) {
    MlirBlock block = ir_body(op, region);
    for (int i = ir_argument_count(block) - 1; i >= 0; --i) {
      if (ir_is_desc(ir_type(ir_argument(block, i)))) expand_argument(arena, block, i);
    }
  }
}

static bool has_descriptor(ir_values_t values) {
  VEC_FOR_EACH(value, values) {
    if (ir_is_desc(ir_type(value))) return true;
  }
  return false;
}

static ir_values_t flattened_operands(ir_builder_t *b, MlirOperation op) {
  ir_values_t flat = {0};
  for (int i = 0; i < ir_operand_count(op); ++i) {
    MlirValue operand = ir_operand(op, i);
    VEC_FOR_EACH(part, ir_is_desc(ir_type(operand)) ? fields_of(b, operand) : IR_VALUES(operand))
      VEC_PUSH(b->arena, &flat, part);
  }
  return flat;
}

static ir_types_t flattened_result_types(ir_builder_t *b, MlirOperation op) {
  ir_types_t flat = {0};
  for (int i = 0; i < ir_result_count(op); ++i) {
    MlirType type = ir_type(ir_result(op, i));
    VEC_FOR_EACH(part, ir_is_desc(type) ? field_types(b, type) : IR_TYPES(type))
      VEC_PUSH(b->arena, &flat, part);
  }
  return flat;
}

// Every scf op passes its operands on by position, so all of them flatten in the same way.
static void expand_control_flow(ir_builder_t *b, MlirOperation op) {
  MlirOperation flat =
      IR_CREATE(b, ir_kind(op), flattened_operands(b, op), flattened_result_types(b, op),
                ir_attrs_of(b->arena, op), ir_region_count(op));
  for (int i = 0; i < ir_region_count(op); ++i) {
    mlirRegionTakeBody(mlirOperationGetRegion(flat, i), mlirOperationGetRegion(op, i));
  }
  expand_arguments(b->arena, flat);
  ir_values_t rest = ir_results(b->arena, flat);
  ir_values_t results = {0};
  for (int i = 0; i < ir_result_count(op); ++i) {
    MlirType type = ir_type(ir_result(op, i));
    ir_values_t parts = {rest.at, ir_is_desc(type) ? field_types(b, type).count : 1};
    VEC_PUSH(b->arena, &results, ir_is_desc(type) ? assemble(b, type, parts) : parts.at[0]);
    rest = ir_values_from(rest, parts.count);
  }
  ir_replace(op, results);
}

static void expand_select(ir_builder_t *b, MlirOperation select) {
  ir_values_t fields = fields_of(b, ir_operand(select, 1));
  ir_values_t others = fields_of(b, ir_operand(select, 2));
  fields = ir_select_each(b, ir_operand(select, 0), fields, others);
  ir_replace_with(select, assemble(b, ir_type(ir_result(select, 0)), fields));
}

// Expands the descriptor parameters of `function`. The base pointer inherits their attributes.
static void expand_parameters(arena_t *arena, MlirOperation function) {
  ir_builder_t b = ir_builder_before(arena, function);
  MlirBlock body = ir_body(function, 0);
  if (!has_descriptor(ir_arguments(arena, body))) return;
  MlirAttribute old_attrs = ir_attr(function, "arg_attrs");
  MlirAttribute none = mlirDictionaryAttrGet(b.context, 0, NULL);
  MlirAttribute last_stride = ir_parse_attr(&b, arena_format(arena, "{%s}", ACCESS_LAST_STRIDE));
  VEC(MlirAttribute) attrs = {0};
  for (int i = 0; i < ir_argument_count(body); ++i) {
    MlirType type = ir_type(ir_argument(body, i));
    int count = ir_is_desc(type) ? field_types(&b, type).count : 1;
    for (int j = 0; j < count; ++j) {
      VEC_PUSH(arena, &attrs,
               j == 0 && IR_EXISTS(old_attrs) ? mlirArrayAttrGetElement(old_attrs, i) : none);
    }
    if (ir_is_desc(type)) attrs.at[attrs.count - 2] = last_stride;
  }
  ir_set_attr(function, "arg_attrs", mlirArrayAttrGet(b.context, attrs.count, attrs.at));
  expand_arguments(arena, function);
  ir_set_signature(&b, function, ir_operands(arena, ir_terminator(function, 0)));
}

static bool expand_descriptors(pass_t *pass, MlirOperation function) {
  expand_parameters(pass->arena, function);
  // In program order, an op's operands have been reassembled by the time it is reached.
  VEC_FOR_EACH(op, ir_collect(pass->arena, function, OP_ANY)) {
    ir_builder_t b = ir_builder_before(pass->arena, op);
    bool makes_one = has_descriptor(ir_results(pass->arena, op));
    if (ir_has(op, TRAIT_FLOW)) {
      if (makes_one || has_descriptor(ir_operands(pass->arena, op))) expand_control_flow(&b, op);
    } else if (makes_one && ir_is(op, OP_SELECT)) {
      expand_select(&b, op);
    } else if (makes_one && !ir_is(op, OP_TD_MAKE_DESC)) {
      return pass_error(pass, op, "a descriptor cannot come from '%s'", ir_name(op));
    }
  }
  return true;
}

const pass_info_t pass_expand_descriptors = {
    "td-expand-descriptors", "Pass descriptors through parameters and control flow as scalars",
    .on_function = expand_descriptors};
