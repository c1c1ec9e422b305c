// Instantiates the pair kernel for each strategy.
#include "kernels/gpu/pairs.h"

#include "src/backend/gpu/kernel_table.h"

namespace tallymd::gpu {
namespace {

template <class S, bool Short, bool MaySwitch, bool Measures>
Kernel pairs() {
    return {kernelEntry<pairForces<S, PairVariant<Short, MaySwitch, Measures>>>(), kPairThreads};
}

template <int Number = 0>
void addStrategies(KernelTable& table) {
    using S = StrategyAt<Number>;
    table.timed[Number].plainPairs = pairs<S, true, false, false>();
    table.timed[Number].switchedPairs = pairs<S, true, true, false>();
    table.timed[Number].generalPairs = pairs<S, false, true, false>();
    table.timed[Number].measuredPairs = pairs<S, false, true, true>();
    table.counted[Number].measuredPairs = pairs<Counting<S>, false, true, true>();
    if constexpr (Number + 1 < kStrategies) addStrategies<Number + 1>(table);
}

}  // namespace

template <>
void addPairKernels<TALLY_TARGET>(KernelTable& table) {
    addStrategies(table);
}

}  // namespace tallymd::gpu
