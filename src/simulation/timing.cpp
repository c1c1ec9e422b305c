#include "src/simulation/timing.h"

#include <algorithm>
#include <future>
#include <numeric>

namespace tallymd {

void inParallel(size_t count, const std::function<void(size_t)>& work) {
    std::vector<std::future<void>> others;  // each waits for its thread when it is destroyed
    // The tasks may wait for one another, so none starts unless all have a thread. Otherwise the promise is broken.
    std::promise<void> start;
    const std::shared_future<void> started = start.get_future();
    for (size_t k = 1; k < count; k++)
        others.push_back(std::async(std::launch::async, [&work, started, k] {
            started.get();
            work(k);
        }));
    start.set_value();
    if (count > 0) work(0);
    for (std::future<void>& other : others) other.get();
}

double timeSteps(std::span<Engine* const> engines, int64_t steps) {
    const double start = now();
    inParallel(engines.size(), [&](size_t k) { engines[k]->advance(engines[k]->step() + steps); });
    return now() - start;
}

int64_t warmUp(std::span<Engine* const> engines, double seconds) {
    constexpr double kWarmUp = 0.4;  // s
    const Engine& first = *engines[0];
    const int64_t search = first.plan().schedule.search, cycle = std::lcm(search, int64_t(100));
    if (first.step() == 0) timeSteps(engines, 1);  // it may load the kernels, so it says nothing about the rest
    // A batch goes on to the end of a period or a cycle once it is as long as one.
    const auto run = [&](int64_t count) {
        int64_t steps = count;
        for (const int64_t unit : {search, cycle})
            if (count >= unit) steps = count + (unit - (first.step() + count) % unit) % unit;
        return timeSteps(engines, steps) * double(count) / double(steps);
    };
    const double each = timeBatches(run, {.shortest = kWarmUp / 3, .repeats = 1})[0];
    for (const int64_t unit : {cycle, search})
        if (double(unit) * each < (unit == search ? 4 : 1.5) * seconds)
            return unit * std::max<int64_t>(1, std::llround(seconds / each / double(unit)));
    return std::max<int64_t>(1, std::llround(seconds / each));
}

}  // namespace tallymd
