// Instantiates the pair kernel for one cluster size. Each size has a file of its own, so they compile side by side.
#pragma once

#include "kernels/gpu/pairs.h"
#include "src/backend/gpu/kernel_table.h"

namespace tallymd::gpu {
namespace {

template <int Size, PairVariant Variant>
KernelTable::OfPairVariant pairKernels() {
    using enum Measures;
    KernelTable::OfPairVariant kernels;
    kernels.measuring = overlapping(kernelEntry<pairForces<AnyStrategy, Size, Variant, kEverything>>(), kPairThreads);
    forEachType(Strategies{}, [&]<class S>(int number, S) {
        using Compiled = std::conditional_t<Variant == PairVariant::kGeneral, AnyStrategy, S>;
        kernels.timed[number] = overlapping(kernelEntry<pairForces<Compiled, Size, Variant, kForces>>(), kPairThreads);
    });
    return kernels;
}

template <int Size>
void addPairs(KernelTable::OfClusterSize& kernels) {
    using enum PairVariant;
    kernels.pairs = {pairKernels<Size, kPlain>(), pairKernels<Size, kLjRich>(), pairKernels<Size, kForceSwitch>(),
                     pairKernels<Size, kFittedSwitch>(), pairKernels<Size, kGeneral>()};
}

}  // namespace
}  // namespace tallymd::gpu
