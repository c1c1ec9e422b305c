// What `auto` leaves open on a GPU is settled by timing real steps of the user's own system.
#pragma once

#include <functional>
#include <mutex>

#include "src/backend/choose.h"

namespace tallymd {

// A run that is ready to step.
struct TunedRun {
    const Plan& plan;
    int64_t step = 0;
    // A back end with these options, at that step. It lasts until the next call.
    std::function<Backend&(const BackendOptions&)> load;
    std::function<double()> clock;  // seconds
    double budget = 1;              // about how long the timing may take
};

// The replicas on one GPU share a Tuner. The first to ask does the timing, while the others wait for its answer.
class Tuner {
public:
    enum class Streams { kSettled, kOpen };

    // `wanted` has "auto" for the kernels whose strategy is open.
    Tuner(Accumulation wanted, Streams streams) : wanted_(std::move(wanted)), streams_(streams) {}

    // The timing starts from `fixed`, and the rest of `options`. Only the first caller gets reasons.
    Choice choose(BackendOptions options, const TunedRun& run);
    const Accumulation& wanted() const { return wanted_; }

private:
    Accumulation wanted_;
    Streams streams_;
    std::mutex mutex_;
    std::optional<BackendOptions> chosen_;
};

// For forces without steps, which need no timing: an open strategy becomes `native`, as the structure may be too raw
// for the range of `fixed`.
BackendOptions forEvaluation(BackendOptions options);

}  // namespace tallymd
