// The targets of position restraints, and how they follow the box.
#pragma once

#include "src/input/input.h"
#include "src/topology/topology.h"

namespace tallymd::input {

// The atoms from `first` up to, but not including, `end`.
struct AtomRange {
    int64_t first, end;
};

// What the topology says about its own restraints.
struct TopologyRestraints {
    std::vector<AtomRange> molecules;  // those that it restrains
    // Of consecutive molecules of one type, the first. Only these count towards the centre in input version 1.
    std::vector<AtomRange> firstMolecules;
    std::optional<RestraintTargets> targets;
};
TopologyRestraints restraintsOf(Topology& topology);  // takes its targets

// Adds the config's restraints. Then sets the target of each restraint from system.restraint_reference, or else from
// the topology's own targets, or else from the input's state.
void restrain(Input& input, const Settings& settings, const TopologyRestraints& own);

}  // namespace tallymd::input
