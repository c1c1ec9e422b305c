// Compiles the vector kernels once for each instruction set, and chooses among them at run time.
#include <hwy/detect_compiler_arch.h>

// Each set costs compile time, so x86 has three. The kernels need a width that is known when they are compiled.
#if HWY_ARCH_X86
#define HWY_WANT_SSSE3 1
#define HWY_DISABLED_TARGETS (~(HWY_AVX3 | HWY_AVX2 | HWY_SSSE3))
#else
#define HWY_COMPILE_ONLY_STATIC
#define HWY_BROKEN_EMU128 0
#define HWY_DISABLED_TARGETS (HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
#endif

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/kernels.cpp"
#include <hwy/foreach_target.h>

// These are included here alone, once for each instruction set, so they have no include guards.
#include "kernels/cpu/bonded-inl.h"
#include "kernels/cpu/mesh-inl.h"
#include "kernels/cpu/pairs-inl.h"
#include "kernels/cpu/search-inl.h"
#include "kernels/cpu/sites-inl.h"
#include "kernels/cpu/update-inl.h"

namespace tallymd::cpu::HWY_NAMESPACE {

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
