// td-opt: runs tdkit's passes by name on a file of IR, in the manner of mlir-opt.
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/ToolOutputFile.h>
#include <mlir-c/Transforms.h>
#include <mlir/CAPI/IR.h>
#include <mlir/CAPI/Pass.h>
#include <mlir/CAPI/Support.h>
#include <mlir/IR/BuiltinDialect.h>
#include <mlir/Pass/PassRegistry.h>
#include <mlir/Support/FileUtilities.h>
#include <mlir/Tools/mlir-opt/MlirOptMain.h>

#include "dialect/dialects.h"
#include "tools/opt/registry.h"
#include "tools/opt/screen.h"

namespace {

std::unique_ptr<mlir::Pass> createPass(size_t index) {
  return std::unique_ptr<mlir::Pass>(unwrap(registry_create_pass(index)));
}

mlir::LogicalResult fail(llvm::StringRef reason) {
  llvm::errs() << "td-opt: " << reason << '\n';
  return mlir::failure();
}

mlir::LogicalResult run(const std::string &inputName, const std::string &outputName,
                        mlir::DialectRegistry &registry) {
  std::string reason;
  std::unique_ptr<llvm::MemoryBuffer> file = mlir::openInputFile(inputName, &reason);
  if (!file) return fail(reason);
  td_error_t error;
  const char *text = screen_file(inputName.c_str(), wrap(file->getBuffer()), &error);
  if (!text) return fail(error.message);
  std::unique_ptr<llvm::ToolOutputFile> output = mlir::openOutputFile(outputName, &reason);
  if (!output) return fail(reason);

  mlir::LogicalResult result = mlir::MlirOptMain(
      output->os(), llvm::MemoryBuffer::getMemBuffer(text, file->getBufferIdentifier()), registry,
      mlir::MlirOptMainConfig::createFromCLOptions());
  if (mlir::succeeded(result)) output->keep();
  return result;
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
  mlir::LogicalResult result = run(input, output, registry);
  llvm::errs() << registry_report();
  return mlir::asMainReturnCode(result);
}
