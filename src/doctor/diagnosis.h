// From the numbers of the probes and the self-tests to findings in plain words. Each goes into the report's `findings`.
#pragma once

#include "src/backend/gpu/probe/probe.h"
#include "src/ensemble/report.h"

namespace tallymd {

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

}  // namespace tallymd
