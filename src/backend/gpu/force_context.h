// What the GPU back end gives a force provider to set itself up with.
#pragma once

#include <string>

#include "src/backend/gpu/kernel_table.h"
#include "src/backend/gpu/layout/layout.h"

namespace tallymd::gpu {

struct ForceContext {
    Device& device;
    Layout& layout;
    ForceArrays arrays;
    std::string strategy;  // for sums of the provider's own

    // From now on every step launches this kernel of kernels/forces/kernels.h, which takes a ForceArguments<Data>.
    template <class Data>
    void launchEachStep(ForceStage stage, const std::string& name, int threads, const Data& data) const {
        const Kernel kernel = device.kernels().ofProviders.at(name);
        const int blocks = roundUp(threads, kernel.threads) / kernel.threads;
        layout.providerLaunches[stage].emplace_back([*this, kernel, blocks, data](Stream stream, const Arguments& a) {
            const ForceArguments<Data> arguments{a, arrays, data};
            device.launch(stream, kernel, blocks, 0, &arguments, sizeof arguments);
        });
    }
};

}  // namespace tallymd::gpu
