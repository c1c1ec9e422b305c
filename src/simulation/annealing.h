// thermostat.schedule: a temperature that is linear between points in time, and constant before and after them.
//
// The run follows it in stairs of 100 steps. They depend on the step alone, so a resumed run takes the same ones.
#pragma once

#include <cstdint>

#include "src/model/settings.h"

namespace tallymd {

// The schedule must not be empty.
double scheduledTemperature(const Settings& settings, int64_t step);
// The first step after this one at which that may change; the largest integer if there is none.
int64_t nextScheduledStep(const Settings& settings, int64_t step);

}  // namespace tallymd
