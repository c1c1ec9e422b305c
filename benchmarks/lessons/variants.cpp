// Instantiates the variants. Like the engine's kernels, this file is compiled for the GPU and for the emulator.
#include "benchmarks/lessons/slow_pairs.h"
#include "benchmarks/lessons/slow_spread.h"

namespace tallymd::gpu {
namespace {

template <auto Function>
Kernel kernel() {
    return {kernelEntry<Function>(), kAtomThreads};
}

template <int Number = 0>
std::vector<Variant> under(int strategy) {
    if constexpr (Number + 1 < kStrategies)
        if (strategy != Number) return under<Number + 1>(strategy);
    using S = StrategyAt<Number>;
    using C = Counting<S>;
    using List = Variant::List;
    return {{"every pair", kNonbondedKernel, 1, List::kNone, kernel<everyPair<S>>(), kernel<everyPair<C>>()},
            {"full list", kNonbondedKernel, 1, List::kFull, kernel<threadPerAtom<S>>(), kernel<threadPerAtom<C>>()},
            {"half list", kNonbondedKernel, 1, List::kHalf, kernel<threadPerAtom<S>>(), kernel<threadPerAtom<C>>()},
            {"team per atom", kNonbondedKernel, kTeam, List::kHalf, kernel<teamPerAtom<S>>(), kernel<teamPerAtom<C>>()},
            {"thread per atom", kSpreadKernel, 1, List::kNone, kernel<spreadUntiled<S, 1>>(),
             kernel<spreadUntiled<C, 1>>()},
            {"16 lanes per atom", kSpreadKernel, 16, List::kNone, kernel<spreadUntiled<S, 16>>(),
             kernel<spreadUntiled<C, 16>>()}};
}

}  // namespace

template <>
Variants variantsOf<TALLY_TARGET>(int strategy) {
    return {kernel<listNeighbours>(), under(strategy)};
}

}  // namespace tallymd::gpu
