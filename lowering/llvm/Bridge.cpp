#include "lowering/llvm/bridge.h"

#include <lld/Common/Driver.h>
#include <llvm-c/Core.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Module.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Pass.h>
#include <llvm/PassInfo.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Target/TargetMachine.h>
#include <mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h>
#include <mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h>

#include <memory>
#include <mutex>
#include <string>

LLD_HAS_DRIVER(elf)

namespace {

std::unique_ptr<llvm::MCSubtargetInfo> genericSubtarget(LLVMTargetRef target, const char *triple) {
  return std::unique_ptr<llvm::MCSubtargetInfo>(
      reinterpret_cast<llvm::Target *>(target)->createMCSubtargetInfo(llvm::Triple(triple), "",
                                                                      ""));
}

// LLVM's own switches for its passes are global, and the host may be using LLVM too.
class PassManagerWithout : public llvm::legacy::PassManager {
 public:
  explicit PassManagerWithout(const char *const *omitted) : omitted(omitted) {}

  void add(llvm::Pass *pass) override {
    std::unique_ptr<llvm::Pass> owned(pass);
    const llvm::PassInfo *info = llvm::Pass::lookupPassInfo(pass->getPassID());
    for (const char *const *name = omitted; info && name && *name; ++name)
      if (info->getPassArgument() == *name) return;
    PassManager::add(owned.release());
  }

 private:
  const char *const *omitted;
};

}  // namespace

void bridge_register_translations(MlirContext context) {
  auto &unwrapped = *static_cast<mlir::MLIRContext *>(context.ptr);
  mlir::registerBuiltinDialectTranslation(unwrapped);
  mlir::registerLLVMDialectTranslation(unwrapped);
}

bool bridge_knows_cpu(LLVMTargetRef target, const char *triple, const char *name) {
  return genericSubtarget(target, triple)->isCPUStringValid(name);
}

bool bridge_knows_feature(LLVMTargetRef target, const char *triple, MlirStringRef name) {
  return llvm::is_contained(
      llvm::map_range(genericSubtarget(target, triple)->getAllProcessorFeatures(),
                      [](const auto &feature) { return llvm::StringRef(feature.Key); }),
      llvm::StringRef(name.data, name.length));
}

LLVMMemoryBufferRef bridge_generate(LLVMTargetMachineRef machine, LLVMModuleRef module,
                                    LLVMCodeGenFileType type, const char *const *omitted) {
  llvm::SmallString<0> bytes;
  llvm::raw_svector_ostream stream(bytes);
  PassManagerWithout passes(omitted);
  if (reinterpret_cast<llvm::TargetMachine *>(machine)->addPassesToEmitFile(
          passes, stream, nullptr,
          type == LLVMAssemblyFile ? llvm::CodeGenFileType::AssemblyFile
                                   : llvm::CodeGenFileType::ObjectFile))
    return nullptr;
  passes.run(*llvm::unwrap(module));
  return LLVMCreateMemoryBufferWithMemoryRangeCopy(bytes.data(), bytes.size(), "");
}

bool bridge_link_shared(const char *input, const char *output, MlirStringCallback complain,
                        void *complain_data) {
  // LLD keeps its state in globals. With one thread it starts no pool, which a fork would lose.
  static std::mutex mutex;
  static bool usable = true;
  const std::scoped_lock lock(mutex);

  std::string complaint = usable ? "" : "the linker crashed earlier in this process";
  if (usable) {
    llvm::raw_string_ostream stream(complaint);
    const lld::Result result =
        lld::lldMain({"ld.lld", "-shared", "--no-undefined", "--threads=1", "-o", output, input},
                     stream, stream, {{lld::Gnu, &lld::elf::link}});
    usable = result.canRunAgain;
    if (result.retCode == 0) return true;
  }
  complain(mlirStringRefCreate(complaint.data(), complaint.size()), complain_data);
  return false;
}
