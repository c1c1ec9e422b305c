// The system's listed terms and virtual sites, in single precision.
#pragma once

#include "src/backend/cpu/atoms.h"
#include "src/plan/tables.h"

namespace tallymd::cpu {

class BondedTerms {
public:
    // Refers to `system` and `kernels`.
    BondedTerms(const System& system, const Plan& plan, const Kernels& kernels);

    int tasks() const { return cmapTasks_ + int(batches_.size()); }
    // The forces of one task's terms, by slot. With `sums`, adds the energies and the virial to them.
    void compute(int task, const Atoms& atoms, Terms& forces, StepSums* sums) const;

private:
    void computeCmaps(int task, const Atoms& atoms, Terms& forces, StepSums* sums) const;

    const Kernels& kernels_;
    std::vector<BondedBatch> batches_;
    const std::vector<Cmap>& cmaps_;
    int cmapTasks_;
    CmapArrays maps_;
};

class Sites {
public:
    Sites(const System& system, const Kernels& kernels);

    // Returns whether every site has moved by less than kMaxMove.
    bool construct(ThreadPool& pool, Atoms& atoms) const;
    // Passes the force on each site to its parents, and returns what that changes in the virial.
    Vec3 passForces(ThreadPool& pool, Atoms& atoms) const;

private:
    const Kernels& kernels_;
    std::vector<std::vector<VirtualSiteOf<float>>> colours_;  // in order; no two sites of one colour share an atom
};

}  // namespace tallymd::cpu
