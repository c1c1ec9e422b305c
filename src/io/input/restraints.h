// The targets of position restraints, and how they follow the box.
#pragma once

#include "src/io/input.h"
#include "src/io/input/topology.h"

namespace tallymd::input {

// The atoms from `first` up to, but not including, `end`.
struct AtomRange {
    int64_t first, end;
};

// The atoms whose restraints decide the centre under `restraint_scaling: com` in input version 1. As in GROMACS 2022,
// of consecutive molecules of one type only the first counts.
std::vector<AtomRange> centreAtoms(const Topology& topology);

// What the topology says about its own restraints.
struct TopologyRestraints {
    std::vector<AtomRange> centre;
    std::optional<RestraintTargets> targets;
};

// Adds the config's restraints. Then sets the target of each restraint from system.restraint_reference, or else from
// the topology's own targets, or else from the input's state.
void restrain(Input& input, const Settings& settings, const TopologyRestraints& own);

}  // namespace tallymd::input
