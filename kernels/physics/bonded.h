// Energy and forces of one listed interaction (terms.h gives the equations), in single precision.
//
// `interact` takes the chain of a term's atoms as links, link[k] = x[k + 1] - x[k], so that no formula meets a large
// coordinate or the periodic boundary. Degenerate geometry (collinear or coincident atoms) gives no force.
#pragma once

#include "kernels/physics/observables.h"
#include "kernels/physics/terms.h"

namespace tallymd {

template <int Atoms>
struct Interaction {
    Term term;
    float energy;
    Float3 force[Atoms];
    float coulomb14 = 0;  // a 1-4 pair is the only term with two energies
    Float3 virial{};
};

// Plan::cmapCoefficients, end to end.
struct CmapTables {
    const float* coefficients;
    const int32_t* start;  // by map
    const int32_t* size;
};

// 1 / x, but 0 where x is too small to divide by.
TALLY_INLINE float guardedInverse(float x) { return x > 1e-20f ? 1 / x : 0; }

TALLY_INLINE Interaction<2> interact(const BondOf<float>& bond, const Float3 (&link)[1]) {
    const float r2 = norm2(link[0]), r = std::sqrt(r2);
    const bool quartic = bond.form == BondForm::kQuartic;
    const float stretch = quartic ? r2 - bond.length * bond.length : r - bond.length;
    const Float3 force = (bond.k * stretch * (quartic ? 1 : guardedInverse(r))) * link[0];
    return {bond.form == BondForm::kUreyBradley ? kAngle : kBond,
            (quartic ? 0.25f : 0.5f) * bond.k * stretch * stretch,
            {force, -force}};
}

TALLY_INLINE Interaction<2> interact(const OneFourOf<float>& pair, const Float3 (&link)[1]) {
    const float inverse = inverseSqrt(norm2(link[0])), inverse2 = inverse * inverse;
    const float inverse6 = inverse2 * inverse2 * inverse2;
    const float coulomb = pair.qq * inverse, attraction = pair.c6 * inverse6,
                repulsion = pair.c12 * inverse6 * inverse6;
    const Float3 force = ((coulomb + 12 * repulsion - 6 * attraction) * inverse2) * link[0];
    return {kLj14, repulsion - attraction, {-force, force}, coulomb};
}

TALLY_INLINE Interaction<3> interact(const AngleOf<float>& angle, const Float3 (&link)[2]) {
    const Float3 u = -link[0], v = link[1], normal = cross(u, v);
    // The arc tangent keeps its precision near 0 and 180 degrees, where the arc cosine has none.
    const float area = norm(normal), theta = std::atan2(area, dot(u, v));
    float bend = theta - angle.angle, slope = angle.k * bend;
    if (angle.form == AngleForm::kCosine) {
        bend = std::cos(theta) - std::cos(angle.angle);
        slope = -angle.k * bend * std::sin(theta);
    }
    const Float3 first = (slope * guardedInverse(area * norm2(u))) * cross(normal, u);
    const Float3 last = (slope * guardedInverse(area * norm2(v))) * cross(v, normal);
    return {kAngle, 0.5f * angle.k * bend * bend, {first, -(first + last), last}};
}

// A dihedral angle and its gradient with respect to the four positions (Blondel and Karplus 1996).
struct Torsion {
    float angle;
    Float3 gradient[4];

    TALLY_INLINE Torsion(Float3 first, Float3 axis, Float3 last) {
        const Float3 m = cross(first, axis), n = cross(axis, last);
        const float axis2 = norm2(axis), length = std::sqrt(axis2);
        angle = std::atan2(length * dot(first, n), dot(m, n));
        gradient[0] = (-length * guardedInverse(norm2(m))) * m;
        gradient[3] = (length * guardedInverse(norm2(n))) * n;
        const Float3 lever = guardedInverse(axis2) * (dot(last, axis) * gradient[3] - dot(first, axis) * gradient[0]);
        gradient[1] = lever - gradient[0];
        gradient[2] = -lever - gradient[3];
    }
};

TALLY_INLINE Interaction<4> interact(const DihedralOf<float>& dihedral, const Float3 (&link)[3]) {
    const Torsion torsion(link[0], link[1], link[2]);
    const auto& p = dihedral.p;
    Interaction<4> result{dihedral.form == DihedralForm::kRestraint ? kRestraint : kDihedral, 0, {}};
    float slope = 0, sine = 0, cosine = 0;
    if (dihedral.form == DihedralForm::kPeriodic) {
        sinCosPi((p[2] * torsion.angle - p[0]) * float(1 / kPi), sine, cosine);
        result.energy = p[1] * (1 + cosine), slope = -p[1] * p[2] * sine;
    } else if (dihedral.form == DihedralForm::kRyckaertBellemans) {
        sinCosPi(torsion.angle * float(1 / kPi), sine, cosine);
        TALLY_UNROLL
        for (int n = 5; n >= 0; n--) {
            slope = madd(slope, -cosine, result.energy);
            result.energy = madd(result.energy, -cosine, p[n]);
        }
        slope *= sine;
    } else {
        float turn = torsion.angle - p[0];
        turn -= float(2 * kPi) * std::rint(turn * float(0.5 / kPi));
        if (dihedral.form == DihedralForm::kRestraint) turn -= std::fmin(std::fmax(turn, -p[2]), p[2]);
        result.energy = 0.5f * p[1] * turn * turn, slope = p[1] * turn;
    }
    TALLY_UNROLL
    for (int k = 0; k < 4; k++) result.force[k] = -slope * torsion.gradient[k];
    return result;
}

TALLY_INLINE Interaction<5> interact(const Cmap& cmap, const Float3 (&link)[4], const CmapTables& tables) {
    const Torsion phi(link[0], link[1], link[2]), psi(link[1], link[2], link[3]);
    const int size = tables.size[cmap.map];
    const float perRadian = float(size) * float(0.5 / kPi);
    auto cellOf = [&](float place) { return int(std::fmin(std::fmax(place, 0.0f), float(size - 1))); };
    float s = (phi.angle + float(kPi)) * perRadian, t = (psi.angle + float(kPi)) * perRadian;
    const int row = cellOf(s), column = cellOf(t);
    s -= float(row), t -= float(column);

    const float* c = tables.coefficients + tables.start[cmap.map] + 16 * (row * size + column);
    float energy = 0, byS = 0, byT = 0;
    TALLY_UNROLL
    for (int i = 12; i >= 0; i -= 4) {
        byS = byS * s + energy;
        energy = energy * s + ((c[i + 3] * t + c[i + 2]) * t + c[i + 1]) * t + c[i];
        byT = byT * s + (3 * c[i + 3] * t + 2 * c[i + 2]) * t + c[i + 1];
    }
    Interaction<5> result{kCmap, energy, {}};
    TALLY_UNROLL
    for (int k = 0; k < 4; k++) {
        result.force[k] -= (byS * perRadian) * phi.gradient[k];
        result.force[k + 1] -= (byT * perRadian) * psi.gradient[k];
    }
    return result;
}

// A term whose atoms are at x, with its virial. Only a Cmap takes `tables`.
template <class Listed, int Atoms, class... Tables>
TALLY_INLINE Interaction<Atoms> evaluateTerm(const Listed& listed, const Float3 (&x)[Atoms], const Lattice<float>& box,
                                             const Tables&... tables) {
    if constexpr (Atoms == 1) {  // a position restraint
        const Float3 d = box.nearest(x[0] - box.cartesian(listed.reference)), force = -times(listed.k, d);
        return {kRestraint, -0.5f * dot(force, d), {force}, 0, times(force, d)};
    } else {
        Float3 link[Atoms - 1], offset;
        TALLY_UNROLL
        for (int k = 0; k < Atoms - 1; k++) link[k] = box.nearest(x[k + 1] - x[k]);
        Interaction<Atoms> result = interact(listed, link, tables...);
        TALLY_UNROLL
        for (int k = 1; k < Atoms; k++) {
            offset += link[k - 1];
            result.virial += times(offset, result.force[k]);
        }
        return result;
    }
}

}  // namespace tallymd
