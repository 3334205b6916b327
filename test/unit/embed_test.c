// Imports a file as a host's pass manager would, through <tdkit/mlir.h>, and prints the result.
// Usage: embed-test FILE
#include <stdio.h>
#include <stdlib.h>
#include <tdkit/mlir.h>

static void print(MlirStringRef text, void *file) { (void)fwrite(text.data, 1, text.length, file); }

int main(int argc, char **argv) {
  if (argc != 2) return EXIT_FAILURE;
  MlirContext context = mlirContextCreateWithThreading(false);
  td_mlir_load_dialects(context);
  MlirModule module =
      mlirModuleCreateParseFromFile(context, mlirStringRefCreateFromCString(argv[1]));
  if (mlirModuleIsNull(module)) return EXIT_FAILURE;
  MlirOperation root = mlirModuleGetOperation(module);
  MlirPassManager manager =
      mlirPassManagerCreateOnOperation(context, mlirStringRefCreateFromCString("builtin.module"));
  bool succeeded = td_mlir_add_passes(mlirPassManagerGetAsOpPassManager(manager), NULL, "td",
                                      TD_OPTIMIZE_NONE, NULL) == TD_OK &&
                   mlirLogicalResultIsSuccess(mlirPassManagerRunOnOp(manager, root));
  if (succeeded) mlirOperationPrint(root, print, stdout);
  mlirPassManagerDestroy(manager);
  mlirModuleDestroy(module);
  mlirContextDestroy(context);
  return succeeded ? EXIT_SUCCESS : EXIT_FAILURE;
}
