// The text formats: energy.csv and .gro.
#pragma once

#include <string>

#include "kernels/physics/observables.h"
#include "src/model/state.h"
#include "src/model/system.h"

namespace tallymd {

std::string energyHeader();
std::string energyRow(const Record& record, double timestep, double totalMass);

// With velocities, if the state has them and they fit their columns. Throws InputError if a position does not fit.
std::string groText(const System& system, const State& state, double time);

}  // namespace tallymd
