// A system's residues, their kinds, and the built-in groups that follow from those.
#pragma once

#include "src/model/system.h"
#include "src/topology/groups.h"

namespace tallymd::input {

// The atoms from `first` up to, but not including, `end`.
struct Residue {
    int32_t first, end;
};

// `inputVersion` is that of Settings.
std::vector<Residue> residuesOf(const System& system, int inputVersion);

std::vector<NamedGroup> builtInGroups(const System& system, const std::vector<bool>& hydrogen, int inputVersion);

inline bool isHeavy(const System& system, const std::vector<bool>& hydrogen, int32_t atom) {
    return !hydrogen[atom] && system.atoms[atom].mass > 0;
}

// For ascending atoms: "67 atoms (4 in 1 amino acid, 63 in 63 waters)".
std::string describeAtoms(const System& system, const std::vector<int32_t>& atoms);

}  // namespace tallymd::input
