// Hashes that say whether two runs are the same: of the state, and of what a checkpoint may be resumed with.
#pragma once

#include <map>
#include <string>

#include "src/model/settings.h"
#include "src/model/state.h"
#include "src/model/system.h"

namespace tallymd {

// Sixteen hexadecimal digits from every bit of the positions, velocities and box.
std::string stateHash(const State& state);

// The same for an ensemble, from its replicas' hashes.
std::string ensembleHash(const std::vector<std::string>& hashes);

// Of every parameter of the system. Checkpoints store it, so it must stay the same in later releases.
std::string systemFingerprint(const System& system);

// All that decides a trajectory, by config key: the system, its start and the physical settings. The number of steps,
// the output and the back end are not among them.
std::map<std::string, std::string> identityOf(const System& system, const State& start, const Settings& settings);

}  // namespace tallymd
