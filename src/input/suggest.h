// Settings for a system that comes without any.
#pragma once

#include "src/config/draft.h"
#include "src/input/input.h"

namespace tallymd::input {

// The usual protocol of the force field that the terms point to, at 300 K and 1 bar. Returns a line about it. The
// input may have no state.
std::string suggest(const Input& input, Draft& draft);
// The same for a draft that holds the settings of an OpenMM System.
std::string suggestForOpenmm(const Input& input, Draft& draft);

// For a config without a nonbonded section: the nonbonded settings and constraints that `init` would write, and a note
// on where they come from. The cut-off is never shortened to fit the box.
Draft forceFieldSettings(const Settings& stated);
// Warnings about keys that are left at a default which does not suit the system.
std::vector<std::string> unsuitableDefaults(const Settings& settings, const Input& input);
// Whether the key is one of those in the nonbonded section that belong to a force field.
bool isInteraction(const std::string& key);

}  // namespace tallymd::input
