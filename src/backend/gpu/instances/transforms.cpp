// Instantiates the fused transforms for each size, and the kernels that go round a library's transforms.
#include "kernels/gpu/fft.h"
#include "src/backend/gpu/kernel_table.h"

namespace tallymd::gpu {
namespace {

template <size_t Index = 0>
void addSizes(KernelTable& table) {
    constexpr int kSize = kFusedSizes[Index];
    table.fused[Index] = {{kernelEntry<forwardPlanes<kSize>>(), kPlaneThreads<kSize>},
                          {kernelEntry<convolveColumns<kSize>>(), kColumnThreads<kSize>},
                          {kernelEntry<inversePlanes<kSize>>(), kPlaneThreads<kSize>}};
    if constexpr (Index + 1 < kFusedSizes.size()) addSizes<Index + 1>(table);
}

}  // namespace

template <>
void addTransformKernels<TALLY_TARGET>(KernelTable& table) {
    addSizes(table);
    table.fillMixes = {kernelEntry<fillMixes>(), kSolveThreads};
    table.readCharges = {kernelEntry<readCharges>(), kSolveThreads};
    table.solve = {kernelEntry<solve>(), kSolveThreads};
    table.fillInfluence = {kernelEntry<fillInfluence>(), kSolveThreads};
}

}  // namespace tallymd::gpu
