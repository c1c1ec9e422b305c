// The terms of a System that OpenMM computes without periodic boundaries.
#include <cmath>

#include "src/formats/openmm/reader.h"
#include "src/model/molecules.h"

namespace tallymd::input {
namespace {

constexpr double kThermalEnergy = 2.5;  // kJ/mol, at 300 K
constexpr double kSpringDeviations = 4;
constexpr double kLargestStrain = 0.15;  // nm, of a bond that a file has merely split over the boundary

// The positions as OpenMM would be given them. Other programs' files may split a molecule, which is then made whole.
std::vector<Vec3> positionsForOpenmm(const System& system, const Coordinates& coordinates, const Box& box) {
    std::vector<Vec3> x(coordinates.positions.begin(), coordinates.positions.begin() + system.size());
    if (coordinates.images != Coordinates::Images::kOpenmm) {
        const Lattice<double> lattice(box);
        System joined{.atoms = system.atoms, .waters = system.waters, .constraints = system.constraints};
        for (const Bond& bond : system.terms<Bond>()) {
            const double length = norm(lattice.nearest(x[bond.atoms[0]] - x[bond.atoms[1]]));
            if (std::abs(length - bond.length) < kLargestStrain) joined.terms<Bond>().push_back(bond);
        }
        Molecules(joined).makeWhole(box, x, Molecules::Image::kOfFirstAtom);
    }
    // A file need not have its virtual sites in place.
    for (const VirtualSite& site : system.sites) x[site.atoms[0]] = x[site.atoms[1]];
    return x;
}

}  // namespace

void NonPeriodicTerms::add(const Element& term, std::span<const int32_t> atoms, const Bond& spring) {
    const double swing = spring.k == 0 ? 0 : kSpringDeviations * std::sqrt(kThermalEnergy / std::abs(spring.k));
    for (size_t k = 1; k < atoms.size(); k++) links_.push_back({term, {atoms[k - 1], atoms[k]}, spring.length + swing});
}

void NonPeriodicTerms::check(const System& system, const Coordinates& coordinates, const Box& box) const {
    // A checkpoint's atoms lie in any image, and the stage that wrote it has checked its own start.
    if (std::ssize(coordinates.positions) < system.size() || coordinates.images == Coordinates::Images::kAny) return;
    const std::vector<Vec3> x = positionsForOpenmm(system, coordinates, box);
    const Lattice<double> lattice(box);
    const double half = box.minWidth() / 2;
    for (const auto& [term, atoms, reach] : links_) {
        const Vec3 apart = x[atoms[0]] - x[atoms[1]];
        const bool imaged = norm(lattice.nearest(apart) - apart) > half;
        if (!imaged && reach < half) continue;
        term.location().fail(
            "this <{}> does not use periodic boundaries ({} is 0), and its particles {} and {} {} {:.3g} nm apart, "
            "which is more than half the box. That is not supported: use a larger box, or make the force periodic if "
            "the nearest image is meant",
            term.tag(), term.tag() == "Exception" ? "exceptionsUsePeriodic" : "usesPeriodic", atoms[0], atoms[1],
            imaged ? "are" : "can swing to", imaged ? norm(apart) : reach);
    }
}

}  // namespace tallymd::input
