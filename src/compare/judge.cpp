// From measurements to conclusions: errors, drift, the best mix, the recommendation and the atomics bound.
#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "kernels/reduce/names.h"
#include "src/backend/gpu/probe/probe.h"
#include "src/backend/ranking.h"
#include "src/compare/comparison.h"
#include "src/config/config.h"

namespace tallymd::compare {
namespace {

constexpr double kNoisy = 0.25;  // a spread

Accumulation accumulationOf(const Json& byKernel) {
    Accumulation accumulation;
    for (int k = 0; k < Accumulation::kKernels; k++) accumulation.of[k] = byKernel.at(Accumulation::kKernelNames[k]);
    return accumulation;
}

Json byKernel(const Accumulation& accumulation) {
    Json json;
    for (int k = 0; k < Accumulation::kKernels; k++) json[Accumulation::kKernelNames[k]] = accumulation.of[k];
    return json;
}

std::vector<Candidate> candidatesOf(const Json& results) {
    std::vector<Candidate> candidates;
    for (const Json& result : results) {
        Candidate candidate{.accumulation = accumulationOf(result.at("accumulation_by_kernel")),
                            .rate = result.at("ns_per_day"),
                            .bestRate = std::ranges::max(result.at("ns_per_day_repeats").get<std::vector<double>>()),
                            .accumulationError = result.at("accumulation_error"),
                            .diverged = !result.at("reproducible")};
        candidates.push_back(candidate);
        if (result.at("other_ns_per_day").is_null()) continue;
        candidate.rate = candidate.bestRate = result.at("other_ns_per_day");
        candidate.otherClusterSize = int(result.at("other_cluster_size"));
        candidates.push_back(candidate);
    }
    return candidates;
}

std::string nameOf(const Candidate& candidate) {
    const std::string name = candidate.accumulation.name();
    return candidate.otherClusterSize ? fmt::format("{} with clusters of {}", name, *candidate.otherClusterSize) : name;
}

std::string reasonFor(const Ranking& ranking, size_t candidates) {
    const Candidate& chosen = *ranking.chosen;
    const auto percent = [&](const Candidate* other) { return 100 * std::fabs(other->rate / chosen.rate - 1); };
    const bool narrowWins = ranking.narrow != nullptr && clearlyBeats(*ranking.narrow, chosen);
    std::string reason = candidates == 1 ? "It is the only one measured." : "It is the fastest.";
    if (&chosen != ranking.fastest)
        reason = fmt::format("The lead of {} ({:.1f}%) is too small or too noisy to count.", nameOf(*ranking.fastest),
                             percent(ranking.fastest));
    else if (ranking.narrow != nullptr && ranking.narrow->rate > chosen.rate)
        reason = "It is the fastest of full range.";
    if (ranking.deterministic != nullptr && ranking.deterministic->accumulation == chosen.accumulation)
        reason += " It is deterministic.";
    else if (ranking.deterministic != nullptr)
        reason += fmt::format(" For deterministic runs use {}, at {:.1f}% fewer ns/day.",
                              nameOf(*ranking.deterministic), percent(ranking.deterministic));
    if (narrowWins)
        reason += fmt::format(" If no force in your runs is very large, {} gives {:.1f}% more ns/day.",
                              nameOf(*ranking.narrow), percent(ranking.narrow));
    return reason;
}

// A strategy whose cells are 32-bit integers can also reach the rate of the plain integer probe.
double peakRate(const Card& card, const std::string& strategy) {
    const auto probed = [&](const std::string& operation) {
        const auto found = card.peakRates.find(gpu::operationLabel(operation));
        return found == card.peakRates.end() ? 0 : found->second;
    };
    double rate = probed(strategy);
    withStrategy(strategyNumber(strategy), [&]<class S>(S) {
        if (std::is_same_v<typename S::Cell, int32_t>) rate = std::max(rate, probed(gpu::kIntegerProbe));
    });
    return rate;
}

}  // namespace

double kernelTime(const Json& result) {
    double sum = 0;
    for (const double microseconds : result.at("kernel_us")) sum += microseconds;
    return sum;
}

// Rounding makes the energy a random walk, for which a straight-line fit claims far too small an error. The slopes from
// one block's mean to the next are nearly independent, so their scatter gives an honest one.
Json fitDrift(const Curve& curve) {
    constexpr size_t kBlocks = 10;
    const size_t length = curve.size() / kBlocks;
    if (length == 0) return {{"drift", nullptr}, {"drift_uncertainty", nullptr}};
    double time[kBlocks] = {}, energy[kBlocks] = {};
    const size_t first = curve.size() - kBlocks * length;
    for (size_t n = 0; n < kBlocks * length; n++) {
        time[n / length] += curve[first + n][0];
        energy[n / length] += curve[first + n][1];
    }
    const auto slope = [&](size_t from, size_t to) { return (energy[to] - energy[from]) / (time[to] - time[from]); };
    const double drift = slope(0, kBlocks - 1);
    double scatter = 0;
    for (size_t block = 1; block < kBlocks; block++) scatter += std::pow(slope(block - 1, block) - drift, 2);
    return {{"drift", drift}, {"drift_uncertainty", std::sqrt(scatter / ((kBlocks - 1) * (kBlocks - 2)))}};
}

// The mix starts from the strategy whose kernels take the least time together, and changes a kernel only for a clear
// gain.
Accumulation bestMix(const Json& results) {
    std::vector<Json> usable;
    for (const Json& result : results) {
        const std::string name = result.at("accumulation");
        const bool accurate = double(result.at("accumulation_error")) <= kLargestAccumulationError;
        if (accurate && name != "mixed" && wideStrategy(name) == name) usable.push_back(result);
    }
    if (usable.empty()) return accumulationOf(results.at(0).at("accumulation_by_kernel"));
    const Json& base = *std::ranges::min_element(usable, {}, kernelTime);
    Accumulation mix;
    for (int kernel = 0; kernel < Accumulation::kKernels; kernel++) {
        // The transform reads the grid's cells, so its time goes with the strategy of the spread.
        const auto cost = [&](const Json& result) {
            const Json& times = result.at("kernel_us");
            return double(times.at(Accumulation::kKernelNames[kernel])) +
                   (kernel == Accumulation::kSpread ? double(times.at("fft")) : 0);
        };
        const Json& best = *std::ranges::min_element(usable, {}, cost);
        mix.of[kernel] = ((1 + kWorthwhile) * cost(best) < cost(base) ? best : base).at("accumulation");
    }
    return mix;
}

Json recommend(const Json& results) {
    const std::vector<Candidate> candidates = candidatesOf(results);
    const Ranking ranking = rank(candidates);
    Candidate chosen{.accumulation = Accumulation::all(Fixed::kName)};
    std::string reason = fmt::format("What was measured adds a force error above {:.0e}.", kLargestAccumulationError);
    if (ranking.chosen != nullptr) {
        chosen = *ranking.chosen;
        reason = reasonFor(ranking, candidates.size());
        if (std::any_of(results.begin(), results.end(),
                        [](const Json& result) { return result.at("spread") > kNoisy; }))
            reason += " The timings were noisy: try again on an idle machine, or with more --seconds.";
        if (std::string(results.at(0).at("backend")).starts_with("emulated"))
            reason += " The emulator's times say nothing about a GPU's.";
    }
    const std::optional<int> size = chosen.otherClusterSize;
    return {{"system", results.at(0).at("system")},
            {"accumulation", chosen.accumulation.name()},
            {"accumulation_by_kernel", byKernel(chosen.accumulation)},
            {"cluster_size", size ? Json(*size) : Json()},
            {"best_mix", byKernel(bestMix(results))},
            {"reason", reason},
            {"config", "accumulation: " + mixText(byKernel(chosen.accumulation)) +
                           (size ? fmt::format("\ngpu: {{cluster_size: {}}}", *size) : "")}};
}

std::string mixText(const Json& byKernel) {
    const std::string name = accumulationOf(byKernel).name();
    return name == "mixed" ? input::yamlOf(byKernel) : name;
}

Json atomicsBounds(const Json& result, std::span<const Card> cards) {
    const Accumulation accumulation = accumulationOf(result.at("accumulation_by_kernel"));
    Json bounds = Json::object();
    for (const Card& card : cards) {
        Json bound;
        for (int k = 0; k < Accumulation::kKernels; k++) {
            const char* kernel = Accumulation::kKernelNames[k];
            const double atomics = result.at("kernel_atomics").at(kernel);
            const double rate =
                peakRate(card, k == Accumulation::kSpread ? wideStrategy(accumulation.of[k]) : accumulation.of[k]);
            if (rate > 0) bound[kernel] = atomics / (1e3 * rate);
        }
        if (bound.size() == Accumulation::kKernels && result.at("backend") != "cpu") bounds[card.name] = bound;
    }
    return bounds;
}

}  // namespace tallymd::compare
