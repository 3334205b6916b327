// Creates and finishes a builder, and dispatches each public macro to its rule. A builder keeps its
// first error and ignores all later calls.
#include "dialect/builder/builder.h"

#include <mlir-c/Diagnostics.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"

MlirValue builder_fail(td_builder_t *builder, const char *format, ...) {
  if (builder_failed(builder)) return IR_NO_VALUE;
  text_t cause = {0};
  va_list args;
  va_start(args, format);
  text_vprintf(&cause, format, args);
  va_end(args);
  ir_source_t source = ir_source(builder->ir.location);
  builder->status = error_set(&builder->error, TD_INVALID_ARGUMENT, "%s:%d: %s: %s", source.file,
                              source.line, builder->call_name, text_string(&cause));
  text_free(&cause);
  return IR_NO_VALUE;
}

static MlirLogicalResult record_diagnostic(MlirDiagnostic diagnostic, void *data) {
  td_builder_t *builder = data;
  text_t message = {0};
  mlirDiagnosticPrint(diagnostic, ir_append_to_text, &message);
  builder->ir.location = mlirDiagnosticGetLocation(diagnostic);
  builder_fail(builder, "%s", text_string(&message));
  text_free(&message);
  return mlirLogicalResultSuccess();
}

typedef struct {
  td_builder_t *builder;
  void (*work)(td_builder_t *builder, void *data);
  void *data;
} job_t;

static void run_job(arena_t *arena, void *data) {
  job_t *job = data;
  job->builder->ir.arena = arena;
  job->work(job->builder, job->data);
}

void builder_run(td_builder_t *builder, void (*work)(td_builder_t *builder, void *data),
                 void *data) {
  if (builder->text.size) builder_fail(builder, "the kernel is already finished");
  if (builder_failed(builder)) return;
  arena_t *outer = builder->ir.arena;  // A rule may itself use the public macros.
  if (!arena_run(run_job, &(job_t){builder, work, data}))
    builder->status = error_out_of_memory(&builder->error);
  builder->ir.arena = outer;
}

static const rule_t *find_rule(const char *name) {
  const rule_t *lists[] = {builder_arithmetic_rules, builder_shape_rules, builder_memory_rules,
                           builder_structure_rules, builder_function_rules};
  for (int i = 0; i < COUNT_OF(lists); ++i)
    for (const rule_t *rule = lists[i]; rule->name; ++rule)
      if (strcmp(rule->name, name) == 0) return rule;
  return NULL;
}

typedef struct {
  call_t call;
  MlirValue result;
} dispatch_t;

static void dispatch(td_builder_t *builder, void *data) {
  dispatch_t *job = data;
  const call_t *call = &job->call;
  if (!call->rule) {
    builder_fail(builder, "this version of tdkit has no such operation");
    return;
  }
  if (call->count < call->rule->min_operands || call->count > call->rule->max_operands)
    builder_fail(builder, "cannot take %d operands", call->count);
  for (int i = 0; i < call->count; ++i) {
    td_value_t operand = call->operands[i];
    if (!td_exists(operand))
      builder_fail(builder, "operand %d is unset, or was computed from C numbers alone", i + 1);
    if (operand.builder && operand.builder != builder)
      builder_fail(builder, "operand %d belongs to another builder", i + 1);
  }
  if (builder_failed(builder)) return;
  job->result = call->rule->build(call);
  // Verify the new op now, so that later rules can rely on the types of their operands. A failure
  // reaches builder_fail through record_diagnostic.
  if (!builder_failed(builder) && IR_EXISTS(job->result) && IR_EXISTS(ir_producer(job->result)) &&
      !ir_has(ir_producer(job->result), TRAIT_FLOW))
    mlirOperationVerify(ir_producer(job->result));
}

td_value_t td_build(td_builder_t *builder, const char *file, int line, const char *name,
                    const td_value_t *operands, size_t count) {
  for (size_t i = 0; i < count && !builder; ++i) builder = operands[i].builder;
  if (!builder) return (td_value_t){0};
  dispatch_t job = {{builder, &builder->ir, find_rule(name), operands, (int)count}};
  builder->call_name = name;
  builder->ir.location =
      mlirLocationFileLineColGet(builder->ir.context, ir_ref(file), (unsigned)line, 0);
  builder_run(builder, dispatch, &job);
  return builder_wrap(builder, builder_failed(builder) ? IR_NO_VALUE : job.result);
}

static void start_function(td_builder_t *builder, void *name) {
  ir_builder_t *b = &builder->ir;
  *b = ir_builder_at_end(b->arena, mlirModuleGetBody(builder->module), b->location);
  ir_set_attr(mlirModuleGetOperation(builder->module), MODULE_VERSION,
              ir_i32_attr(b, IR_TD_VERSION));
  builder->function = IR_CREATE(
      b, OP_FUNC_FUNC, .attrs = IR_ATTRS({"sym_name", ir_text_attr(b, name)}), .regions = 1);
  b->block = ir_add_block(b, builder->function, 0, (ir_types_t){0});
}

td_status_t td_builder_create(const char *name, td_builder_t **out_builder, td_error_t *error) {
  if (!name || !*name || !out_builder)
    return error_set(error, TD_INVALID_ARGUMENT, "td_builder_create needs a name and a result");
  td_builder_t *builder = calloc(1, sizeof *builder);
  if (!builder) return error_out_of_memory(error);
  MlirContext context = mlirContextCreateWithThreading(false);
  ir_load_dialects(context);
  mlirContextAttachDiagnosticHandler(context, record_diagnostic, builder, NULL);
  builder->ir = (ir_builder_t){.context = context, .location = mlirLocationUnknownGet(context)};
  builder->module = mlirModuleCreateEmpty(builder->ir.location);
  builder_run(builder, start_function, (void *)name);
  *out_builder = builder;
  return TD_OK;
}

static void finish_function(td_builder_t *builder, void *unused) {
  (void)unused;
  builder->call_name = "finish";
  if (builder->depth > 0) {
    builder->ir.location = builder->scopes[builder->depth - 1].location;
    builder_fail(builder, "the body of this TD_FOR or TD_IF was left by a jump");
    return;
  }
  ir_builder_t *b = &builder->ir;
  IR_CREATE(b, OP_FUNC_RETURN);
  ir_set_signature(b, builder->function, IR_NONE);
  ir_set_attr(builder->function, "arg_attrs",
              mlirArrayAttrGet(b->context, ir_argument_count(b->block), builder->param_attrs));
  MlirOperation module = mlirModuleGetOperation(builder->module);
  if (!mlirOperationVerify(module)) return;
  ir_print(module, true, &builder->text);
  if (builder->text.failed) builder->status = error_out_of_memory(&builder->error);
}

td_status_t td_builder_finish(td_builder_t *builder, const char **out_text, td_error_t *error) {
  if (!builder || !out_text)
    return error_set(error, TD_INVALID_ARGUMENT, "td_builder_finish needs a builder and a result");
  if (!builder->text.size) builder_run(builder, finish_function, NULL);
  if (builder_failed(builder))
    return error_set(error, builder->status, "%s", builder->error.message);
  *out_text = builder->text.data;
  return TD_OK;
}

void td_builder_destroy(td_builder_t *builder) {
  if (!builder) return;
  mlirModuleDestroy(builder->module);
  mlirContextDestroy(builder->ir.context);
  text_free(&builder->text);
  free(builder);
}
