// GROMACS's groups: those of an index file, and those that grompp makes when it has none.
#pragma once

#include "src/model/settings.h"
#include "src/model/system.h"
#include "src/text/text.h"
#include "src/topology/groups.h"

namespace tallymd::input {

// Several compressed-x-grps become one group, whose name is the first one's with this ending.
constexpr std::string_view kAndOthers = "_and_others";

// In the file's order. As in grompp, a fault within a group matters only if the group is used.
std::vector<NamedGroup> readIndex(const Path& path, int32_t atoms);

// The residuetypes.dat that grompp would find in the topology's folder or in GROMACS's own folders, if any.
std::optional<Path> findResidueTypes(const Path& topology);

// In grompp's order. Without a file of residue types, those of GROMACS 2026 apply.
std::vector<NamedGroup> gromppGroups(const System& system, const std::optional<Path>& residueTypes);

// Whether GROMACS 2026 takes a residue of this name for a part of a protein.
bool isProteinInGromacs(const std::string& residueName);

}  // namespace tallymd::input
