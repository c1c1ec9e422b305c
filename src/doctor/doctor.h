// All that `tallymd doctor` finds out about a machine. Its report is the JSON that docs/doctor.md describes.
#pragma once

#include "include/tallymd/tallymd.h"
#include "src/backend/backend.h"
#include "src/backend/gpu/probe/probe.h"
#include "src/text/table.h"

namespace tallymd {

// examine.cpp

// Reads the options' back end, strategy, threads, device, log and overrides; with `gpu.graphs=false` among those, no
// graph is made. A GPU that fails is a finding, but one that is asked for and absent is a ResourceError.
Json examine(const Options& options);

// self_test.cpp: runs a system on one back end, twice in each of several ways, and adds a row for each way to the
// report.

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

// diagnosis.cpp: from the numbers to findings in plain words.

constexpr const char* kReportIt = "Send this whole report to the tallymd project.";

// `level` is "note", "fault" where something is slow and can be avoided, or "failure" where something gives wrong
// results or none. docs/doctor.md lists the ids.
void addFinding(Json& report, std::string_view level, const char* id, const std::string& text,
                const std::string& advice);

// `onHip`: whether the runtime reads GPU_MAX_HW_QUEUES. What was not measured gives no finding.
void diagnoseProbes(const gpu::Measurements& measured, bool onHip, Json& report);
// From the report's `launch_modes`, of which the first is the simplest.
void diagnoseLaunchModes(Json& report);
// Runs `work`. If the device fails in it, that becomes a finding.
void blameDevice(Json& report, const std::function<void()>& work);

// anonymous.cpp: makes a report fit to publish.

// This user's login name, and this machine's name with and without its domain.
std::vector<std::string> privateNames();

// Replaces absolute paths, anything of the form user@host, and those names where they stand as whole words.
std::string anonymous(std::string text, const std::vector<std::string>& names = privateNames());

}  // namespace tallymd
