// Virtual sites (equations: kernels/physics/sites.h). No two sites of one call may share an atom.
//
// Reads:  the sites, and their atoms' slots and positions; passSiteForces also reads the forces on the sites.
// Writes: constructSites writes their positions. passSiteForces clears their forces, and adds to their parents'.
// Lanes:  none. The code is here for the instruction that rounds, which each nearest image needs three times.
// Sums:   the virial adds up in the sites' order, in double precision.
#include <utility>

#include "kernels/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tallymd::cpu::HWY_NAMESPACE {

HWY_INLINE SiteFrame frameOf(const SiteArguments& a, const VirtualSiteOf<float>& site) {
    const auto position = [&](int k) { return a.atoms[a.slotOf[site.atoms[k]]].xyz(); };
    return {site, {position(0), position(1), position(2), position(3)}, a.box};
}

HWY_FLATTEN inline bool constructSites(const SiteArguments& a, std::span<const VirtualSiteOf<float>> sites) {
    bool sane = true;
    for (const VirtualSiteOf<float>& site : sites) {
        Quad& stored = a.atoms[a.slotOf[site.atoms[0]]];
        const Float3 position = frameOf(a, site).position();
        sane &= isSaneMove(position - stored.xyz());
        stored.set(position);
    }
    return sane;
}

HWY_FLATTEN inline Vec3 passSiteForces(const SiteArguments& a, std::span<const VirtualSiteOf<float>> sites) {
    Vec3 virial;
    for (const VirtualSiteOf<float>& site : sites) {
        const auto forceOn = [&](int k) -> Quad& { return a.forces[a.slotOf[site.atoms[k]]]; };
        Float3 shares[3];
        virial += frameOf(a, site).pass(std::exchange(forceOn(0), {}).xyz(), shares).as<double>();
        for (int k = 1; k < 4; k++) forceOn(k).set(forceOn(k).xyz() + shares[k - 1]);
    }
    return virial;
}

}  // namespace tallymd::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
