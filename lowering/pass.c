#include "lowering/pass.h"

#include <mlir-c/Diagnostics.h>
#include <mlir-c/Transforms.h>
#include <stdlib.h>
#include <string.h>

const pass_info_t pass_canonicalize = {"canonicalize", "Fold ops and delete dead ones",
                                       .create_upstream = mlirCreateTransformsCanonicalizer};
const pass_info_t pass_cse = {"cse", "Merge equal ops", .create_upstream = mlirCreateTransformsCSE};

typedef struct {
  const pass_info_t *info;
  const pass_settings_t *settings;
} instance_t;

typedef struct {
  instance_t instance;
  MlirOperation module;
  bool succeeded;
} run_t;

static void run_in_arena(arena_t *arena, void *data) {
  run_t *run = data;
  const pass_info_t *info = run->instance.info;
  pass_t pass = {arena, run->instance.settings};
  if (pass.settings->verifies_marks && !marks_verify(arena, run->module)) return;
  if (info->on_module) {
    run->succeeded = info->on_module(&pass, run->module);
    return;
  }
  VEC_FOR_EACH(op, ir_block_ops(arena, ir_body(run->module, 0))) {
    bool is_definition = ir_is(op, OP_FUNC_FUNC) && IR_EXISTS(ir_body(op, 0));
    if (is_definition && !info->on_function(&pass, op)) return;
  }
  run->succeeded = true;
}

static void run_instance(MlirOperation module, MlirExternalPass handle, void *instance) {
  run_t run = {.module = module};
  if (instance) run.instance = *(instance_t *)instance;
  if (!instance || !arena_run(run_in_arena, &run))
    mlirEmitError(mlirOperationGetLocation(module), "out of memory");
  if (!run.succeeded) mlirExternalPassSignalFailure(handle);
}

static void construct_nothing(void *instance) { (void)instance; }

static void *copy_instance(void *instance) {
  instance_t *copy = instance ? malloc(sizeof *copy) : NULL;
  if (copy) *copy = *(instance_t *)instance;
  return copy;
}

MlirPass pass_create(const pass_info_t *info, const pass_settings_t *settings) {
  if (info->create_upstream) return info->create_upstream();
  MlirExternalPassCallbacks callbacks = {.construct = construct_nothing,
                                         .destruct = free,
                                         .clone = copy_instance,
                                         .run = run_instance};
  return mlirCreateExternalPass(mlirTypeIDCreate(info), ir_ref(info->name), ir_ref(info->name),
                                ir_ref(info->summary), ir_ref(op_name(OP_BUILTIN_MODULE)), 0, NULL,
                                callbacks, copy_instance(&(instance_t){info, settings}));
}

const char *pass_option_value(const char *option, const char *key) {
  size_t length = strlen(key);
  return strncmp(option, key, length) == 0 && option[length] == '=' ? option + length + 1 : NULL;
}

const char *pass_option(const pass_settings_t *settings, const char *key, const char *fallback) {
  for (int i = settings->option_count - 1; i >= 0; --i) {
    const char *value = pass_option_value(settings->options[i], key);
    if (value) return value;
  }
  return fallback;
}

int64_t pass_int_option(const pass_settings_t *settings, const char *key, int64_t fallback) {
  const char *text = pass_option(settings, key, NULL);
  return text ? strtoll(text, NULL, 10) : fallback;
}

bool pass_error(pass_t *pass, MlirOperation op, const char *format, ...) {
  va_list args;
  va_start(args, format);
  mlirEmitError(mlirOperationGetLocation(op), arena_vformat(pass->arena, format, args));
  va_end(args);
  return false;
}

void pass_remark(pass_t *pass, MlirOperation op, const char *format, ...) {
  if (!pass_int_option(pass->settings, "explain", 0)) return;
  ir_source_t source = ir_source(mlirOperationGetLocation(op));
  va_list args;
  va_start(args, format);
  pass_report(pass, "%s:%d: %s", source.file[0] ? source.file : "<unknown>", source.line,
              arena_vformat(pass->arena, format, args));
  va_end(args);
}

void pass_report(pass_t *pass, const char *format, ...) {
  text_t *report = pass->settings->report;
  if (!report) return;
  va_list args;
  va_start(args, format);
  text_vprintf(report, format, args);
  va_end(args);
  text_append(report, "\n", 1);
}
