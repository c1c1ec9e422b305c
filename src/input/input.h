// Reading a config and the files that it names. Every fault is an InputError.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "src/config/settings_io.h"
#include "src/model/errors.h"
#include "src/model/settings.h"
#include "src/model/system.h"
#include "src/topology/input.h"

namespace tallymd {

// Reads a YAML config, or the settings of a .tpr. Each override is KEY.PATH=VALUE, with the value in YAML syntax. Under
// `strict`, a setting of another program that could only be replaced by a close one is refused.
Settings readSettings(const std::filesystem::path& config, const std::vector<std::string>& overrides = {},
                      bool strict = false);
// The same for a config that is not in a file. Its paths are relative to the working folder.
Settings parseSettings(const std::string& config, const std::vector<std::string>& overrides = {}, bool strict = false);

// Every setting that has an effect, under its config key, as a JSON object. It is itself a valid config.
std::string settingsAsJson(const Settings& settings, const Input* input = nullptr);

// The keys that have no effect with these settings, each with the reason. With the input, also those that have none
// on this system.
std::map<std::string, std::string> idleKeys(const Settings& settings, const Input* input = nullptr);
// Refuses the keys that the user wrote to no effect. Returns warnings about settings that do not suit the system.
std::vector<std::string> checkSettings(const Settings& settings, const Input& input);
// In e, before the screening by the permittivity. A sum that only rounding explains counts as 0.
double netCharge(const System& system, const Settings& settings);

// All that decides a trajectory, by config key: the system, its start and the physical settings. The number of steps,
// the output and the back end are not among them.
using Identity = std::map<std::string, std::string>;
Identity identityOf(const System& system, const State& start, const Settings& settings);
// A checkpoint's identity, with the values that its release used for the keys that came later.
Identity withMissingKeys(Identity stored, const Settings& settings);
// The settings for resuming: what the user left open stays as the stored run had it (Key::before). Adds notes.
Settings keepStored(Settings settings, const Identity& stored);

// Reads the topology and coordinates, and applies the constraints, restraints, hydrogen masses, permittivity and
// replication asked for.
Input readInput(const Settings& settings);

// For a stage whose coordinates do not exist yet: one copy of the system and its groups, with no state.
Input readTopologyAlone(const Settings& settings);

// One molecule of each kind in the topology, with no bonds constrained. It tells the force field at little cost.
System readMoleculeKinds(Settings settings);

}  // namespace tallymd
