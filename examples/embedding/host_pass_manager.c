// Runs tdkit's passes beside a host's own, in the host's MLIR context, and prints the result.
#include <mlir-c/Transforms.h>
#include <stdio.h>
#include <stdlib.h>
#include <tdkit/mlir.h>

static const char source[] =
    "tt.func public @copy(%from: !tt.ptr<f32>, %to: !tt.ptr<f32>) {\n"
    "  %value = tt.load %from : !tt.ptr<f32>\n"
    "  tt.store %to, %value : !tt.ptr<f32>\n"
    "  tt.return\n"
    "}\n";

static void print(MlirStringRef text, void *file) { fwrite(text.data, 1, text.length, file); }

int main(int argc, char **argv) {
  MlirContext context = mlirContextCreate();
  td_mlir_load_dialects(context);
  MlirModule module = mlirModuleCreateParse(context, mlirStringRefCreateFromCString(source));
  if (mlirModuleIsNull(module)) return EXIT_FAILURE;

  MlirPassManager manager =
      mlirPassManagerCreateOnOperation(context, mlirStringRefCreateFromCString("builtin.module"));
  const char *stage = argc > 1 ? argv[1] : "td";
  td_error_t error;
  if (td_mlir_add_passes(mlirPassManagerGetAsOpPassManager(manager), "cpu", stage, TD_OPTIMIZE_FULL,
                         &error) != TD_OK) {
    fprintf(stderr, "%s\n", error.message);
    return EXIT_FAILURE;
  }
  mlirPassManagerAddOwnedPass(manager, mlirCreateTransformsCSE());  // The host's own passes follow.

  MlirOperation root = mlirModuleGetOperation(module);
  bool succeeded = mlirLogicalResultIsSuccess(mlirPassManagerRunOnOp(manager, root));
  if (succeeded) mlirOperationPrint(root, print, stdout);

  mlirPassManagerDestroy(manager);
  mlirModuleDestroy(module);
  mlirContextDestroy(context);
  return succeeded ? EXIT_SUCCESS : EXIT_FAILURE;
}
