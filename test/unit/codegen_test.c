// Calls llvm_compile with what no target would give it, for test/lit/llvm.
// Usage: codegen-test FILE TRIPLE CPU FEATURES PASSES
#include <mlir-c/Diagnostics.h>
#include <stdio.h>
#include <stdlib.h>

#include "dialect/dialects.h"
#include "lowering/llvm/codegen.h"

enum { FILE_NAME = 1, TRIPLE, CPU, FEATURES, PASSES, ARGUMENTS };

static void print_piece(MlirStringRef piece, void *user) {
  (void)user;
  printf("%.*s", (int)piece.length, piece.data);
}

static MlirLogicalResult print_diagnostic(MlirDiagnostic diagnostic, void *user) {
  printf("diagnostic: ");
  mlirDiagnosticPrint(diagnostic, print_piece, user);
  printf("\n");
  return mlirLogicalResultSuccess();
}

static void compile(MlirModule module, const llvm_machine_t *machine) {
  text_t bytes = {0};
  text_printf(&bytes, "stale");
  bool succeeded =
      llvm_compile(mlirModuleGetOperation(module), machine, LLVM_OUTPUT_SHARED_OBJECT, &bytes);
  printf("%s with %s\n", succeeded ? "succeeded" : "failed",
         bytes.data || bytes.size ? "bytes" : "nothing");
  text_free(&bytes);
}

int main(int argc, char **argv) {
  if (argc != ARGUMENTS) return EXIT_FAILURE;
  MlirContext context = mlirContextCreateWithThreading(false);
  ir_load_dialects(context);
  mlirContextAttachDiagnosticHandler(context, print_diagnostic, NULL, NULL);
  MlirModule module =
      mlirModuleCreateParseFromFile(context, mlirStringRefCreateFromCString(argv[FILE_NAME]));
  if (!mlirModuleIsNull(module)) {
    llvm_machine_t machine = {argv[TRIPLE], argv[CPU], argv[FEATURES], argv[PASSES]};
    // A failure must leave LLVM and LLD fit for the next compilation.
    compile(module, &machine);
    compile(module, &machine);
    mlirModuleDestroy(module);
  }
  mlirContextDestroy(context);
  return EXIT_SUCCESS;
}
