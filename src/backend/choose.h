// Turns what the user asked for, `auto` included, into a back end's options. What only a timing can decide is left to
// their Tuner, and stands at `fixed` and two streams until then.
#pragma once

#include <functional>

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

}  // namespace tallymd
