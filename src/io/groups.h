// The atoms that a group's name stands for.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace tallymd {

// Atoms are ascending and counted from 0.
using NamedGroups = std::map<std::string, std::vector<int32_t>>;

struct Groups {
    // In the order of precedence: the config's selections, the index file, a .tpr's own groups, the built-in ones.
    std::vector<NamedGroups> sources;
    // They are defined on the topology's atoms, and cover every copy that system.replicate makes.
    int32_t atomsPerCopy = 0, copies = 1;

    // Letter case matters only between names that differ by nothing else. An unknown or empty group is an InputError,
    // whose message starts with `where`.
    std::vector<int32_t> atoms(const std::string& name, const std::string& where) const;
    // The atoms as an index file or a .tpr lists them: in that order, and with any repeats.
    std::vector<int32_t> listed(const std::string& name, const std::string& where) const;
};

}  // namespace tallymd
