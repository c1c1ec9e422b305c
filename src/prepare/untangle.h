// The minimiser's first stage, which needs no forces.
#pragma once

#include "src/backend/reference/shake.h"
#include "src/model/state.h"

namespace tallymd {

// Pushes apart atoms so close that their force might overflow a fixed-point sum, and shortens bonds so long that theirs
// might. It keeps the constraints.
void untangle(const System& system, const Shake& shake, State& state);

}  // namespace tallymd
