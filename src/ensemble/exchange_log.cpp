#include "src/ensemble/exchange_log.h"

#include <fmt/format.h>

#include <sstream>
#include <string>
#include <utility>

#include "src/formats/stored_run.h"
#include "src/model/errors.h"

namespace tallymd {

std::string rowOf(const Swap& swap) {
    return fmt::format("{},{},{},{}", swap.step, swap.first, swap.first + 1, int(swap.accepted));
}

ExchangeSummary::ExchangeSummary(int replicas) : attempts(replicas - 1), accepted(replicas - 1), headings_(replicas) {
    headings_[0] = Heading::kUp;
}

void ExchangeSummary::count(const Swap& swap) {
    lastStep = swap.step;
    attempts[swap.first]++;
    if (!swap.accepted) return;
    accepted[swap.first]++;
    std::swap(headings_[swap.first], headings_[swap.first + 1]);
    if (std::exchange(headings_.front(), Heading::kUp) == Heading::kDown) roundTrips++;
    if (headings_.back() == Heading::kUp) headings_.back() = Heading::kDown;
}

int64_t ExchangeSummary::countRows(const File& file, int64_t upToStep) {
    int64_t number = 0, length = 0;
    bool past = false;
    // A kill may have left half a line at the end, which is not visited.
    file.forEachLine([&](const std::string& line) {
        number++;
        Swap swap;
        char comma = 0;
        int second = 0;
        std::istringstream(line) >> swap.step >> comma >> swap.first >> comma >> second >> comma >> swap.accepted;
        past = past || swap.step > upToStep;
        if (past) return;
        if (number == 1 ? line != kExchangeHeader
                        : line != rowOf(swap) || swap.first < 0 || second >= std::ssize(headings_))
            throw InputError(
                fmt::format("{}:{}: the file has been changed since it was written; put it back, or move it away to "
                            "start a new one",
                            file.path().string(), number));
        if (number > 1) count(swap);
        length += std::ssize(line) + 1;
    });
    return length;
}

}  // namespace tallymd
