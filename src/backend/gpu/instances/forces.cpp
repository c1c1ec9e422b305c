// Instantiates the bonded, spread and gather kernels for each strategy.
#include "kernels/gpu/bonded.h"
#include "kernels/gpu/gather.h"
#include "kernels/gpu/spread.h"
#include "src/backend/gpu/kernel_table.h"

namespace tallymd::gpu {
namespace {

template <class S, int Order = kLeastOrder>
void addOrders(KernelTable::OfStrategy& kernels) {
    kernels.spread[Order - kLeastOrder] = {kernelEntry<spreadCharges<S, Order>>(), kChunk};
    kernels.gather[Order - kLeastOrder] = {kernelEntry<gatherForces<S, Order>>(), kAtomThreads};
    if constexpr (Order + 1 < kLeastOrder + kOrders) addOrders<S, Order + 1>(kernels);
}

template <class S>
void add(KernelTable::OfStrategy& kernels) {
    kernels.bonded = {kernelEntry<bondedForces<S>>(), kAtomThreads};
    addOrders<S>(kernels);
}

template <int Number = 0>
void addStrategies(KernelTable& table) {
    add<StrategyAt<Number>>(table.timed[Number]);
    add<Counting<StrategyAt<Number>>>(table.counted[Number]);
    if constexpr (Number + 1 < kStrategies) addStrategies<Number + 1>(table);
}

}  // namespace

template <>
void addForceKernels<TALLY_TARGET>(KernelTable& table) {
    addStrategies(table);
}

}  // namespace tallymd::gpu
