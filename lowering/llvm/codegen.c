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
#include <string.h>

#include "lowering/llvm/bridge.h"
#include "lowering/llvm/link.h"

typedef struct {
  MlirLocation location;
  bool failed;
  LLVMTargetMachineRef machine;
  LLVMModuleRef module;
  const llvm_machine_t *options;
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

  job->machine =
      LLVMCreateTargetMachine(target, machine->triple, machine->cpu, machine->features,
                              LLVMCodeGenLevelDefault, LLVMRelocPIC, LLVMCodeModelDefault);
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

static void call_finish(arena_t *arena, void *data) {
  const job_t *job = data;
  job->options->finish(arena, job->module);
}

static bool finish(job_t *job) {
  return !job->options->finish || arena_run(call_finish, job) || fail(job, "out of memory");
}

// Generates into memory, because LLVM ends the process when a write to a file fails.
static bool emit(job_t *job, const llvm_machine_t *machine, llvm_output_t output, text_t *code) {
  if (output == LLVM_OUTPUT_IR) {
    char *text = LLVMPrintModuleToString(job->module);
    text_append(code, text, strlen(text));
    LLVMDisposeMessage(text);
    return true;
  }
  LLVMCodeGenFileType type = output == LLVM_OUTPUT_ASSEMBLY ? LLVMAssemblyFile : LLVMObjectFile;
  LLVMMemoryBufferRef file = bridge_generate(job->machine, job->module, type, machine->omitted);
  if (!file) return fail(job, "code generation failed: the target cannot make such a file");
  const char *bytes = LLVMGetBufferStart(file);
  size_t size = LLVMGetBufferSize(file);
  td_error_t error;
  if (output == LLVM_OUTPUT_ASSEMBLY)
    text_append(code, bytes, size);
  else if (!job->failed && link_shared_object(bytes, size, code, &error) != TD_OK)
    fail(job, "%s", error.message);
  LLVMDisposeMemoryBuffer(file);
  return !job->failed;
}

llvm_output_t llvm_output_named(const char *format) {
  if (format && strcmp(format, "llvm") == 0) return LLVM_OUTPUT_IR;
  return format && strcmp(format, "asm") == 0 ? LLVM_OUTPUT_ASSEMBLY : LLVM_OUTPUT_SHARED_OBJECT;
}

bool llvm_compile(MlirOperation module, const llvm_machine_t *machine, llvm_output_t output,
                  text_t *code) {
  text_free(code);
  job_t job = {.location = mlirOperationGetLocation(module), .options = machine};
  LLVMContextRef context = LLVMContextCreate();
  LLVMContextSetDiagnosticHandler(context, record_diagnostic, &job);

  bool ok = create_machine(&job, machine) && translate(&job, module, context, machine->triple) &&
            optimize(&job, machine->passes) && finish(&job) && emit(&job, machine, output, code);

  if (job.module) LLVMDisposeModule(job.module);
  if (job.machine) LLVMDisposeTargetMachine(job.machine);
  LLVMContextDispose(context);
  if (!ok) text_free(code);
  return ok;
}
