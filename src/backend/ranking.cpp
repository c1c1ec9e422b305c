#include "src/backend/ranking.h"

#include <algorithm>
#include <cmath>

#include "kernels/reduce/names.h"

namespace tallymd {
namespace {

// Two equal runs may be luck, as with floats on one thread, so the strategies must also promise it.
bool repeatsExactly(const Candidate& candidate) {
    return std::ranges::all_of(candidate.accumulation.of, isDeterministic) && !candidate.diverged;
}

bool isSimple(const Candidate& candidate) {
    return candidate.accumulation.name() != "mixed" && !candidate.otherClusterSize;
}

const Candidate* fastestOf(std::span<const Candidate> candidates, const auto& qualifies) {
    const Candidate* best = nullptr;
    for (const Candidate& candidate : candidates)
        if (candidate.accumulationError <= kLargestAccumulationError && qualifies(candidate) &&
            (best == nullptr || candidate.rate > best->rate))
            best = &candidate;
    return best;
}

}  // namespace

bool clearlyBeats(const Candidate& winner, const Candidate& other) {
    return winner.rate > (1 + kWorthwhile) * other.rate && winner.rate > other.bestRate;
}

bool isNarrow(const Accumulation& accumulation) {
    return std::ranges::any_of(accumulation.of, [](const auto& name) { return wideStrategy(name) != name; });
}

Ranking rank(std::span<const Candidate> candidates) {
    const auto narrow = [](const Candidate& candidate) { return isNarrow(candidate.accumulation); };
    const bool askedForNarrow = std::ranges::all_of(candidates, narrow);
    const auto fastest = [&](const auto& qualifies) {
        return fastestOf(candidates,
                         [&](const Candidate& c) { return (askedForNarrow || !narrow(c)) && qualifies(c); });
    };
    Ranking ranking{.fastest = fastest([](const Candidate&) { return true; }),
                    .deterministic = fastest(repeatsExactly),
                    .narrow = askedForNarrow ? nullptr : fastestOf(candidates, narrow)};
    const Candidate* both = fastest([](const Candidate& c) { return repeatsExactly(c) && isSimple(c); });
    for (const Candidate* preferred : {both, ranking.deterministic, fastest(isSimple), ranking.fastest})
        if (preferred != nullptr && !clearlyBeats(*ranking.fastest, *preferred)) {
            ranking.chosen = preferred;
            break;
        }
    return ranking;
}

double relativeError(const std::vector<Vec3>& actual, const std::vector<Vec3>& expected) {
    double error = 0, size = 0;
    for (size_t i = 0; i < expected.size(); i++) {
        error += norm2(actual[i] - expected[i]);
        size += norm2(expected[i]);
    }
    return size > 0 ? std::sqrt(error / size) : std::sqrt(error);
}

}  // namespace tallymd
