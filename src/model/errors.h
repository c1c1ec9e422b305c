// The three kinds of failure, one for each exit status.
#pragma once

#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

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
    enum class Cause {
        kNotFinite,
        kOverflow,       // a force too large for a fixed-point sum
        kTooFast,        // an atom moved more than kMaxMove in one step
        kConstraint,     // no solution, or no convergence
        kBoxTooSmall,    // a width fell below twice the cut-off
        kLongExclusion,  // two excluded atoms are further apart than the real-space sum reaches
        kTotalOverflow,  // every force fits, but an energy, the virial or the momentum is too large for its sum
        kGroupTooWide,   // the second atom is half a box from the centre of the pull group whose anchor is the first
        kPullTooFar,     // the two pull groups with these anchors are half a box apart
        kPullNegative,   // the reference of a distance has moved below 0
    };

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
