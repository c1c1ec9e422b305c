// Constraints on one small group of atoms, in local coordinates: `bond` holds the vectors from the group's first atom
// to the others before the step, and `moved` the same after an unconstrained move. Each solver finds the corrections
// that restore the lengths, as forces along the old bonds would make them. Nothing here is larger than a bond, so
// single precision rounds at 1e-8 nm wherever the group is in the box. Without a solution the result is NaN.
#pragma once

#include <cstdint>

#include "kernels/physics/vector.h"

namespace tallymd {

template <class T>
struct ConstraintOf {
    int32_t atoms[2];
    T length;
};

// Water lying in a plane with its centre of mass at the origin: O at (0, oxygen), H at (+-halfSpan, -hydrogen).
template <class T>
struct WaterShape {
    T oxygen, hydrogen, halfSpan;
    T hydrogenShare;  // of the molecule's mass, each
    T massRatio;      // H to O
};

inline WaterShape<float> waterShape(double oh, double hh, double oxygenMass, double hydrogenMass) {
    const double height = std::sqrt(oh * oh - hh * hh / 4), share = hydrogenMass / (oxygenMass + 2 * hydrogenMass);
    return {float(2 * share * height), float((1 - 2 * share) * height), float(hh / 2), float(share),
            float(hydrogenMass / oxygenMass)};
}

// SETTLE (Miyamoto and Kollman 1992). The corrections lie in the old plane, so the atoms' heights above it give the
// rigid molecule's two tilts, phi and psi; that they exert no torque gives its turn theta within the plane.
// T may be a SIMD type.
template <class T>
TALLY_INLINE void settle(const WaterShape<T>& shape, const Vector3<T>* bond, const Vector3<T>* moved,
                         Vector3<T>* correction) {
    using std::sqrt;
    using V = Vector3<T>;
    auto unit = [](V v) { return inverseSqrt(norm2(v)) * v; };
    auto cosineOf = [](T sine) { return sqrt(madd(-sine, sine, T(1))); };

    const V oxygen = -shape.hydrogenShare * (moved[0] + moved[1]);
    const V ez = unit(cross(bond[0], bond[1])), ex = unit(cross(oxygen, ez)), ey = cross(ez, ex);
    auto inFrame = [&](V v) { return V{dot(v, ex), dot(v, ey), dot(v, ez)}; };
    const V b0 = inFrame(bond[0]), c0 = inFrame(bond[1]);
    const V b1 = inFrame(oxygen + moved[0]), c1 = inFrame(oxygen + moved[1]);

    const T sinPhi = dot(oxygen, ez) / shape.oxygen, cosPhi = cosineOf(sinPhi);
    const T sinPsi = (b1.z - c1.z) / (T(2) * shape.halfSpan * cosPhi);
    const T x = -shape.halfSpan * cosineOf(sinPsi), lean = shape.halfSpan * sinPsi * sinPhi;
    const T yb = -madd(shape.hydrogen, cosPhi, lean), yc = madd(-shape.hydrogen, cosPhi, lean);

    const T alpha = madd(x, b0.x - c0.x, madd(b0.y, yb, c0.y * yc));
    const T beta = madd(x, c0.y - b0.y, madd(b0.x, yb, c0.x * yc));
    const T gamma = madd(b0.x, b1.y, -b1.x * b0.y) + madd(c0.x, c1.y, -c1.x * c0.y);
    const T size2 = madd(alpha, alpha, beta * beta);
    const T sinTheta = madd(alpha, gamma, -beta * sqrt(madd(-gamma, gamma, size2))) / size2;
    const T cosTheta = cosineOf(sinTheta);

    auto towards = [&](T px, T py, V from) {
        return madd(madd(px, cosTheta, madd(-py, sinTheta, -from.x)), ex,
                    madd(px, sinTheta, madd(py, cosTheta, -from.y)) * ey);
    };
    correction[1] = towards(x, yb, b1);
    correction[2] = towards(-x, yc, c1);
    correction[0] = -shape.massRatio * (correction[1] + correction[2]);  // so that momentum is kept exactly
}

TALLY_INLINE bool allZero(float a) { return a == 0; }
TALLY_INLINE bool allBelow(float a, float limit) { return a < limit; }

// SHAKE for one atom bonded to up to three others, by Newton's method on all the multipliers together.
// An unused bond has length 0. T may be a SIMD type that holds stars with equally many bonds.
template <class T>
TALLY_INLINE void shakeStar(const T (&length)[3], const T (&inverseMass)[4], const Vector3<T>* bond,
                            const Vector3<T>* moved, Vector3<T>* correction) {
    using std::fabs;
    constexpr int kMaxIterations = 12;
    constexpr float kLastStep = 2e-4f;  // a step from this relative error leaves about its square
    Vector3<T> multiplier;
    for (int iteration = 0; iteration < kMaxIterations; iteration++) {
        Vector3<T> row[3], error;
        bool close = true;
        TALLY_UNROLL
        for (int k = 0; k < 3; k++) {
            row[k][k] = 1;
            if (allZero(length[k])) continue;
            const Vector3<T> now = moved[k] + (correction[k + 1] - correction[0]);
            error[k] = 0.5f * (length[k] * length[k] - norm2(now));
            close = close && allBelow(fabs(error[k]), kLastStep * length[k] * length[k]);
            TALLY_UNROLL
            for (int l = 0; l < 3; l++)
                row[k][l] = (inverseMass[0] + (k == l ? inverseMass[k + 1] : T(0))) * dot(now, bond[l]);
        }
        const Vector3<T> column0 = cross(row[1], row[2]), column1 = cross(row[2], row[0]),
                         column2 = cross(row[0], row[1]);
        multiplier += (1 / dot(row[0], column0)) * madd(error.x, column0, madd(error.y, column1, error.z * column2));

        correction[0] = {};
        TALLY_UNROLL
        for (int k = 0; k < 3; k++) {
            correction[k + 1] = (inverseMass[k + 1] * multiplier[k]) * bond[k];
            correction[0] = madd(-inverseMass[0] * multiplier[k], bond[k], correction[0]);
        }
        if (close) return;
    }
    correction[0].x = NAN;
}

constexpr float kConstraintTolerance = 1e-6f;  // of coupled constraints, relative; rounding alone leaves about 2e-7

// One relaxation of one of a set of coupled constraints. Returns the impulse g: the constraint's first atom moves
// by -g / m and its second by +g / m. `satisfied` says whether the length was already right.
TALLY_INLINE Float3 relaxConstraint(float length, float inverseMassSum, Float3 bond, Float3 moved, bool& satisfied) {
    constexpr float kOvershoot = 1.2f;  // with all of lysozyme's bonds constrained, 10 sweeps instead of 16
    const float error = 0.5f * (length * length - norm2(moved));
    satisfied = std::fabs(error) < kConstraintTolerance * length * length;
    return (kOvershoot * error / (inverseMassSum * dot(moved, bond))) * bond;
}
constexpr int kMaxSweeps = 1000;  // over a set of coupled constraints

}  // namespace tallymd
