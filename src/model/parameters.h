// The numbers that may change during a run. A back end takes new ones between any two steps, and rebuilds nothing.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "kernels/physics/coupling.h"
#include "src/model/settings.h"
#include "src/model/system.h"

namespace tallymd {

struct Parameters {
    double temperature = 0;      // of the thermostat
    double pressure = 0;         // of the barostat
    std::vector<PullBias> pull;  // one for each of System::pull.coordinates

    void applyTo(CouplingParameters& coupling) const {
        coupling.temperature = temperature;
        coupling.pressure = pressure;
    }
    bool operator==(const Parameters&) const = default;
};

Parameters parametersOf(const System& system, const Settings& settings);

// The config keys to set, with their values, so that `key` takes `value` at this time. A new rate of pulling comes with
// a new start, so that the reference goes on from where it is.
std::map<std::string, double> changesFor(const std::string& key, double value, const Parameters& now,
                                         const Settings& settings, double time);

}  // namespace tallymd
