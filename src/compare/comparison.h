// What `tallymd compare` finds, as plain data. docs/compare.md says how each figure is measured.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "src/simulation/engine.h"

namespace tallymd::compare {

using Curve = std::vector<std::array<double, 2>>;  // (time in ps, value)

// Two runs from one state.
struct Repeat {
    bool identical = false;
    int64_t steps = 0;
    int64_t sameUntil = 0;            // the last step at which they were seen to agree in every bit
    std::optional<int64_t> partedAt;  // the first at which they were seen not to
    Curve distance;                   // RMS between the two positions of each atom, nm
};

// A run without thermostat or barostat. Energies are per atom.
struct Drift {
    std::optional<double> slope, uncertainty;  // kJ/mol/ps; unset where the run was too short to tell
    int64_t steps = 0;
    Curve energy;  // since the first record, kJ/mol
};

// One system under one strategy, or under a mix of them.
struct Result {
    std::string system, backend;
    int64_t atoms = 0;
    Accumulation accumulation;
    std::vector<std::string> description;

    double nsPerDay = 0, microseconds = 0, spread = 0;
    std::vector<double> repeats;  // ns/day
    int64_t steps = 0;            // in each of them
    // The GPU's pair kernel had the first size in all of this, and was also timed with the other.
    std::optional<int> clusterSize, otherClusterSize;
    std::optional<double> otherNsPerDay;
    std::vector<KernelCost> kernels;
    double forceError = 0, accumulationError = 0;  // relative RMS
    Repeat repeat;
    Drift drift;

    double total(double KernelCost::*what) const;
    KernelCost kernel(const std::string& name) const;  // zeros if there is none of that name
};

struct Recommendation {
    std::string system;
    Accumulation accumulation;
    std::optional<int> clusterSize;  // set where the config's should change
    Accumulation bestMix;            // by the kernels' own times
    std::string reason;
};

// One build on one device.
struct Comparison {
    std::vector<Result> results;  // those of a system are adjacent
    std::vector<Recommendation> recommendations;
    std::vector<std::pair<std::string, std::string>> build;

    // The device, and the back end where that is not a GPU.
    std::string label() const;
};

// The kernels that have a strategy, under the names that a config and KernelCost both use.
constexpr std::pair<const char*, std::string Accumulation::*> kSummingKernels[] = {
    {"nonbonded", &Accumulation::nonbonded},
    {"bonded", &Accumulation::bonded},
    {"spread", &Accumulation::spread},
    {"gather", &Accumulation::gather}};

// measure.cpp

struct Effort {
    double deadline = 0;           // on the clock of now(); the runs' lengths are scaled to end by then
    std::optional<int64_t> steps;  // or else, the length of every run
    std::optional<int> repeats;    // unset: five, or as few as two if time is short
    bool speedOnly = false;        // no errors against the reference, no second run, no drift and no recommendation
    std::function<void(const std::string&)> progress = [](const std::string&) {};
};

// Adds one system's results and its recommendation, and sets the build.
void measure(const Job& job, const std::string& name, const Effort& effort, Comparison& comparison);

// Runs the plan without its thermostat and barostat.
Drift measureDrift(const System& system, Plan plan, const BackendOptions& options, const State& start, int64_t steps);

// judge.cpp

// Fills in the slope and its uncertainty from the curve.
void fitDrift(Drift& drift);
// The strategy for each kernel, from the kernel times of unmixed results.
Accumulation bestMix(std::span<const Result> results);
// From one system's results.
Recommendation recommend(std::span<const Result> results);
// As a config writes it: a name, or a name for each kernel in braces.
std::string mixText(const Accumulation& accumulation);
std::vector<std::string> configLines(const Recommendation& advice);

// The most atomic adds that a card does in a second, in 10^9, by strategy.
struct Card {
    std::string name;
    std::map<std::string, double> peakRates;
};

// The minimum time in microseconds that each of kSummingKernels could take on the card, given how many atomics it
// issues. Nothing unless the result comes from the GPU kernels and the card has a rate for each of their strategies.
std::optional<std::array<double, 4>> atomicsBound(const Result& result, const Card& card);

}  // namespace tallymd::compare
