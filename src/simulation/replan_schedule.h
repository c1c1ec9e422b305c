// When a run is held against its plan and its thermostat.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "src/plan/plan.h"

namespace tallymd {

// The steps at which the state is looked at. They follow from the plan and the step at which it was made, and never
// from how the run is cut or what it writes, so a resumed run plans again at the same step.
class CheckSchedule {
public:
    CheckSchedule(const Plan& plan, int64_t plannedAt);

    // The state is fetched for its temperature often while a plan is young, and then ever more rarely.
    bool stateDue(int64_t step) const;
    // At the rarest of those steps, its density and order are measured too.
    static bool structureDue(int64_t step);
    // The box alone costs only a wait for the device.
    bool boxDue(int64_t step) const;
    // The first step after this one at which either is due.
    int64_t next(int64_t step) const;

private:
    int64_t nextState(int64_t step) const;

    int64_t plannedAt_, boxInterval_;
};

// Notices a temperature that stays far from the thermostat's.
class TemperatureWatch {
public:
    TemperatureWatch(const Settings& settings, const Plan& plan);

    // Returns a warning, once at most.
    std::optional<std::string> add(int64_t step, double temperature);

private:
    bool watching_;
    double target_, tau_, timestep_, noise_;
    // The samples of the current window, and the mean's distance from the target in the one before.
    int64_t firstStep_ = 0, samples_ = 0;
    double sum_ = 0;
    std::optional<double> lastOffset_;
};

}  // namespace tallymd
