// Measures a device: its arithmetic, its atomics and its queues. docs/doctor.md describes each probe.
#pragma once

#include <map>
#include <optional>

#include "src/backend/gpu/device.h"

namespace tallymd::gpu {

// The operations that are timed besides the strategies, which go by their own names.
constexpr const char *kStoreProbe = "store", *kIntegerProbe = "u32";

// What reports call an operation: the instruction that it comes to, or else its own name.
std::string operationLabel(const std::string& operation);

struct AtomicRate {
    std::string operation;
    int addresses = 0;
    double gigaOps = 0;    // a second
    bool verified = true;  // every cell held its exact sum
};

// What an empty step costs, launched in one way.
struct StepCost {
    int streams = 1;
    bool graph = false;
    double microseconds = 0;
};

// The microseconds that a launch takes, by the number of other streams that hold a pending wait.
using LaunchCosts = std::map<int, double>;

// Whatever was not measured is absent, or 0.
struct Measurements {
    bool hasFloatAdd = true;
    double gigaMadds = 0;  // multiply-adds a second
    std::vector<AtomicRate> atomics;
    LaunchCosts launchMicroseconds;
    std::vector<StepCost> emptySteps;
    std::string graphError;  // why graphs could not be timed

    std::optional<double> rate(const std::string& operation, int addresses) const;
};

struct ProbePlan {
    std::vector<int> addresses{256, 8192, 262144, 4194304};  // powers of two
    std::vector<int> waiting{0, 1, 2, 4};
    int repeats = 15;  // each figure is the best of this many
    int threads = 524288;
    bool graphs = true;
};

Measurements measure(Device& device, const ProbePlan& plan);
// A short form of one of those probes.
LaunchCosts measureLaunches(Device& device);
// The fewest other streams with pending waits that make launches much slower, if any number does.
std::optional<int> waitsThatSlowLaunches(const LaunchCosts& costs);
// False where `native` is compiled as a loop, for want of the instruction.
bool hasFloatAdd(Device& device);

}  // namespace tallymd::gpu
