// Turns what the user asked for, `auto` included, into a back end's options.
#pragma once

#include "src/backend/backend.h"

namespace tallymd {

struct Request {
    std::optional<BackendKind> kind;  // unset means auto
    Accumulation accumulation;
    int threads = 0, device = 0;
    Settings::Gpu gpu;
};

struct Choice {
    BackendOptions options;
    std::vector<std::string> reasons;  // a line for each thing that was chosen, and for each warning
};

// Throws ResourceError if the kind asked for cannot run here, and InputError for an unknown strategy.
Choice choose(const Request& request);

}  // namespace tallymd
