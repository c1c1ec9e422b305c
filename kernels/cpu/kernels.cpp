// Compiles the vector kernels once for each instruction set, and chooses among them at run time.
#include "kernels/cpu/instruction_sets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/kernels.cpp"
#include <hwy/foreach_target.h>

// These are included here alone, once for each instruction set, so they have no include guards.
#include "kernels/cpu/bonded-inl.h"
#include "kernels/cpu/mesh-inl.h"
#include "kernels/cpu/search-inl.h"
#include "kernels/cpu/sites-inl.h"
#include "kernels/cpu/update-inl.h"

namespace tallymd::cpu::HWY_NAMESPACE {

// From pairs.cpp.
void pairForces(const PairArguments&, const NeighbourList&, PairScratch&, StepSums* sums);

const Kernels* kernels() {
    static const Kernels table{HWY_TARGET == HWY_AVX3 ? "AVX-512" : hwy::TargetName(HWY_TARGET),
                               searchBlock,
                               pairForces,
                               bondedForces,
                               spreadCharges,
                               solveSlice,
                               gatherForces,
                               moveGroups,
                               constructSites,
                               passSiteForces};
    return &table;
}

}  // namespace tallymd::cpu::HWY_NAMESPACE

#if HWY_ONCE
namespace tallymd::cpu {

const Kernels& bestKernels([[maybe_unused]] int64_t widest) {
    [[maybe_unused]] const int64_t usable = hwy::SupportedTargets() & -widest;  // better targets have lower bits
#if HWY_TARGETS & HWY_AVX3
    if (usable & HWY_AVX3) return *N_AVX3::kernels();
#endif
#if HWY_TARGETS & HWY_AVX2
    if (usable & HWY_AVX2) return *N_AVX2::kernels();
#endif
    return *HWY_STATIC_DISPATCH(kernels)();
}

}  // namespace tallymd::cpu
#endif
