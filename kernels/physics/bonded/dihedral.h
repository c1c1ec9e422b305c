// The dihedral angle phi of four atoms. It follows IUPAC: 0 is cis. Differences of angles are taken within half a turn,
// except under kUnwrapped.
#pragma once

#include "kernels/physics/bonded/interaction.h"

namespace tallymd {

enum class DihedralForm : int32_t {
    kPeriodic,           // p = {phi0, k, n}:      k (1 + cos(n phi - phi0))
    kRyckaertBellemans,  // p = {C0 .. C5}:        sum of Cn cos^n(phi - pi); Fourier dihedrals are converted to it
    kHarmonic,           // p = {phi0, k}:         k (phi - phi0)^2 / 2
    kRestraint,          // p = {phi0, k, slack}:  k max(|phi - phi0| - slack, 0)^2 / 2, counted as restraint energy
    kUnwrapped,          // as kHarmonic, with phi between -pi and pi, where the energy jumps
};

template <class T>
struct DihedralOf {
    static constexpr const char* kName = "dihedral";
    int32_t atoms[4];
    DihedralForm form;
    T p[6];

    auto parameters() { return std::array{&p[0], &p[1], &p[2], &p[3], &p[4], &p[5]}; }
};
using Dihedral = DihedralOf<double>;

// A dihedral angle and its gradient with respect to the four positions (Blondel and Karplus 1996).
template <class T>
struct Torsion {
    T angle;
    Vector3<T> gradient[4];

    TALLY_INLINE Torsion(Vector3<T> first, Vector3<T> axis, Vector3<T> last) {
        using std::atan2, std::sqrt;
        const Vector3<T> m = cross(first, axis), n = cross(axis, last);
        const T axis2 = norm2(axis), length = sqrt(axis2);
        angle = atan2(length * dot(first, n), dot(m, n));
        gradient[0] = (-length * guardedInverse(norm2(m))) * m;
        gradient[3] = (length * guardedInverse(norm2(n))) * n;
        const Vector3<T> lever =
            guardedInverse(axis2) * (dot(last, axis) * gradient[3] - dot(first, axis) * gradient[0]);
        gradient[1] = lever - gradient[0];
        gradient[2] = -lever - gradient[3];
    }
};

template <class T>
TALLY_INLINE Interaction<4, T> interact(const DihedralOf<T>& dihedral, const Vector3<T> (&link)[3]) {
    using std::fmax, std::fmin, std::rint;
    const Torsion<T> torsion(link[0], link[1], link[2]);
    const auto& p = dihedral.p;
    Interaction<4, T> result{
        .term = dihedral.form == DihedralForm::kRestraint ? kRestraint : kDihedral, .energy = T(0), .force = {}};
    T slope = 0, sine = 0, cosine = 0;
    if (dihedral.form == DihedralForm::kPeriodic) {
        sinCosPi((p[2] * torsion.angle - p[0]) * float(1 / kPi), sine, cosine);
        result.energy = p[1] * (1 + cosine);
        slope = -p[1] * p[2] * sine;
    } else if (dihedral.form == DihedralForm::kRyckaertBellemans) {
        sinCosPi(torsion.angle * float(1 / kPi), sine, cosine);
        TALLY_UNROLL
        for (int n = 5; n >= 0; n--) {
            slope = madd(slope, -cosine, result.energy);
            result.energy = madd(result.energy, -cosine, p[n]);
        }
        slope *= sine;
    } else {
        T turn = torsion.angle - p[0];
        if (dihedral.form != DihedralForm::kUnwrapped) turn -= float(2 * kPi) * rint(turn * float(0.5 / kPi));
        if (dihedral.form == DihedralForm::kRestraint) turn -= fmin(fmax(turn, -p[2]), p[2]);
        result.energy = 0.5f * p[1] * turn * turn;
        slope = p[1] * turn;
    }
    TALLY_UNROLL
    for (int k = 0; k < 4; k++) result.force[k] = -slope * torsion.gradient[k];
    return result;
}

}  // namespace tallymd
