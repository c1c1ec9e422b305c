// Pulling, as kernels/physics/pull.h defines it. Minimum images are found by trying every nearby one.
#include <cmath>
#include <vector>

#include "src/backend/reference/forces.h"

namespace tallymd::reference {
namespace {

using Cause = Instability::Cause;

std::vector<Vec3> shiftsOf(const Box& box) {
    std::vector<Vec3> shifts;
    for (const double i : {-1, 0, 1})
        for (const double j : {-1, 0, 1})
            for (const double k : {-1, 0, 1}) shifts.push_back(i * box.a + j * box.b + k * box.c);
    return shifts;
}

// The image of d that is nearest to `target`. It is ambiguous if it is within a margin of the plane half way to another
// image. The margin counts only the part of the shift between them that lies on these axes.
Image<double> searchImages(const Lattice<double>& box, const std::vector<Vec3>& shifts, Vec3 d, Vec3 target,
                           Vec3 axes) {
    Vec3 shortest = box.nearest(d - target);
    for (Vec3 near; near != shortest && std::isfinite(norm2(shortest));) {
        near = shortest;
        for (const Vec3& shift : shifts)
            if (norm2(near + shift) < norm2(shortest)) shortest = near + shift;
    }
    Image<double> image{.vector = target + shortest, .ambiguous = false};
    for (const Vec3& shift : shifts) {
        const double margin = (0.5 - kImageLimit) * norm2(times(axes, shift));
        if (margin > 0 && dot(shortest, shift) > norm2(shift) / 2 - margin) image.ambiguous = true;
    }
    return image;
}

}  // namespace

std::vector<PullSample> addPull(const System& system, const std::vector<PullBias>& biases, double timestep,
                                State& state, Evaluation& sum) {
    const Pull& pull = system.pull;
    const Lattice<double> box(state.box);
    const std::vector<Vec3> shifts = shiftsOf(state.box);
    std::vector<Vec3> centres;
    for (const AtomGroup& group : pull.groups) {
        const Vec3 anchor = state.positions[group.anchor()];
        Vec3& offset = state.groupOffsets[centres.size()];
        const Vec3 before = anchor + offset;
        Vec3 centre;
        for (size_t k = 0; k < group.atoms.size(); k++) {
            const Image<double> image = searchImages(box, shifts, state.positions[group.atoms[k]], before, group.axes);
            if (image.ambiguous) throw Instability(Cause::kGroupTooWide, state.step, {group.anchor(), group.atoms[k]});
            centre += group.weights[k] * image.vector;
        }
        offset = centre - anchor;
        centres.push_back(centre);
    }

    std::vector<PullSample> samples;
    for (size_t k = 0; k < pull.coordinates.size(); k++) {
        const PullCoordinate& coordinate = pull.coordinates[k];
        const auto [first, second] = coordinate.groups;
        const double reference = biases[k].start + biases[k].rate * timestep * double(state.step);
        if (reference < coordinate.leastReference) throw Instability(Cause::kPullNegative, state.step, {});
        const Vec3 target = coordinate.periodic ? reference * coordinate.direction : Vec3{};
        const Image<double> image =
            searchImages(box, shifts, centres[second] - centres[first], target, coordinate.axes);
        if (image.ambiguous && !coordinate.periodic)
            throw Instability(Cause::kPullTooFar, state.step,
                              {pull.groups[first].anchor(), pull.groups[second].anchor()});
        const Vec3 d = times(coordinate.axes, image.vector);
        Vec3 gradient = coordinate.direction;
        if (coordinate.geometry == PullGeometry::kDistance) gradient = d == Vec3{} ? d : 1 / norm(d) * d;
        const double r = dot(gradient, d);

        double slope = biases[k].forceConstant;
        if (coordinate.type == PullType::kUmbrella) {
            sum.energy.term[kPull] += slope / 2 * std::pow(r - reference, 2);
            slope *= r - reference;
        } else {
            sum.energy.term[kPull] += slope * r;
        }
        const auto spread = [&](const AtomGroup& group, Vec3 force) {
            for (size_t n = 0; n < group.atoms.size(); n++) sum.forces[group.atoms[n]] += group.weights[n] * force;
        };
        spread(pull.groups[first], slope * gradient);
        spread(pull.groups[second], -slope * gradient);
        if (!coordinate.periodic) sum.virial -= slope * times(d, gradient);
        samples.push_back({.step = state.step, .coordinate = r, .reference = reference, .force = -slope});
    }
    return samples;
}

}  // namespace tallymd::reference
