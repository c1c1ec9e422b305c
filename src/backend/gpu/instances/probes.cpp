// Instantiates the kernels that measure a device.
#include "kernels/gpu/probes.h"

#include <utility>

#include "src/backend/gpu/kernel_table.h"

namespace tallymd::gpu {

template <>
void addProbeKernels<TALLY_TARGET>(KernelTable& table) {
    KernelTable::Probes& probes = table.probes;
    [&]<int... Number>(std::integer_sequence<int, Number...>) {
        ((probes.strategy[Number] = {kernelEntry<probeAdds<StrategyAt<Number>>>(), kProbeThreads}), ...);
    }
    (std::make_integer_sequence<int, kStrategies>{});
    probes.store = {kernelEntry<probeAdds<PlainStore>>(), kProbeThreads};
    probes.integerAdd = {kernelEntry<probeAdds<IntegerAdd>>(), kProbeThreads};
    probes.arithmetic = {kernelEntry<probeArithmetic>(), kProbeThreads};
    probes.tiny = {kernelEntry<probeFloatAdd>(), kTeam};
}

}  // namespace tallymd::gpu
