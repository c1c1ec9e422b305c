// Sets of terms that share their atoms, so that one thread loads the atoms and works out their geometry only once.
// The GPU back end makes the sets from the other kinds; no input has them. A place that is not needed holds the set's
// first atom again, with parameters of zero.
#pragma once

#include "kernels/physics/bonded/cmap.h"

namespace tallymd {

// The terms between two atoms count as another energy than the rest of the set.
template <int Atoms>
struct SetInteraction : Interaction<Atoms> {
    Term pairTerm;
    float pairEnergy;
};

// 1 / sqrt(x), but 0 where x is too small to divide by.
TALLY_INLINE float guardedInverseSqrt(float x) { return x > 1e-20f ? inverseSqrt(x) : 0; }

// The dihedrals about the bond from atom 0 to atom 1, with the 1-4 pairs of their ends. Atoms 2 to 4 are the neighbours
// of atom 0, and atoms 5 to 7 those of atom 1.
struct DihedralSet {
    static constexpr int kArms = 3, kAtoms = 2 + 2 * kArms, kPowers = 7;
    struct alignas(16) Chain {
        float noPair = 1;  // 0 if the ends have a 1-4 pair; otherwise it is added to r^2, which may be 0
        float qq, c6, c12;
        float series[kPowers];  // the sum of the chain's dihedrals, in powers of cos phi
        float padding;
    };
    Chain chains[kArms][kArms];
};

// The cosine and the sine come straight from the normals of the planes, so no angle is ever formed.
TALLY_INLINE SetInteraction<DihedralSet::kAtoms> evaluateTerm(const DihedralSet& set,
                                                              const Float3 (&x)[DihedralSet::kAtoms],
                                                              const Lattice<float>& box, const CmapTables&) {
    constexpr int kArms = DihedralSet::kArms;
    SetInteraction<DihedralSet::kAtoms> result{{.term = kDihedral}, kLj14, 0};
    Float3* const force = result.force + 2;
    const Float3 axis = box.nearest(x[1] - x[0]);
    const float perLength = guardedInverseSqrt(norm2(axis));

    Float3 arm[2 * kArms], normal[2 * kArms];  // an arm is measured from atom 0
    float perRadius[2 * kArms];                // from the axis
    TALLY_UNROLL
    for (int k = 0; k < 2 * kArms; k++) {
        const Float3 link = box.nearest(x[2 + k] - x[k / kArms]);
        const Float3 area = cross(axis, link);
        const float perArea = guardedInverseSqrt(norm2(area));
        arm[k] = k < kArms ? link : axis + link;
        normal[k] = perArea * area;
        perRadius[k] = perArea * norm2(axis) * perLength;
    }

    float torque[2 * kArms] = {};
    TALLY_UNROLL
    for (int i = 0; i < kArms; i++) {
        const Float3 turned = perLength * cross(axis, normal[i]);
        TALLY_UNROLL
        for (int l = kArms; l < 2 * kArms; l++) {
            const DihedralSet::Chain chain = set.chains[i][l - kArms];
            const float cosine = dot(normal[i], normal[l]);
            const float sine = dot(turned, normal[l]);
            float energy = chain.series[DihedralSet::kPowers - 1];
            float slope = 0;
            TALLY_UNROLL
            for (int n = DihedralSet::kPowers - 2; n >= 0; n--) {
                slope = madd(slope, cosine, energy);
                energy = madd(energy, cosine, chain.series[n]);
            }
            torque[i] = madd(-slope, sine, torque[i]);
            torque[l] = madd(slope, sine, torque[l]);
            result.energy += energy;

            const Float3 d = arm[l] - arm[i];
            const float inverse = inverseSqrt(norm2(d) + chain.noPair);
            const float inverse2 = inverse * inverse;
            const float inverse6 = inverse2 * inverse2 * inverse2;
            const float repulsion = chain.c12 * inverse6;
            const float coulomb = chain.qq * inverse;
            const float scale = madd(madd(2.0f, repulsion, -chain.c6), 6 * inverse6, coulomb) * inverse2;
            force[i] = madd(-scale, d, force[i]);
            force[l] = madd(scale, d, force[l]);
            result.pairEnergy = madd(repulsion - chain.c6, inverse6, result.pairEnergy);
            result.coulomb14 += coulomb;
        }
    }

    // The bond's two atoms bear the reaction to each torque, as the supports of a beam do.
    TALLY_UNROLL
    for (int k = 0; k < 2 * kArms; k++) {
        const Float3 push = (torque[k] * perRadius[k]) * normal[k];
        result.force[1] = madd(-dot(arm[k], axis) * perLength * perLength, push, result.force[1]);
        force[k] += push;
        result.force[0] -= force[k];
        result.virial += times(arm[k], force[k]);
    }
    result.force[0] -= result.force[1];
    result.virial += times(axis, result.force[1]);
    return result;
}

// The harmonic angles at atom 0 with their Urey-Bradley bonds, and harmonic bonds from atom 0 to atoms 1 to 4.
struct AngleSet {
    static constexpr int kArms = 4, kAtoms = 1 + kArms;
    struct alignas(8) Spring {
        float rest, k;
    };
    struct alignas(16) Corner {
        Spring angle, ureyBradley;
    };
    Corner corners[kArms * (kArms - 1) / 2];
    Spring bonds[kArms];

    // Of the corner between arms i < j.
    static constexpr TALLY_INLINE int index(int i, int j) { return j * (j - 1) / 2 + i; }
};

TALLY_INLINE SetInteraction<AngleSet::kAtoms> evaluateTerm(const AngleSet& set, const Float3 (&x)[AngleSet::kAtoms],
                                                           const Lattice<float>& box, const CmapTables&) {
    constexpr int kArms = AngleSet::kArms;
    SetInteraction<AngleSet::kAtoms> result{{.term = kAngle}, kBond, 0};
    Float3* const force = result.force + 1;
    // Returns the force on the end that `d` points to.
    const auto pull = [](AngleSet::Spring spring, Float3 d, float& energy) {
        const float inverse = guardedInverseSqrt(norm2(d));
        const float stretch = norm(d) - spring.rest;  // a stiff spring would show the rounding of r^2 / r
        energy = madd(0.5f * spring.k * stretch, stretch, energy);
        return (-spring.k * stretch * inverse) * d;
    };

    Float3 arm[kArms], torque[kArms];
    TALLY_UNROLL
    for (int j = 0; j < kArms; j++) {
        arm[j] = box.nearest(x[1 + j] - x[0]);
        force[j] = pull(set.bonds[j], arm[j], result.pairEnergy);
        TALLY_UNROLL
        for (int i = 0; i < kArms; i++) {
            if (i >= j) continue;
            const AngleSet::Corner corner = set.corners[AngleSet::index(i, j)];
            const Float3 area = cross(arm[i], arm[j]);
            const float perArea = guardedInverseSqrt(norm2(area));
            const float bend = std::atan2(norm2(area) * perArea, dot(arm[i], arm[j])) - corner.angle.rest;
            const float slope = corner.angle.k * bend;
            torque[i] = madd(slope * perArea, area, torque[i]);
            torque[j] = madd(-slope * perArea, area, torque[j]);
            result.energy = madd(0.5f * slope, bend, result.energy);

            const Float3 apart = pull(corner.ureyBradley, arm[j] - arm[i], result.energy);
            force[i] -= apart;
            force[j] += apart;
        }
    }
    TALLY_UNROLL
    for (int k = 0; k < kArms; k++) {
        force[k] = madd(guardedInverse(norm2(arm[k])), cross(torque[k], arm[k]), force[k]);
        result.force[0] -= force[k];
        result.virial += times(arm[k], force[k]);
    }
    return result;
}

}  // namespace tallymd
