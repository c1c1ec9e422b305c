// Turns the config's `pull` into groups and coordinates of the system.
#pragma once

#include "src/input/input.h"

namespace tallymd::input {

// Fills the system's `pull`, and adds to the notes. The input has its groups and its state.
void addPulling(Input& input, const Settings& settings);

// Gives one replica's settings the default of each `start`, from the state that it begins with. Refuses a negative
// reference of a distance.
void resolvePullStarts(Settings& settings, const Pull& pull, const State& start);

}  // namespace tallymd::input
