// The minimiser's vectors on the device. A trial step sends a few coefficients there, and fetches each pack's sums.
#pragma once

#include <functional>
#include <utility>
#include <vector>

#include "kernels/gpu/data/minimiser.h"
#include "src/backend/gpu/kernel_table.h"
#include "src/backend/minimiser_vectors.h"

namespace tallymd::gpu {

class DeviceMinimiserVectors final : public MinimiserVectors {
public:
    // evaluateSnapshot() searches the snapshot, leaves its forces in Atoms::transfer and returns its potential energy.
    DeviceMinimiserVectors(Device& device, const Atoms& atoms, const Packs& packs, const State& start,
                           std::function<double()> evaluateSnapshot)
        : device_(device), atoms_(atoms.count), packs_(packs.count()), evaluateSnapshot_(std::move(evaluateSnapshot)) {
        const auto store = [&](const auto& values) {
            auto* const uploaded = device.upload(values);
            memory_.push_back(uploaded);
            return uploaded;
        };
        arguments_ = {.data = allocate(packs, start.positions, store),
                      .box = Lattice<double>(start.box),
                      .snapshot = atoms.position,
                      .forces = atoms.transfer};
    }
    DeviceMinimiserVectors(const DeviceMinimiserVectors&) = delete;

    ~DeviceMinimiserVectors() override {
        try {
            for (void* const memory : memory_) device_.release(memory);
        } catch (const ResourceError&) {  // NOLINT(bugprone-empty-catch): the device's next call reports its failure
        }
    }

    Trial evaluate(const TrialStep& step) override {
        device_.select();
        arguments_.step = step;
        launch(device_.kernels().moveToTrial);
        const double potential = evaluateSnapshot_();
        launch(device_.kernels().measureTrial);
        return {.potential = potential, .sums = device_.download(arguments_.data.sums, packs_)};
    }

    std::vector<Vec3> positions(int point) override {
        return device_.download(arguments_.data.positions[point], atoms_);
    }

private:
    void launch(Kernel kernel) { device_.launch(Stream::kMain, kernel, packs_, 0, &arguments_, sizeof arguments_); }

    Device& device_;
    int atoms_, packs_;
    std::function<double()> evaluateSnapshot_;
    std::vector<void*> memory_;
    MinimiserArguments arguments_{};
};

}  // namespace tallymd::gpu
