// The division of coupled constraints between kernels/gpu/patches.h and kernels/gpu/coupled.h.
#pragma once

#include <vector>

#include "kernels/gpu/data/constraints.h"
#include "src/plan/plan.h"

namespace tallymd::gpu {

struct PatchedConstraints {
    std::vector<Patches::Item> items;
    std::vector<CoupledConstraints> uncut;  // the groups that are coupled too tightly for a halo
};

PatchedConstraints cutIntoPatches(const System& system, const Plan& plan);

}  // namespace tallymd::gpu
