// Runs a system on one back end, twice in each of several ways, and adds a row for each way to doctor's report.
#pragma once

#include "src/doctor/diagnosis.h"

namespace tallymd {

struct SelfTest {
    std::string name;
    const System& system;
    State state;  // ready for dynamics
    Settings settings;
    int steps = 0;
    BackendOptions options;
    std::function<std::unique_ptr<Backend>(const System&, const Plan&, const BackendOptions&)> make = makeBackend;

    // Holds the forces, the energy and the steps under each strategy against the reference. What the tested back end
    // throws is a failure of that test.
    void testStrategies(const std::vector<std::string>& strategies, Json& report) const;
    // Steps as a simulation does, with many search periods in flight at once. Under `fixed`, each way to launch a step
    // must end on the bits of plain launches on one stream. Graphs are tried if the options have them.
    void testLaunchModes(const Preferences& preferences, Json& report) const;
};

}  // namespace tallymd
