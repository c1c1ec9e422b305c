#include "src/formats/gromacs/intermolecular.h"

#include <algorithm>

namespace tallymd::input {

Intermolecular::Intermolecular(const Topology& topology, Molecule& molecule)
    : topology_(topology), molecule_(molecule) {
    for (const Topology::Block& block : topology.blocks)
        starts_.push_back(starts_.back() + block.count * topology.molecules[block.molecule].parts.size());
}

bool Intermolecular::allows(const Function& function) {
    const std::string_view directive = function.directive;
    return directive == "bonds"
               ? function.number == 6
               : directive.starts_with("pairs") || directive == "angles" || directive.starts_with("dihedral");
}

Intermolecular::Origin Intermolecular::originOf(int32_t systemAtom) const {
    const auto block = std::ranges::upper_bound(starts_, systemAtom) - starts_.begin() - 1;
    const int32_t molecule = topology_.blocks[block].molecule;
    return {.molecule = molecule,
            .atom = int32_t((systemAtom - starts_[block]) % topology_.molecules[molecule].parts.size())};
}

int32_t Intermolecular::numberOf(int32_t systemAtom) {
    const auto [entry, added] = numbers_.emplace(systemAtom, molecule_.parts.size());
    if (added) {
        const Origin origin = originOf(systemAtom);
        molecule_.parts.atoms.push_back(topology_.molecules[origin.molecule].parts.atoms[origin.atom]);
        systemAtoms_.push_back(systemAtom);
    }
    return entry->second;
}

TermLists<BondedKinds> Intermolecular::terms() const {
    System parts = molecule_.parts;
    forEachTermList([&](auto list) {
        for (auto& term : list(parts))
            for (int32_t& atom : term.atoms) atom = systemAtoms_[atom];
    });
    return parts.bonded;
}

}  // namespace tallymd::input
