// Rules for the frame of a kernel: parameters, the grid, asserts, loops and branches.
#include "dialect/builder/builder.h"

static MlirValue add_param(const call_t *call, MlirType type, int64_t multiple) {
  ir_builder_t *b = call->ir;
  MlirBlock entry = ir_body(call->builder->function, 0);
  int position = ir_argument_count(entry);
  if (position == TD_ABI_MAX_SLOTS) return builder_fail(call->builder, "too many parameters");
  call->builder->param_attrs[position] = ir_dictionary_attr(
      b, IR_ATTRS({PARAMETER_NAME, ir_text_attr(b, builder_text(call, 0))},
                  {PARAMETER_DIVISIBILITY,
                   multiple > 1 ? ir_i32_attr(b, multiple) : mlirAttributeGetNull()}));
  return mlirBlockAddArgument(entry, type, b->location);
}

static MlirValue scalar_param(const call_t *call) {
  return add_param(call, builder_dtype(call, 1), builder_integer(call, 2, 1, INT32_MAX));
}

static MlirValue pointer_param(const call_t *call) {
  return add_param(call, ir_ptr_type(builder_dtype(call, 1)),
                   builder_integer(call, 2, 1, INT32_MAX));
}

static MlirValue descriptor_param(const call_t *call) {
  MlirType block = ir_tensor_type(builder_sizes(call, 2), builder_dtype(call, 1));
  return add_param(call, ir_desc_type(block), 1);
}

static MlirValue grid_query(const call_t *call) {
  ir_builder_t *b = call->ir;
  return IR_CREATE_VALUE(b, call->rule->int_op, IR_NONE, IR_TYPES(ir_int_type(b, 32)),
                         IR_ATTRS({"axis", ir_i32_attr(b, builder_integer(call, 0, 0, 2))}));
}

static MlirValue check(const call_t *call) {
  MlirValue condition = builder_mask(call, 0, builder_common_shape(call, 0, 1));
  const char *message = builder_text(call, 1);
  if (!builder_failed(call->builder)) ir_assert(call->ir, condition, message);
  return IR_NO_VALUE;
}

// A scope starts in two steps: a rule converts its control values, then td_build_enter() adds the
// carried variables and makes the op.
static MlirValue prepare_scope(const call_t *call, builder_scope_t scope) {
  td_builder_t *builder = call->builder;
  if (builder->depth == BUILDER_MAX_DEPTH) return builder_fail(builder, "nested too deeply");
  scope.location = call->ir->location;
  builder->scopes[builder->depth] = scope;
  return scope.control[0];
}

static MlirValue prepare_for(const call_t *call) {
  int bits = ir_bits(builder_common_element(call, 0, 3)) > 32 ? 64 : 32;
  if (call->operands[2].kind == TD_VALUE_INTEGER) builder_integer(call, 2, 1, INT32_MAX);
  builder_scope_t scope = {0};
  for (int i = 0; i < 3; ++i) scope.control[i] = builder_index(call, i, bits);
  return prepare_scope(call, scope);
}

static MlirValue prepare_if(const call_t *call) {
  return prepare_scope(call, (builder_scope_t){{builder_mask(call, 0, (ir_shape_t){0})}});
}

static bool is_loop(const builder_scope_t *scope) { return IR_EXISTS(scope->control[1]); }

static void assign(td_builder_t *builder, const builder_scope_t *scope, ir_values_t values) {
  for (int i = 0; i < values.count; ++i) *scope->variables[i] = builder_wrap(builder, values.at[i]);
}

// The variable's value now, which must have the type of `like`, if that exists.
static MlirValue carried_value(td_builder_t *builder, const td_value_t *variable, MlirValue like) {
  if (!variable || variable->builder != builder || !variable->as.built)
    return builder_fail(builder, "a carried variable must hold a value; td_full() makes one");
  MlirValue value = {variable->as.built};
  if (!IR_EXISTS(like) || IR_SAME(ir_type(like), ir_type(value))) return value;
  arena_t *arena = builder->ir.arena;
  return builder_fail(builder, "a carried variable changes from %s to %s",
                      ir_type_text(arena, ir_type(like)), ir_type_text(arena, ir_type(value)));
}

typedef struct {
  td_value_t *const *variables;
  int count;
  MlirValue index;
} entry_t;

static void enter(td_builder_t *builder, void *data) {
  entry_t *entry = data;
  builder_scope_t *scope = &builder->scopes[builder->depth];
  if (entry->count > BUILDER_MAX_CARRIED) builder_fail(builder, "carries too many variables");
  for (int i = 0; i < entry->count && !builder_failed(builder); ++i) {
    scope->variables[i] = entry->variables[i];
    scope->initial[i] = carried_value(builder, entry->variables[i], IR_NO_VALUE);
  }
  if (builder_failed(builder)) return;
  scope->carried_count = entry->count;
  ++builder->depth;
  if (!is_loop(scope)) {
    scope->op = ir_if_begin(&builder->ir, scope->control[0]);
    return;
  }
  ir_loop_t loop = ir_for_begin(&builder->ir, scope->control[0], scope->control[1],
                                scope->control[2], (ir_values_t){scope->initial, entry->count});
  scope->op = loop.op;
  entry->index = loop.index;
  assign(builder, scope, loop.carried);
}

td_value_t td_build_enter(td_value_t scope, td_value_t *const *carried, size_t count) {
  if (!scope.builder) return (td_value_t){0};
  entry_t entry = {carried + 1, (int)count - 1};  // The macros pass a placeholder first.
  builder_run(scope.builder, enter, &entry);
  return builder_failed(scope.builder) ? (td_value_t){0} : builder_wrap(scope.builder, entry.index);
}

static void leave(td_builder_t *builder, void *unused) {
  (void)unused;
  ir_builder_t *b = &builder->ir;
  builder_scope_t *scope = &builder->scopes[--builder->depth];
  b->location = scope->location;
  builder->call_name = is_loop(scope) ? "for" : "if";
  ir_values_t last = {0};
  for (int i = 0; i < scope->carried_count; ++i)
    VEC_PUSH(b->arena, &last, carried_value(builder, scope->variables[i], scope->initial[i]));
  if (builder_failed(builder)) return;
  if (is_loop(scope)) {
    assign(builder, scope, ir_for_end(b, (ir_loop_t){scope->op}, last));
    return;
  }
  if (last.count > 0) ir_else(b, &scope->op, last);
  assign(builder, scope, ir_if_end(b, scope->op, (ir_values_t){scope->initial, last.count}));
}

td_value_t td_build_leave(td_value_t scope) {
  builder_run(scope.builder, leave, NULL);
  return (td_value_t){0};
}

const rule_t builder_structure_rules[] = {
    {"scalar_param", scalar_param, 3, 3},
    {"pointer_param", pointer_param, 3, 3},
    {"descriptor_param", descriptor_param, 3, 2 + TD_MAX_RANK},
    {"program_id", grid_query, 1, 1, OP_TD_PROGRAM_ID},
    {"num_programs", grid_query, 1, 1, OP_TD_NUM_PROGRAMS},
    {"assert", check, 2, 2},
    {"for", prepare_for, 3, 3},
    {"if", prepare_if, 1, 1},
    {0},
};
