// The kernels of the force providers, by the names under which they are launched. Each calls awaitInputs.
#pragma once

#include "kernels/forces/electric_field.h"
#include "kernels/forces/pull/kernels.h"

namespace tallymd::gpu {

template <class Add>
void forEachProviderKernel(const Add& add) {
    add("sumGroups", kernelEntry<sumGroups>());
    add("pullForces", kernelEntry<pullForces>());
    add("electricFieldForces", kernelEntry<electricFieldForces>());
}

}  // namespace tallymd::gpu
