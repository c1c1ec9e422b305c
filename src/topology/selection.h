// The config's selections, and their place among the other groups.
#pragma once

#include "src/input/input.h"
#include "src/topology/topology.h"

namespace tallymd::input {

// For each atom of the topology, in order, whether it is a hydrogen.
std::vector<bool> hydrogensOf(const Topology& topology);

// Sets the groups of an input whose system is one copy. `own` holds the groups that its topology file names.
void defineGroups(Input& input, const std::vector<bool>& hydrogen, NamedGroups own, const Settings& settings);

// Adds a note on what a group holds, which starts with its use, such as "the trajectory holds".
void noteGroup(Input& input, const std::string& name, const std::string& use);

// Numbers and ranges, such as "3 7-9, 12". Both ends are included.
struct Range {
    int64_t first, last;
    char firstCode = ' ', lastCode = '~';  // insertion codes; by default an end takes in all of its number's
};
// No number is below `min`. If that is negative, the numbers are those of residues, and may have an insertion code.
std::vector<Range> parseRanges(std::string text, int64_t min, const Location& location, std::string_view what);

}  // namespace tallymd::input
