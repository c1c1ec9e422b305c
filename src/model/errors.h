// The three kinds of failure, one for each exit status.
#pragma once

#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "kernels/physics/faults.h"
#include "src/model/state.h"

namespace tallymd {

// Exit status 2. The message starts with "FILE:LINE: " wherever a line is to blame.
struct InputError : std::runtime_error {
    using std::runtime_error::runtime_error;
};

// Exit status 4: the device, the file system or the memory failed.
struct ResourceError : std::runtime_error {
    using std::runtime_error::runtime_error;
};

// Exit status 3. A back end says what it saw; the run loop adds names and advice.
struct Instability : std::runtime_error {
    using Cause = FaultCause;

    Instability(Cause cause, int64_t step, std::vector<int> atoms, std::shared_ptr<const State> lastGood = {})
        : std::runtime_error("the simulation became unstable"),
          cause(cause),
          step(step),
          atoms(std::move(atoms)),
          lastGood(std::move(lastGood)) {}

    Cause cause;
    int64_t step;
    std::vector<int> atoms;                 // may be empty
    std::shared_ptr<const State> lastGood;  // from Backend::advance: the state at the last pair search
    Box box;                                // for kBoxTooSmall, the box that was too small
};

}  // namespace tallymd
