// The numbers that may change during a run. A back end takes new ones between any two steps, and rebuilds nothing.
#pragma once

#include "kernels/physics/coupling.h"
#include "src/model/state.h"

namespace tallymd {

struct Parameters {
    double temperature = 0;  // of the thermostat
    double pressure = 0;     // of the barostat
    ByProvider forces;

    void applyTo(CouplingParameters& coupling) const {
        coupling.temperature = temperature;
        coupling.pressure = pressure;
    }
    bool operator==(const Parameters&) const = default;
};

}  // namespace tallymd
