// Keeps the references of pulling in place when a checkpoint goes on under other settings.
#pragma once

#include <map>
#include <string>

#include "src/formats/checkpoint.h"
#include "src/model/parameters.h"

namespace tallymd {

// Notes where each reference is at this time, without its `offset`.
void addPullReferences(const Parameters& parameters, const Settings& settings, double time, Notes& notes);

// By config key, each `start` with which a reference goes on from where the checkpoint has it. Without these, another
// `rate` would move the reference, and so would other coordinates if `start` is left to its default. A `start` that the
// config changes is meant to move it.
std::map<std::string, double> keptPullStarts(const Checkpoint& checkpoint, const Settings& settings);

}  // namespace tallymd
