// The C-like preprocessor of GROMACS topologies: includes, conditions, macros, comments and continued lines.
#pragma once

#include <deque>
#include <map>

#include "src/model/settings.h"
#include "src/text/text.h"

namespace tallymd::input {

// Where GROMACS keeps its force fields: by its variables, beside its program, and in the usual prefixes.
std::vector<Path> gromacsFolders();

struct Line {
    Location location;
    std::string text;  // trimmed, and never empty
    bool leapOrder;    // whether the force field asks here for the atom order of Amber's LEaP
};

struct PreprocessedTopology {
    std::deque<Line> lines;
    std::map<Path, std::string> files;       // by canonical path, the names that the lines' locations refer to
    std::vector<std::string> unusedDefines;  // those of the config that the topology never mentions
};

PreprocessedTopology preprocess(const Settings& settings, Warnings& warnings);

}  // namespace tallymd::input
