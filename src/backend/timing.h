// The clock, and the loop by which everything is timed.
#pragma once

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <functional>
#include <vector>

namespace tallymd {

// Seconds on a clock that never jumps.
inline double now() {
    return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

struct Batching {
    double shortest = 0;  // seconds; batches double until they last this long, or hold `largest` units
    int64_t largest = INT64_MAX;
    double budget = INFINITY;   // seconds, after which no further batch starts once one has counted
    size_t repeats = SIZE_MAX;  // the most batches that count
};

// run(count) does `count` units of work and returns its seconds. Returns the seconds a unit of each batch of the final
// size, in ascending order.
inline std::vector<double> timeBatches(const std::function<double(int64_t)>& run, const Batching& batching) {
    std::vector<double> times;
    int64_t count = 1;
    for (double spent = 0; times.empty() || (spent < batching.budget && times.size() < batching.repeats);) {
        const double seconds = run(count);
        spent += seconds;
        if (seconds < batching.shortest && count < batching.largest) {
            count *= 2;
            times.clear();
        } else {
            times.push_back(seconds / double(count));
        }
    }
    std::ranges::sort(times);
    return times;
}

}  // namespace tallymd
