// Timing. A rate is wall-clock time over steps after a warm-up, with the search, the coupling and all else inside it.
#pragma once

#include <span>

#include "src/backend/timing.h"
#include "src/simulation/engine.h"

namespace tallymd {

inline double nsPerDay(int64_t steps, double timestep, double seconds) {
    return seconds > 0 ? double(steps) * timestep * 86.4 / seconds : 0;
}

// Calls work(0) to work(count - 1) at once, each on a thread, and then throws what the first to fail threw.
void inParallel(size_t count, const std::function<void(size_t)>& work);

// The engines below step at the same time, as replicas do, and must stand at the same step.

// The seconds that they take for this many more steps.
double timeSteps(std::span<Engine* const> engines, int64_t steps);

// Steps until graphs are built and clocks are up, and returns how many steps take about `seconds`: a multiple of 100,
// or on a slow back end of the search period, or on a very slow one any number.
int64_t warmUp(std::span<Engine* const> engines, double seconds);

}  // namespace tallymd
