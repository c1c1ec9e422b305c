// The argument of the minimiser's kernels, which need nothing else of a run.
#pragma once

#include "kernels/gpu/data/atoms.h"
#include "kernels/physics/minimise.h"

namespace tallymd::gpu {

struct MinimiserArguments {
    MinimiserData data;
    Lattice<double> box;
    TrialStep step;
    Position* snapshot;    // Atoms::position
    const Float3* forces;  // Atoms::transfer
};

}  // namespace tallymd::gpu
