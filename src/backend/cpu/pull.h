// The centres of the named groups, and the pull forces on them (kernels/physics/pull.h).
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "src/backend/cpu/atoms.h"
#include "src/backend/cpu/faults.h"
#include "src/backend/cpu/sums.h"
#include "src/plan/plan.h"

namespace tallymd::cpu {

class PullForces {
public:
    // Takes forces by slot.
    using AddForces = std::function<void(int thread, const int32_t* slots, const Quad* forces, int count)>;

    // Refers to all but `strategy`, under which the groups are summed.
    PullForces(const Plan& plan, const std::string& strategy, ThreadPool& pool, FaultLog& faults, const Atoms& atoms);

    // With `sums`, adds the energy and the virial to them.
    void compute(int64_t step, const AddForces& add, StepSums* sums);

    std::vector<PullBias> biases;
    std::vector<Float3> offsets;      // State::groupOffsets
    std::vector<PullSample> samples;  // of the last call of `compute`

private:
    // Some consecutive atoms of one group.
    struct Task {
        int32_t group, begin, end;
    };
    static constexpr int kTaskSize = 256;
    // Brings `offsets` to the current positions.
    void sumGroups();

    const Plan& plan_;
    const Pull& pull_;
    ThreadPool& pool_;
    FaultLog& faults_;
    const Atoms& atoms_;
    std::vector<Task> tasks_;
    std::unique_ptr<Sums> groupSums_;
};

}  // namespace tallymd::cpu
