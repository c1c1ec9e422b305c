// [ intermolecular_interactions ]: terms that name atoms by their numbers in the whole system. They are read into a
// molecule that holds a copy of each atom named, so that they are built like any other terms.
#pragma once

#include "src/formats/gromacs/terms.h"

namespace tallymd::input {

class Intermolecular {
public:
    // The topology's blocks must be complete.
    Intermolecular(const Topology& topology, Molecule& molecule);

    // As in GROMACS, only potentials that make no exclusions may act between molecules.
    static bool allows(const Function& function);

    struct Origin {
        int32_t molecule, atom;
    };
    Origin originOf(int32_t systemAtom) const;
    int32_t systemSize() const { return int32_t(starts_.back()); }

    // The atom's number in the molecule, to which it is added if it is new.
    int32_t numberOf(int32_t systemAtom);

    // The molecule's terms, on the system's atoms.
    TermLists<BondedKinds> terms() const;

private:
    const Topology& topology_;
    Molecule& molecule_;
    std::vector<int64_t> starts_{0};  // the first atom of each block, then the total
    std::map<int32_t, int32_t> numbers_;
    std::vector<int32_t> systemAtoms_;
};

}  // namespace tallymd::input
