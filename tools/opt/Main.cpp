// td-opt: runs tdkit's passes by name on a file of IR, in the manner of mlir-opt.
#include <llvm/Support/CommandLine.h>
#include <mlir-c/Transforms.h>
#include <mlir/CAPI/IR.h>
#include <mlir/CAPI/Pass.h>
#include <mlir/IR/BuiltinDialect.h>
#include <mlir/Pass/PassRegistry.h>
#include <mlir/Tools/mlir-opt/MlirOptMain.h>

#include "dialect/dialects.h"
#include "tools/opt/registry.h"

namespace {

std::unique_ptr<mlir::Pass> createPass(size_t index) {
  return std::unique_ptr<mlir::Pass>(unwrap(registry_create_pass(index)));
}

}  // namespace

int main(int argc, char **argv) {
  llvm::cl::list<std::string> settings("set", llvm::cl::value_desc("key=value"),
                                       llvm::cl::desc("An option for the passes: explain=1"));
  llvm::cl::opt<bool> unoptimised("O0", llvm::cl::desc("Run the passes as they run at -O0"));
  mlirRegisterTransformsPasses();
  for (size_t i = 0; createPass(i); ++i) mlir::registerPass([i] { return createPass(i); });

  mlir::DialectRegistry registry;
  ir_register_dialects(wrap(&registry));
  // Passes in C cannot declare the dialects whose ops they make.
  registry.addExtension(+[](mlir::MLIRContext *context, mlir::BuiltinDialect * /*builtin*/) {
    context->loadAllAvailableDialects();
  });
  auto [input, output] = mlir::registerAndParseCLIOptions(
      argc, argv, "td-opt: runs tdkit's passes by name and prints the IR\n", registry);

  std::vector<const char *> options;
  for (const std::string &setting : settings) options.push_back(setting.c_str());
  registry_set_options(options.data(), static_cast<int>(options.size()), !unoptimised);
  mlir::LogicalResult result = mlir::MlirOptMain(argc, argv, input, output, registry);
  llvm::errs() << registry_report();
  return mlir::asMainReturnCode(result);
}
