// grompp's rule for mass-repartition-factor.
#include <algorithm>
#include <cmath>
#include <set>

#include "src/topology/topology.h"

namespace tallymd::input {
namespace {

void raiseMasses(Molecule& molecule, double least, const Names& names) {
    std::vector<Atom>& atoms = molecule.system.atoms;
    std::vector<std::set<int32_t>> partners(atoms.size());
    for (const auto& bond : molecule.chemicalBonds) {
        partners[bond.atoms[0]].insert(bond.atoms[1]);
        partners[bond.atoms[1]].insert(bond.atoms[0]);
    }
    for (const RigidWater& water : molecule.system.waters)
        for (const int hydrogen : {1, 2}) partners[water.atoms[hydrogen]] = {water.atoms[0]};

    for (size_t index = 0; index < atoms.size(); index++) {
        Atom& light = atoms[index];
        if (light.mass <= 0 || light.mass >= least || partners[index].empty()) continue;
        Atom& heavy = atoms[*partners[index].begin()];
        heavy.mass -= least - light.mass;
        light.mass = least;
        if (partners[index].size() > 1 || heavy.mass < least)
            Location{molecule.where}.fail(
                "system.mass_repartition_factor raises atom {} ({}) to {:g} amu, so it must be bonded to exactly one "
                "atom, which keeps at least that mass",
                index + 1, names.all()[light.name], least);
    }
}

}  // namespace

void repartitionMasses(Topology& topology, double factor) {
    // The masses of a .tpr may hold the factor already, which it stores in single precision.
    if (factor == 1 || float(factor) == float(topology.repartitionedBy)) return;
    if (topology.repartitionedBy != 1)
        Location{topology.files[0].native()}.fail(
            "grompp has repartitioned its masses by {:g}, so system.mass_repartition_factor cannot be {:g}",
            topology.repartitionedBy, factor);
    double lightest = INFINITY;
    for (const Molecule& molecule : topology.molecules)
        for (const Atom& atom : molecule.system.atoms)
            if (atom.mass > 0) lightest = std::min(lightest, atom.mass);
    for (Molecule& molecule : topology.molecules) raiseMasses(molecule, factor * lightest, topology.names);
}

}  // namespace tallymd::input
