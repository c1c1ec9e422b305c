#include "src/simulation/replan_schedule.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

namespace tallymd {

namespace {

// Every check falls on a multiple of this, which is where a search period ends.
constexpr int64_t kUnit = 100;
// Fetching and measuring the state costs as much as a few hundred steps on a GPU.
constexpr int64_t kLongestStateInterval = 50000;

int64_t nextMultiple(int64_t step, int64_t interval) { return step - step % interval + interval; }

// Twice in the barostat's time constant, within which the box cannot change much.
int64_t boxInterval(const Plan& plan) {
    if (plan.schedule.barostat == 0) return 0;
    const double units = plan.coupling.barostatTime / (2 * plan.coupling.timestep * kUnit);
    return kUnit * int64_t(std::clamp(units, 1.0, 20.0));
}

}  // namespace

CheckSchedule::CheckSchedule(const Plan& plan, int64_t plannedAt)
    : plannedAt_(plannedAt), boxInterval_(boxInterval(plan)) {}

int64_t CheckSchedule::nextState(int64_t step) const {
    const int64_t regular = nextMultiple(step, kLongestStateInterval);
    for (int64_t age = kUnit; age < kLongestStateInterval; age *= 10)
        if (const int64_t due = plannedAt_ - plannedAt_ % kUnit + age; due > step) return std::min(due, regular);
    return regular;
}

bool CheckSchedule::stateDue(int64_t step) const { return step > plannedAt_ && nextState(step - 1) == step; }
bool CheckSchedule::structureDue(int64_t step) { return step % kLongestStateInterval == 0; }
bool CheckSchedule::boxDue(int64_t step) const { return step > plannedAt_ && Schedule::due(boxInterval_, step); }

int64_t CheckSchedule::next(int64_t step) const {
    return boxInterval_ > 0 ? std::min(nextState(step), nextMultiple(step, boxInterval_)) : nextState(step);
}

TemperatureWatch::TemperatureWatch(const Settings& settings, const Plan& plan)
    : watching_(settings.thermostat.type != Thermostat::kNone && settings.thermostat.schedule.empty() &&
                plan.coupling.degreesOfFreedom > 0),
      target_(settings.thermostat.temperature),
      tau_(settings.thermostat.tau),
      timestep_(settings.dynamics.timestep),
      noise_(target_ * std::sqrt(2 / double(std::max<int64_t>(plan.coupling.degreesOfFreedom, 1)))) {}

// The mean over a window of a few time constants must be off by more than chance explains, and must not be closing in,
// as it is while a cold start warms up.
std::optional<std::string> TemperatureWatch::add(int64_t step, double temperature) {
    constexpr double kWindowTaus = 5, kMinWindow = 2;  // ps
    constexpr double kFarShare = 0.03, kFarKelvin = 2, kClosingIn = 0.6;
    constexpr int64_t kMinSamples = 3;
    if (!watching_) return std::nullopt;
    if (samples_++ == 0) firstStep_ = step;
    sum_ += temperature;
    const double time = double(step - firstStep_) * timestep_;
    if (samples_ < kMinSamples || time < std::max(kWindowTaus * tau_, kMinWindow)) return std::nullopt;

    const auto samples = double(std::exchange(samples_, 0));
    const double mean = std::exchange(sum_, 0) / samples, offset = mean - target_;
    const double independent = std::min(samples, 1 + time / (4 * tau_));
    const double allowed = std::max(kFarShare * target_, kFarKelvin) + 4 * noise_ / std::sqrt(independent);
    const std::optional<double> before = std::exchange(lastOffset_, offset);
    if (!before || std::abs(offset) < std::max(allowed, kClosingIn * std::abs(*before))) return std::nullopt;
    watching_ = false;
    return fmt::format(
        "the temperature stays far from thermostat.temperature = {:g} K: it averaged {:.0f} K over steps {} to {}. "
        "Check the coupling intervals against their time constants, and the time step.",
        target_, mean, firstStep_, step);
}

}  // namespace tallymd
