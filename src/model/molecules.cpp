#include "src/model/molecules.h"

#include <numeric>
#include <span>

namespace tallymd {

namespace {

// Calls visit(a, b) and visit(b, a) for every two atoms that are joined.
template <class Visit>
void forEachJoint(const System& system, Visit visit) {
    const auto joinToFirst = [&](const auto& terms) {
        for (const auto& term : terms)
            for (const int32_t other : std::span(term.atoms).subspan(1)) {
                visit(term.atoms[0], other);
                visit(other, term.atoms[0]);
            }
    };
    forEachType(BondedKinds{}, [&]<class Kind>(int, Kind) {
        if constexpr (kIsBond<Kind>) joinToFirst(system.terms<Kind>());
    });
    joinToFirst(system.constraints);
    joinToFirst(system.waters);
    joinToFirst(system.sites);
}

}  // namespace

Molecules::Molecules(const System& system) {
    std::vector<int32_t> start(system.size() + 1);
    forEachJoint(system, [&](int a, int) { start[a]++; });
    std::partial_sum(start.begin(), start.end(), start.begin());
    std::vector<int32_t> neighbours(start.back());
    forEachJoint(system, [&](int a, int b) { neighbours[--start[a]] = b; });

    std::vector<bool> seen(system.size());
    links_.reserve(system.size());
    const auto reach = [&](int atom, int parent) {
        if (!seen[atom]) links_.push_back({atom, parent});
        seen[atom] = true;
    };
    for (int root = 0; root < system.size(); root++) {
        if (seen[root]) continue;
        size_t next = links_.size();
        for (reach(root, root); next < links_.size(); next++) {
            const int atom = links_[next].atom;
            for (int k = start[atom]; k < start[atom + 1]; k++) reach(neighbours[k], atom);
        }
        ends_.push_back(int32_t(links_.size()));
    }
}

std::vector<int32_t> Molecules::firstAtoms() const {
    std::vector<int32_t> first(links_.size());
    for (const auto [atom, parent] : links_) first[atom] = atom == parent ? atom : first[parent];
    return first;
}

void Molecules::makeWhole(const Box& box, std::vector<Vec3>& positions, Image image) const {
    const Lattice<double> lattice(box);
    const double near = box.minWidth() / 2;
    int32_t begin = 0;
    for (const int32_t end : ends_) {
        const std::span molecule(links_.data() + begin, links_.data() + end);
        begin = end;
        Vec3 sum;
        for (const auto [atom, parent] : molecule) {
            const Vec3 d = positions[atom] - positions[parent];
            if (norm2(d) > near * near) positions[atom] = positions[parent] + lattice.nearest(d);
            sum += positions[atom];
        }
        if (image == Image::kOfFirstAtom) continue;
        const Vec3 s = lattice.fractional(1.0 / double(molecule.size()) * sum);
        if (s.x >= 0 && s.x < 1 && s.y >= 0 && s.y < 1 && s.z >= 0 && s.z < 1) continue;
        const Vec3 shift = box.cartesian({std::floor(s.x), std::floor(s.y), std::floor(s.z)});
        for (const Link& link : molecule) positions[link.atom] -= shift;
    }
}

}  // namespace tallymd
