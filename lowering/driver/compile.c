// The driver behind <tdkit/compiler.h>: checks the options, parses, runs a target's pipeline and
// packs the result. Each call has its own MLIR context, so calls share nothing.
#include <mlir-c/Diagnostics.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <tdkit/compiler.h>
#include <time.h>

#include "base/error.h"
#include "base/sized.h"
#include "lowering/driver/pipeline.h"
#include "lowering/driver/source.h"
#include "lowering/signature.h"
#include "lowering/transforms/limit_terms.h"

struct td_compilation_t {
  text_t output, report;
};

typedef struct {
  td_compile_options_t options;
  const target_t *target;
  source_t source;
  pass_settings_t settings;
  MlirContext context;
  MlirModule module;
  artifact_t artifact;
  text_t code;
  td_compilation_t *result;
  td_status_t status;
  td_error_t error;
} job_t;

// Options

// `--emit` names a stage or a pass. A pass that runs several times stops the pipeline at its first.
static bool stops_at(const job_t *job, const pipeline_step_t *step) {
  const char *stage = job->options.stage;
  return stage && ((step->stage && strcmp(stage, step->stage) == 0) ||
                   (step->pass && strcmp(stage, step->pass->name) == 0));
}

static td_status_t check_stage(arena_t *arena, job_t *job) {
  if (!job->options.stage) return TD_OK;
  for (size_t i = 0; pipeline_step_at(job->target, i); ++i)
    if (stops_at(job, pipeline_step_at(job->target, i))) return TD_OK;
  const char *known = "";
  for (size_t i = 0; pipeline_stage_at(job->target, i); ++i) {
    if (strcmp(pipeline_stage_at(job->target, i), job->options.stage) == 0) return TD_OK;
    known = arena_format(arena, "%s %s", known, pipeline_stage_at(job->target, i));
  }
  return error_set(&job->error, TD_INVALID_ARGUMENT, "unknown stage '%s'; the stages are:%s",
                   job->options.stage, known);
}

static td_status_t make_settings(arena_t *arena, job_t *job) {
  const td_compile_options_t *options = &job->options;
  RETURN_IF_ERROR(pipeline_check_optimization(options->optimization, &job->error));
  VEC(const char *) all = {0};
  for (size_t i = 0; i < options->setting_count; ++i) {
    const char *option = options->settings ? options->settings[i] : NULL;
    RETURN_IF_ERROR(pipeline_check_option(job->target, option, &job->result->report, &job->error));
    VEC_PUSH(arena, &all, option);
  }
  if (options->entry) VEC_PUSH(arena, &all, arena_format(arena, "entry=%s", options->entry));
  job->settings = (pass_settings_t){all.at, all.count, options->optimization == TD_OPTIMIZE_FULL,
                                    &job->result->report};
  return TD_OK;
}

// Diagnostics

// Keeps the first error, since later ones tend to follow from it.
static MlirLogicalResult record_diagnostic(MlirDiagnostic diagnostic, void *data) {
  job_t *job = data;
  if (mlirDiagnosticGetSeverity(diagnostic) != MlirDiagnosticError || job->error.message[0])
    return mlirLogicalResultSuccess();
  ir_source_t place = source_place(&job->source, mlirDiagnosticGetLocation(diagnostic));
  text_t text = {0};
  text_printf(&text, "%s", place.file);
  if (place.line) text_printf(&text, ":%d:%d", place.line, place.column);
  text_printf(&text, ": ");
  mlirDiagnosticPrint(diagnostic, ir_append_to_text, &text);
  error_format(&job->error, "%s", text_string(&text));
  text_free(&text);
  return mlirLogicalResultSuccess();
}

// The pipeline

static double milliseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return ((double)now.tv_sec * 1e3) + ((double)now.tv_nsec * 1e-6);
}

static void report_time(pass_t *pass, const char *name, double start) {
  if (pass_int_option(pass->settings, "time-passes", 0))
    pass_report(pass, "%8.2f ms  %s", milliseconds() - start, name);
}

static td_status_t run_pass(arena_t *arena, job_t *job, const pass_info_t *info) {
  MlirOperation module = mlirModuleGetOperation(job->module);
  MlirPassManager manager =
      mlirPassManagerCreateOnOperation(job->context, ir_ref(op_name(OP_BUILTIN_MODULE)));
  mlirPassManagerEnableVerifier(manager, false);
  mlirPassManagerAddOwnedPass(manager, pass_create(info, &job->settings));
  bool succeeded = mlirLogicalResultIsSuccess(mlirPassManagerRunOnOp(manager, module));
  mlirPassManagerDestroy(manager);
  if (!succeeded) return TD_UNSUPPORTED;
  // Until import ends, invalid IR is the input's fault: tt leaves most checks to the td ops.
  if (!job->artifact.entry) return mlirOperationVerify(module) ? TD_OK : TD_INVALID_ARGUMENT;
  if (mlirOperationVerify(module) && marks_verify(arena, module)) return TD_OK;
  return error_set(&job->error, TD_INTERNAL, "%s (a fault in tdkit's pass %s)", job->error.message,
                   info->name);
}

static td_status_t print_module(job_t *job) {
  MlirOperation module = mlirModuleGetOperation(job->module);
  MlirAttribute version = mlirIntegerAttrGet(mlirIntegerTypeGet(job->context, 32), IR_TD_VERSION);
  // Only the td stage is a stored format, which later releases must read.
  if (strcmp(job->options.stage, "td") == 0) ir_set_attr(module, MODULE_VERSION, version);
  ir_print(module, pass_int_option(&job->settings, "locations", 0), &job->result->output);
  return TD_OK;
}

static td_status_t emit(pass_t *pass, job_t *job) {
  const char *format = job->options.stage;
  text_t *code = format ? &job->result->output : &job->code;
  double start = milliseconds();
  job->artifact.target = job->target->name;
  if (!job->target->emit(pass, mlirModuleGetOperation(job->module), format, code, &job->artifact))
    return TD_UNSUPPORTED;
  report_time(pass, "emit", start);
  if (code->failed) return error_out_of_memory(&job->error);
  if (format) return TD_OK;

  signature_explain(pass, &job->artifact);
  terms_describe_limits(pass->arena, mlirModuleGetOperation(job->module), &job->artifact);
  job->artifact.code = code->data;
  job->artifact.code_bytes = code->size;
  void *bytes = NULL;
  size_t size = 0;
  RETURN_IF_ERROR(artifact_serialize(&job->artifact, &bytes, &size, &job->error));
  text_append(&job->result->output, bytes, size);
  free(bytes);
  return TD_OK;
}

static td_status_t run_pipeline(pass_t *pass, job_t *job) {
  for (size_t i = 0; pipeline_step_at(job->target, i); ++i) {
    const pipeline_step_t *step = pipeline_step_at(job->target, i);
    if (pipeline_runs(step, &job->settings)) {
      double start = milliseconds();
      RETURN_IF_ERROR(run_pass(pass->arena, job, step->pass));
      report_time(pass, step->pass->name, start);
    }
    if (stops_at(job, step)) return print_module(job);
    if (!step->stage || strcmp(step->stage, "td") != 0) continue;
    // Read the signature now, before descriptor parameters are expanded into scalars.
    MlirOperation function = mlirBlockGetFirstOperation(mlirModuleGetBody(job->module));
    if (!signature_read(pass, function, &job->artifact)) return TD_UNSUPPORTED;
  }
  return emit(pass, job);
}

static td_status_t compile(arena_t *arena, job_t *job) {
  job->target = pipeline_find_target(job->options.target, &job->error);
  if (!job->target) return TD_INVALID_ARGUMENT;
  RETURN_IF_ERROR(check_stage(arena, job));
  RETURN_IF_ERROR(make_settings(arena, job));
  RETURN_IF_ERROR(source_screen(arena, &job->source, &job->error));

  pass_t pass = {arena, &job->settings};
  double start = milliseconds();
  job->context = mlirContextCreateWithThreading(false);
  mlirContextAttachDiagnosticHandler(job->context, record_diagnostic, job, NULL);
  ir_load_dialects(job->context);
  job->module = source_parse(arena, job->context, job->source);
  if (!IR_EXISTS(job->module)) return TD_INVALID_ARGUMENT;
  report_time(&pass, "parse", start);
  return run_pipeline(&pass, job);
}

// One call

static void compile_in_arena(arena_t *arena, void *data) {
  job_t *job = data;
  job->status = compile(arena, job);
}

static void *run_job(void *data) {
  job_t *job = data;
  if (!arena_run(compile_in_arena, job) || job->result->output.failed || job->result->report.failed)
    job->status = error_out_of_memory(&job->error);
  if (IR_EXISTS(job->module)) mlirModuleDestroy(job->module);
  if (IR_EXISTS(job->context)) mlirContextDestroy(job->context);
  text_free(&job->code);
  return NULL;
}

// MLIR and LLVM recurse over the IR, and the caller's stack may be small.
static void run_job_on_large_stack(job_t *job) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, (size_t)64 << 20);
  pthread_t thread;
  if (pthread_create(&thread, &attributes, run_job, job) == 0)
    pthread_join(thread, NULL);
  else
    job->status = error_set(&job->error, TD_OUT_OF_MEMORY, "cannot start the compiler's thread");
  pthread_attr_destroy(&attributes);
}

td_status_t td_compile(const char *source, size_t source_size, const td_compile_options_t *options,
                       td_compilation_t **out_compilation, td_error_t *error) {
  if (!out_compilation) return error_set(error, TD_INVALID_ARGUMENT, "out_compilation is NULL");
  *out_compilation = NULL;
  if (!source && source_size) return error_set(error, TD_INVALID_ARGUMENT, "source is NULL");
  job_t job = {0};
  if (options) RETURN_IF_ERROR(SIZED_READ(td_compile_options_t, options, &job.options, error));
  job.result = calloc(1, sizeof *job.result);
  if (!job.result) return error_out_of_memory(error);
  const char *name = job.options.source_name ? job.options.source_name : "<input>";
  job.source = (source_t){name, source ? source : "", source_size};
  run_job_on_large_stack(&job);
  if (job.status != TD_OK) {
    td_compilation_destroy(job.result);
    return error_set(error, job.status, "%s",
                     job.error.message[0] ? job.error.message : "a pass failed without a reason");
  }
  *out_compilation = job.result;
  return TD_OK;
}

const void *td_compilation_output(const td_compilation_t *compilation, size_t *out_size) {
  if (out_size) *out_size = compilation ? compilation->output.size : 0;
  return compilation ? text_string(&compilation->output) : "";
}

const char *td_compilation_report(const td_compilation_t *compilation) {
  return compilation ? text_string(&compilation->report) : "";
}

void td_compilation_destroy(td_compilation_t *compilation) {
  if (!compilation) return;
  text_free(&compilation->output);
  text_free(&compilation->report);
  free(compilation);
}

const char *td_target_name(size_t index) {
  const target_t *target = pipeline_target_at(index);
  return target ? target->name : NULL;
}

const char *td_stage_name(const char *target, size_t index) {
  const target_t *found = pipeline_find_target(target, NULL);
  return found ? pipeline_stage_at(found, index) : NULL;
}
