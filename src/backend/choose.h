// Turns what the user asked for, `auto` included, into a back end's options. What only a timing can decide is left to
// their Tuner, and stands at `fixed` and two streams until then.
#pragma once

#include <functional>
#include <mutex>

#include "src/backend/backend.h"
#include "src/backend/gpu/probe/probe.h"

namespace tallymd {

struct Request {
    std::optional<BackendKind> kind;  // unset means auto
    Accumulation accumulation;
    int threads = 0, device = 0;
    Settings::Gpu gpu;
    bool sharesGpu = false;  // with other replicas in this process
};

struct Choice {
    BackendOptions options;
    std::vector<std::string> reasons;  // a line for each thing that was chosen, and for each warning
};

// Throws ResourceError if the kind asked for cannot run here, and InputError for an unknown strategy.
Choice choose(const Request& request);

// What `resolve` may want to know of a GPU. It calls a function only where the request leaves it something to decide.
struct GpuFacts {
    bool graphsByDefault = false;
    std::function<gpu::LaunchCosts()> launchCosts;
    std::function<bool()> hasFloatAdd;
};

// The part of `choose` that follows the choice of back end. It touches no device itself.
Choice resolve(const Request& request, BackendKind kind, const GpuFacts& facts);

// The GPU's model or, for every other kind of back end, the processor's.
std::string deviceName(BackendKind kind, int device);

// tuner.cpp: what `auto` leaves open on a GPU is settled by timing real steps of the user's own system.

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
