// Pulling between the centres of mass X of two groups of atoms. With d the minimum image of X2 - X1 on the chosen axes:
//
//   distance:   r = |d|                          direction:       r = d . u, for a unit vector u
//   umbrella:   V = k (r - r0)^2 / 2             constant force:  V = k r
//
// The reference is r0 = start + rate t. Along a periodic direction, d is instead the image that is nearest to r0 u.
// An atom takes the share of its group's force that it has in the centre, so the virial is that of two particles at the
// centres. A periodic direction adds no virial, as in GROMACS.
#pragma once

#include <cmath>
#include <cstdint>

#include "kernels/physics/force_arrays.h"

namespace tallymd {

enum class PullType : int32_t { kUmbrella, kConstantForce };
enum class PullGeometry : int32_t { kDistance, kDirection };
// The numbers of its faults. The first names a group's anchor and an atom, and the second two anchors.
enum PullFault { kGroupTooWide, kGroupsTooFar, kNegativeReference };

// A vector that reaches this share of a box vector is about to jump to another periodic image.
constexpr float kImageLimit = 0.49f;

struct PullCoordinate {
    int32_t groups[2];
    PullType type;
    PullGeometry geometry;
    Vec3 axes;       // 1 on the axes that count, and 0 on the others
    Vec3 direction;  // u
    bool periodic = false;
    double leastReference = -HUGE_VAL;  // the run stops if r0 falls below it
};

// Each coordinate has three parameters and three columns, and each group has its offset as its state: the vector from
// its anchor to its centre at the step before.
enum PullParameter { kPullStart, kPullRate, kPullForceConstant };

TALLY_INLINE double referenceOf(const double* parameters, double time) {
    return parameters[kPullStart] + parameters[kPullRate] * time;
}

TALLY_INLINE Vec3 groupOffset(const ForceArrays& arrays, int group) {
    return {arrays.state[3 * group], arrays.state[3 * group + 1], arrays.state[3 * group + 2]};
}

TALLY_INLINE void setGroupOffset(const ForceArrays& arrays, int group, Vec3 offset) {
    for (int d = 0; d < 3; d++) arrays.state[3 * group + d] = offset[d];
}

// r, r0 and -dV/dr of one coordinate, if the step has a row.
TALLY_INLINE void samplePull(const ForceArrays& arrays, int64_t step, int coordinate, Vec3 sample) {
    if (double* const row = arrays.rowAt(step))
        for (int d = 0; d < 3; d++) row[3 * coordinate + d] = sample[d];
}

template <class T>
struct Image {
    Vector3<T> vector;
    bool ambiguous;  // another image that differs on the chosen axes is nearly as short
};

// The image of d that is nearest to `target`, however far that is. In a triclinic box Lattice::nearest finds it only up
// to half the least width, and a protein may well reach further than that. The target only chooses the image, and does
// not enter the rounding of the result.
template <class T>
TALLY_INLINE Image<T> nearestImage(const Lattice<T>& box, Vector3<T> d, Vector3<T> target, Vector3<T> axes) {
    constexpr int kShifts = 13, kMaxPasses = 4;  // one of each pair of opposite neighbours
    Vector3<T> rest = box.nearest(d - target);
    const T safe = T(kImageLimit) * std::fmin(box.a.x, std::fmin(box.b.y, box.c.z));
    bool settled = norm2(rest) < safe * safe;
    bool ambiguous = false;
    for (int pass = 0; pass < kMaxPasses && !settled; pass++) {
        settled = true;
        ambiguous = false;
        for (int s = 0; s < kShifts; s++) {
            const Vector3<int> cells{s / 9 - 1, s / 3 % 3 - 1, s % 3 - 1};
            const Vector3<T> shift = box.cartesian(cells.as<T>());
            const T share = dot(rest, shift) / norm2(shift);
            if (std::fabs(share) > T(0.5)) {
                rest -= std::rint(share) * shift;
                settled = false;
            }
            // The margin is measured on the chosen axes alone, so the box's width on the others does not matter.
            const T margin = T(0.5f - kImageLimit) * norm2(times(axes, shift)) / norm2(shift);
            if (margin > 0 && std::fabs(share) > T(0.5) - margin) ambiguous = true;
        }
    }
    const Vector3<T> cells = box.fractional(d - target - rest);
    return {.vector = d - box.cartesian({std::rint(cells.x), std::rint(cells.y), std::rint(cells.z)}),
            .ambiguous = ambiguous};
}

// The vector d of a coordinate, from X2 - X1 in any image.
template <class T>
TALLY_INLINE Image<T> pullVector(const PullCoordinate& coordinate, double reference, Vector3<T> separation,
                                 const Lattice<T>& box) {
    const Vector3<T> axes = coordinate.axes.as<T>();
    const Vec3 target = coordinate.periodic ? reference * coordinate.direction : Vec3{};
    const Image<T> image = nearestImage(box, separation, target.as<T>(), axes);
    return {.vector = times(axes, image.vector), .ambiguous = image.ambiguous && !coordinate.periodic};
}

struct PullResult {
    Vec3 sample;
    Float3 force;  // on the second group; the first gets the opposite
    Float3 virial;
    float energy;
    bool ambiguous, negativeReference;
};

// `separation` is X2 - X1, in any image.
TALLY_INLINE PullResult evaluatePull(const PullCoordinate& coordinate, const double* parameters, Float3 separation,
                                     const Lattice<float>& box, double time) {
    const double reference = referenceOf(parameters, time);
    const Image<float> image = pullVector(coordinate, reference, separation, box);
    const Float3 d = image.vector;
    Float3 unit = coordinate.direction.as<float>();
    float r = dot(d, unit);
    if (coordinate.geometry == PullGeometry::kDistance) {
        r = norm(d);
        unit = r > 0 ? (1 / r) * d : Float3{};
    }
    const float k = float(parameters[kPullForceConstant]);
    const float stretch = r - float(reference);
    const bool umbrella = coordinate.type == PullType::kUmbrella;
    const float force = umbrella ? -k * stretch : -k;
    return {.sample = {r, reference, force},
            .force = force * unit,
            .virial = coordinate.periodic ? Float3{} : times(d, force * unit),
            .energy = umbrella ? k * stretch * stretch / 2 : k * r,
            .ambiguous = image.ambiguous,
            .negativeReference = reference < coordinate.leastReference};
}

}  // namespace tallymd
