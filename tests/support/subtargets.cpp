// Ask LLVM what a processor and a feature string amount to. The argument is a triple.
// Each line of input is "PROCESSOR FEATURES", and the answer is a line with the features that are then on.
#include <iostream>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/TargetSelect.h>

int main(int, char **arguments) {
    LLVMInitializeX86TargetInfo(), LLVMInitializeX86TargetMC();
    LLVMInitializeAArch64TargetInfo(), LLVMInitializeAArch64TargetMC();
    llvm::Triple triple(arguments[1]);
    std::string error, processor, features;
    const llvm::Target *target = llvm::TargetRegistry::lookupTarget(triple, error);
    while (std::cin >> processor >> features) {
        std::unique_ptr<llvm::MCSubtargetInfo> info(target->createMCSubtargetInfo(triple, processor, features));
        for (const auto &feature : info->getAllProcessorFeatures())
            if (info->hasFeature(feature.Value)) std::cout << feature.Key << ' ';
        std::cout << '\n';
    }
}
