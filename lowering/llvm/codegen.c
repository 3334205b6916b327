// Drives LLVM through its C API. LLVM aborts, exits or prints when it is given a name it does not
// know or has nowhere to send a diagnostic, so names are checked first and a handler is always set.
#include "lowering/llvm/codegen.h"

#include <llvm-c/Core.h>
#include <llvm-c/Error.h>
#include <llvm-c/Target.h>
#include <llvm-c/TargetMachine.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <mlir-c/Diagnostics.h>
#include <mlir-c/Target/LLVMIR.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lowering/llvm/bridge.h"
#include "lowering/llvm/link.h"

typedef struct {
  MlirLocation location;
  bool failed;
  LLVMTargetMachineRef machine;
  const char *const *omitted;
  LLVMModuleRef module;
  llvm_bytes_t result;
} job_t;

__attribute__((format(printf, 2, 3))) static bool fail(job_t *job, const char *format, ...) {
  char message[1024];
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  mlirEmitError(job->location, message);
  job->failed = true;
  return false;
}

static void record_diagnostic(LLVMDiagnosticInfoRef diagnostic, void *job) {
  if (LLVMGetDiagInfoSeverity(diagnostic) != LLVMDSError) return;
  char *description = LLVMGetDiagInfoDescription(diagnostic);
  fail(job, "code generation failed: %s", description);
  LLVMDisposeMessage(description);
}

static void keep(job_t *job, const char *data, size_t size) {
  job->result = (llvm_bytes_t){calloc(size + 1, 1), size};
  if (job->result.data)
    memcpy(job->result.data, data, size);
  else
    fail(job, "out of memory");
}

#define INITIALIZE_BACKEND(name)      \
  LLVMInitialize##name##TargetInfo(); \
  LLVMInitialize##name##Target();     \
  LLVMInitialize##name##TargetMC();   \
  LLVMInitialize##name##AsmPrinter()

static void initialize_backends(void) {
  INITIALIZE_BACKEND(X86);
  INITIALIZE_BACKEND(AArch64);
  INITIALIZE_BACKEND(AMDGPU);
}

static bool check_features(job_t *job, LLVMTargetRef target, const llvm_machine_t *machine) {
  for (const char *next = machine->features; *next;) {
    size_t length = strcspn(next, ",");
    bool has_sign = *next == '+' || *next == '-';
    if (!has_sign ||
        !bridge_knows_feature(target, machine->triple, mlirStringRefCreate(next + 1, length - 1)))
      return fail(job, "unknown feature '%.*s' for %s; write +name or -name", (int)length, next,
                  machine->triple);
    next += length + (next[length] == ',');
  }
  return true;
}

static bool create_machine(job_t *job, const llvm_machine_t *machine) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, initialize_backends);

  LLVMTargetRef target = NULL;
  if (LLVMGetTargetFromTriple(machine->triple, &target, NULL) ||
      !LLVMTargetHasTargetMachine(target))
    return fail(job, "unknown target triple '%s'", machine->triple);
  if (!bridge_knows_cpu(target, machine->triple, machine->cpu))
    return fail(job, "unknown processor '%s' for %s", machine->cpu, machine->triple);
  if (!check_features(job, target, machine)) return false;

  LLVMCodeGenOptLevel level = machine->is_hasty ? LLVMCodeGenLevelNone : LLVMCodeGenLevelDefault;
  job->machine = LLVMCreateTargetMachine(target, machine->triple, machine->cpu, machine->features,
                                         level, LLVMRelocPIC, LLVMCodeModelDefault);
  return true;
}

static bool translate(job_t *job, MlirOperation module, LLVMContextRef context,
                      const char *triple) {
  bridge_register_translations(mlirOperationGetContext(module));
  job->module = mlirTranslateModuleToLLVMIR(module, context);
  if (!job->module) return fail(job, "the module cannot be translated to LLVM IR");

  LLVMTargetDataRef layout = LLVMCreateTargetDataLayout(job->machine);
  LLVMSetModuleDataLayout(job->module, layout);
  LLVMDisposeTargetData(layout);
  LLVMSetTarget(job->module, triple);
  return true;
}

static bool optimize(job_t *job, const char *passes) {
  if (!*passes) return true;
  LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
  LLVMErrorRef error = LLVMRunPasses(job->module, passes, job->machine, options);
  LLVMDisposePassBuilderOptions(options);
  if (error) {
    char *message = LLVMGetErrorMessage(error);
    fail(job, "bad LLVM pass pipeline: %s", message);
    LLVMDisposeErrorMessage(message);
  }
  return !job->failed;
}

static void keep_buffer(job_t *job, LLVMMemoryBufferRef buffer) {
  keep(job, LLVMGetBufferStart(buffer), LLVMGetBufferSize(buffer));
  LLVMDisposeMemoryBuffer(buffer);
}

// To memory: LLVM ends the process when a write to a file fails.
static LLVMMemoryBufferRef generate(job_t *job, LLVMCodeGenFileType type) {
  LLVMMemoryBufferRef buffer = bridge_generate(job->machine, job->module, type, job->omitted);
  if (!buffer) fail(job, "code generation failed: the target cannot make such a file");
  return buffer;
}

static bool emit_assembly(job_t *job) {
  LLVMMemoryBufferRef text = generate(job, LLVMAssemblyFile);
  if (text) keep_buffer(job, text);
  return !job->failed;
}

static void link_object(job_t *job, LLVMMemoryBufferRef object) {
  text_t linked = {0};
  td_error_t error;
  if (link_shared_object(LLVMGetBufferStart(object), LLVMGetBufferSize(object), &linked, &error) ==
      TD_OK)
    keep(job, text_string(&linked), linked.size);
  else
    fail(job, "%s", error.message);
  text_free(&linked);
}

static bool emit_shared_object(job_t *job) {
  LLVMMemoryBufferRef object = generate(job, LLVMObjectFile);
  if (!job->failed) link_object(job, object);
  if (object) LLVMDisposeMemoryBuffer(object);
  return !job->failed;
}

static bool emit(job_t *job, llvm_output_t output) {
  if (output == LLVM_OUTPUT_ASSEMBLY) return emit_assembly(job);
  if (output == LLVM_OUTPUT_SHARED_OBJECT) return emit_shared_object(job);
  char *text = LLVMPrintModuleToString(job->module);
  keep(job, text, strlen(text));
  LLVMDisposeMessage(text);
  return !job->failed;
}

llvm_output_t llvm_output_named(const char *format) {
  if (format && strcmp(format, "llvm") == 0) return LLVM_OUTPUT_IR;
  return format && strcmp(format, "asm") == 0 ? LLVM_OUTPUT_ASSEMBLY : LLVM_OUTPUT_SHARED_OBJECT;
}

bool llvm_compile(MlirOperation module, const llvm_machine_t *machine, llvm_output_t output,
                  llvm_bytes_t *result) {
  job_t job = {.location = mlirOperationGetLocation(module), .omitted = machine->omitted};
  LLVMContextRef context = LLVMContextCreate();
  LLVMContextSetDiagnosticHandler(context, record_diagnostic, &job);

  bool ok = create_machine(&job, machine) && translate(&job, module, context, machine->triple) &&
            optimize(&job, machine->passes) && emit(&job, output);

  if (job.module) LLVMDisposeModule(job.module);
  if (job.machine) LLVMDisposeTargetMachine(job.machine);
  LLVMContextDispose(context);
  if (!ok) free(job.result.data);
  *result = ok ? job.result : (llvm_bytes_t){0};
  return ok;
}
