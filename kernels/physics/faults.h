// What can go wrong in a step, on any back end.
#pragma once

#include <cstdint>

namespace tallymd {

// Where several causes meet, the earliest in this list is the one that led to the others.
enum class FaultCause : uint32_t {
    kNone,
    kListFull,  // the GPU's host answers these two by making room and going on from the snapshot
    kMasksFull,
    kNotFinite,
    kOverflow,       // a force too large for a fixed-point sum
    kTooFast,        // an atom moved more than kMaxMove in one step
    kConstraint,     // no solution, or no convergence
    kBoxTooSmall,    // a width fell below twice the cut-off
    kLongExclusion,  // two excluded atoms are further apart than the real-space sum reaches
    kTotalOverflow,  // every force fits, but an energy, the virial or the momentum is too large for its sum
    kOfProviders,    // the first of the faults that force providers declare (ForceArrays::fault)
};

}  // namespace tallymd
