// GROMACS's run settings, from an .mdp file or a .tpr, and their translation into config keys.
#pragma once

#include "src/config/config.h"

namespace tallymd::input {

struct Mdp {
    struct Option {
        std::string name, text;
        std::vector<double> numbers;  // from a .tpr, in place of the text
        int64_t line = 0;
    };
    std::string file;
    std::map<std::string, Option> options;  // by folded name, which for a renamed option is the new one
    std::vector<std::string> refusals;      // further reasons to refuse the file, to report with those of the options
    bool fromTpr = false;                   // it then holds every option, whether or not the user gave it
};

Mdp readMdp(const Path& path);

// An option that the file leaves out takes GROMACS's default. One that cannot be carried over gets a note if the
// physics and the output stay the same, and a warning if they stay close. All the others are reported in one error.
Config translate(const Mdp& mdp, bool strict);

// Adds what is to be said once the system is known to have position restraints.
void noteRestraints(Config& config);

}  // namespace tallymd::input
