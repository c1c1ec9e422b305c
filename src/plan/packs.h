// The minimiser's division of the atoms into packs. MinimiserData in kernels/physics/minimise.h describes the arrays.
#pragma once

#include <cstdint>
#include <vector>

#include "src/model/system.h"

namespace tallymd {

struct Packs {
    explicit Packs(const System& system);

    int count() const { return int(atomStart.size()) - 1; }

    std::vector<int32_t> atomStart{0}, atoms, colourStart{0}, constraintStart{0};
    std::vector<Constraint> constraints;  // those of rigid water too
};

}  // namespace tallymd
