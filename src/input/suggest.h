// Settings for a system that comes without any, and the joining of a config with the settings that its files hold.
#pragma once

#include "src/config/config.h"
#include "src/input/input.h"

namespace tallymd::input {

// `file` is for messages.
Settings settingsOf(Config config, const Path& file, const Words& overrides = {}, bool strict = false);

// Adds the usual protocol of the force field that the terms point to, at 300 K and 1 bar. Returns a line about it. The
// input may have no state. A config that holds the settings of an OpenMM System keeps them.
std::string suggest(const Input& input, Config& config);

// For a config with a .tpr or without a nonbonded section: adds the nonbonded settings and constraints that `init`
// would write, wherever the config is silent. The cut-off is never shortened to fit the box.
void addForceFieldSettings(Config& config, Settings& settings);
// Warnings about keys that are left at a default which does not suit the system.
Words unsuitableDefaults(const Settings& settings, const Input& input);
// Whether the key is one of those in the nonbonded section that belong to a force field.
bool isInteraction(const std::string& key);

}  // namespace tallymd::input
