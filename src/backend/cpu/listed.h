// The system's listed terms and virtual sites, in single precision.
#pragma once

#include <tuple>

#include "src/backend/cpu/atoms.h"
#include "src/plan/plan.h"

namespace tallymd::cpu {

class BondedTerms {
public:
    BondedTerms(const System& system, const Plan& plan);

    int tasks() const { return int(tasks_.size()); }
    // The forces of one task's terms, by slot. Adds their energies and virial to `sums`.
    void compute(int task, const Atoms& atoms, Terms& forces, StepSums& sums) const;

private:
    struct Task {
        int kind, first, last;
    };
    template <int Kind>
    void computeKind(const Task& task, const Atoms& atoms, Terms& forces, StepSums& sums) const;

    // The costliest come first, so that the threads finish together.
    std::tuple<std::vector<Cmap>, std::vector<DihedralOf<float>>, std::vector<AngleOf<float>>,
               std::vector<OneFourOf<float>>, std::vector<BondOf<float>>, std::vector<PositionRestraintOf<float>>>
        terms_;
    std::vector<Task> tasks_;
    std::vector<float> mapCoefficients_;
    std::vector<int32_t> mapStart_, mapSize_;
};

class Sites {
public:
    explicit Sites(const System& system);

    void place(const Team& team, Atoms& atoms) const;
    // Passes the force on each site to its parents, and returns what that changes in the virial.
    Vec3 passForces(const Team& team, Atoms& atoms) const;

private:
    std::vector<std::vector<VirtualSiteOf<float>>> colours_;  // no two sites of one colour share a parent
};

}  // namespace tallymd::cpu
