#include "src/ensemble/exchange_log.h"

#include <fmt/format.h>

#include <sstream>
#include <string>
#include <utility>

#include "src/formats/stored_run.h"
#include "src/model/errors.h"

namespace tallymd {
namespace {

std::string lineOf(const Swap& swap) {
    return fmt::format("{},{},{},{}", swap.step, swap.first, swap.first + 1, int(swap.accepted));
}

}  // namespace

ExchangeLog::ExchangeLog(Directory& directory, int replicas, int64_t lastStep)
    : directory_(directory),
      summary_{.attempts = std::vector<int64_t>(replicas - 1), .accepted = std::vector<int64_t>(replicas - 1)},
      headings_(replicas) {
    headings_[0] = Heading::kUp;
    if (lastStep == 0 || !directory.exists(kExchangeFile)) return;
    const File& file = directory.file(kExchangeFile);
    int64_t number = 0;
    bool past = false;
    // A kill may have left half a line at the end, which is not visited.
    file.forEachLine([&](const std::string& line) {
        number++;
        Swap swap;
        char comma = 0;
        int second = 0;
        std::istringstream(line) >> swap.step >> comma >> swap.first >> comma >> second >> comma >> swap.accepted;
        past = past || swap.step > lastStep;
        if (past) return;
        if (number == 1 ? line != kExchangeHeader : line != lineOf(swap) || swap.first < 0 || second >= replicas)
            throw InputError(
                fmt::format("{}:{}: the file has been changed since it was written; put it back, or move it away to "
                            "start a new one",
                            file.path().string(), number));
        if (number > 1) count(swap);
        keep_ += std::ssize(line) + 1;
    });
}

void ExchangeLog::cutBack() {
    file_ = &directory_.file(kExchangeFile);
    file_->truncate(keep_);
    if (keep_ == 0) file_->append(std::string(kExchangeHeader) + '\n');
}

void ExchangeLog::append(std::span<const Swap> swaps) {
    std::string text;
    for (const Swap& swap : swaps) text += lineOf(swap) + '\n';
    file_->append(text);
    for (const Swap& swap : swaps) count(swap);
}

void ExchangeLog::count(const Swap& swap) {
    lastStep_ = swap.step;
    summary_.attempts[swap.first]++;
    if (!swap.accepted) return;
    summary_.accepted[swap.first]++;
    std::swap(headings_[swap.first], headings_[swap.first + 1]);
    if (std::exchange(headings_.front(), Heading::kUp) == Heading::kDown) summary_.roundTrips++;
    if (headings_.back() == Heading::kUp) headings_.back() = Heading::kDown;
}

}  // namespace tallymd
