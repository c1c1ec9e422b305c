// The atoms that a group's name stands for.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace tallymd {

// Atoms are counted from 0.
using NamedGroups = std::map<std::string, std::vector<int32_t>>;

struct NamedGroup {
    enum class Source { kConfig, kIndexFile, kTopology, kGrompp, kBuiltIn };

    std::string name;
    std::vector<int32_t> atoms;  // of one copy of the system, as listed
    Source source = Source::kBuiltIn;
    std::string origin = "that is built in";  // for notes
    // Only for a group of an index file.
    std::string where;  // the file and line
    std::string title;  // all that stands in the brackets, of which the name is the first word
    std::string fault;  // an error that is reported if the group is used
};

struct Groups {
    enum class Lookup {
        kExactFirst,  // the first exact name, or else the first in any letter case
        kGrompp,      // an exact name in the config, or else the first in any letter case, as in grompp
        kBySource,    // input version 1: within each source an exact name, or else one in any letter case
    };

    std::vector<NamedGroup> all;  // in the order of Source
    Lookup lookup = Lookup::kExactFirst;
    // Groups are defined on the topology's atoms, and cover every copy that system.replicate makes.
    int32_t atomsPerCopy = 0, copies = 1;

    // An unknown or faulty group is an InputError, whose message starts with `where`.
    const NamedGroup& find(const std::string& name, const std::string& where) const;
    // The atoms in ascending order, each once. An empty group is an InputError too.
    std::vector<int32_t> atoms(const std::string& name, const std::string& where) const;
    // The atoms as an index file or a .tpr lists them: in that order, and with any repeats.
    std::vector<int32_t> listed(const std::string& name, const std::string& where) const;
    // One copy of a built-in group such as "water", whatever else has that name. It may be empty.
    const std::vector<int32_t>& builtIn(const std::string& name) const;
};

}  // namespace tallymd
