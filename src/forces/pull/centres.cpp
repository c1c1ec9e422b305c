// Where the groups and the coordinates are when a run starts.
#include <algorithm>
#include <cmath>
#include <complex>
#include <utility>

#include "src/forces/pull/pull.h"

namespace tallymd {
namespace {

// These atoms with the rest of their molecules. A molecule is held together by exclusions, and by being one residue.
std::vector<int32_t> wholeMoleculesOf(const System& system, const std::vector<int32_t>& atoms) {
    std::vector<int32_t> all;
    std::vector<bool> seen(system.size());
    const auto add = [&](int32_t atom) {
        if (!seen[atom]) all.push_back(atom);
        seen[atom] = true;
    };
    for (const int32_t atom : atoms) add(atom);
    for (size_t next = 0; next < all.size();) {
        const int32_t atom = all[next++];
        for (const int32_t other : system.exclusions.of(atom)) add(other);
        for (const int32_t other : {std::max(atom - 1, 0), std::min(atom + 1, system.size() - 1)})
            if (system.atoms[other].residueNumber == system.atoms[atom].residueNumber &&
                system.atoms[other].residueName == system.atoms[atom].residueName)
                add(other);
    }
    return all;
}

// Along box vector d the atoms lie on a circle. Their mean on it does not depend on how they are wrapped. Its argument
// says where they are, and its modulus, from 0 to 1, how close together.
std::complex<double> circularMean(const std::vector<int32_t>& atoms, const State& state, int d) {
    const Vec3 reciprocal = state.box.reciprocal(d);
    std::complex<double> sum;
    for (const int atom : atoms) sum += std::polar(1.0, 2 * kPi * dot(reciprocal, state.positions[atom]));
    return sum / double(atoms.size());
}

// The head groups of a bilayer have two centres, one in the lipids and one in the water. The whole molecules tell them
// apart. They are not asked if the group is compact, or if they fill the box themselves.
Vec3 roughCentre(const AtomGroup& group, const State& state) {
    constexpr double kCompact = 0.9, kUniform = 0.1;  // moduli of a circular mean
    if (group.referenceAtom) return state.positions[*group.referenceAtom];
    Vec3 fractional;
    for (int d = 0; d < 3; d++) {
        std::complex<double> mean = circularMean(group.atoms, state, d);
        if (std::abs(mean) < kCompact) {
            const std::complex<double> ofMolecules = circularMean(group.moleculeAtoms, state, d);
            if (std::abs(ofMolecules) > kUniform) mean = ofMolecules;
        }
        fractional[d] = std::arg(mean) / (2 * kPi);
    }
    return state.box.cartesian(fractional);
}

}  // namespace

AtomGroup makeGroup(const System& system, std::string name, const std::vector<int32_t>& atoms, Vec3 axes,
                    const std::vector<double>& factors) {
    std::vector<std::pair<int32_t, double>> members;
    for (size_t k = 0; k < atoms.size(); k++)
        members.emplace_back(atoms[k],
                             system.atoms[atoms[k]].mass * (factors.empty() ? 1 : factors[k % factors.size()]));
    if (members.size() == 1) members[0].second = 1;
    std::ranges::sort(members);
    double total = 0;
    for (const auto& [atom, weight] : members) total += weight;

    AtomGroup group{.name = std::move(name), .axes = axes};
    for (const auto& [atom, weight] : members) {
        if (weight == 0 || total == 0) continue;
        group.atoms.push_back(atom);
        group.weights.push_back(weight / total);
    }
    group.moleculeAtoms = wholeMoleculesOf(system, group.atoms);
    return group;
}

int32_t middleAtom(const AtomGroup& group, const State& state) {
    const Lattice<double> box(state.box);
    const Vec3 middle = roughCentre({.atoms = group.atoms, .moleculeAtoms = group.atoms}, state);
    return std::ranges::min(group.atoms, {}, [&](int atom) {
        return norm2(times(group.axes, nearestImage(box, state.positions[atom] - middle, {}, group.axes).vector));
    });
}

// The rough centre is refined as the steps of a run would refine it, until no atom changes its image.
Image<double> centreOf(const AtomGroup& group, const State& state) {
    constexpr int kMaxPasses = 10;
    const Lattice<double> box(state.box);
    Image<double> centre{.vector = roughCentre(group, state)};
    for (int pass = 0; pass < kMaxPasses; pass++) {
        const Vec3 before = std::exchange(centre, {}).vector;
        for (size_t k = 0; k < group.atoms.size(); k++) {
            const Image<double> image = nearestImage(box, state.positions[group.atoms[k]], before, group.axes);
            centre.vector += group.weights[k] * image.vector;
            centre.ambiguous |= image.ambiguous;
        }
        if (times(group.axes, centre.vector - before) == Vec3{}) break;
    }
    return centre;
}

std::optional<double> valueOf(const PullCoordinate& coordinate, const std::vector<AtomGroup>& groups,
                              const State& state, double reference) {
    const Vec3 separation =
        centreOf(groups[coordinate.groups[1]], state).vector - centreOf(groups[coordinate.groups[0]], state).vector;
    const auto [d, ambiguous] = pullVector(coordinate, reference, separation, Lattice<double>(state.box));
    if (ambiguous) return std::nullopt;
    return coordinate.geometry == PullGeometry::kDistance ? norm(d) : dot(d, coordinate.direction);
}

std::vector<double> Pull::initialState(const State& state) const {
    std::vector<double> offsets;
    for (const AtomGroup& group : groups) {
        const Vec3 apart = centreOf(group, state).vector - state.positions[group.anchor()];
        const Vec3 offset = nearestImage(Lattice<double>(state.box), apart, {}, group.axes).vector;
        offsets.insert(offsets.end(), {offset.x, offset.y, offset.z});
    }
    return offsets;
}

}  // namespace tallymd
