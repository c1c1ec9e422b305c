// Puts a system on a device: sizes and fills every array of kernels/gpu/data.h.
#pragma once

#include "kernels/gpu/data.h"
#include "src/backend/gpu/device.h"
#include "src/plan/plan.h"

namespace tallymd::gpu {

struct Layout {
    static constexpr int kRecords = 4096;  // the host collects them at least this often

    Arguments arguments{};
    int listedTerms = 0, coupledPacks = 0, coupledSharedBytes = 0;
    // Places in kFusedSizes, of the a axis and of the other two; -1 where a library does the transforms.
    int fusedColumns = -1, fusedPlanes = -1;
    int columnBlocks = 0;
    // Whether the pair kernel takes longer than the PME chain beside it. On an H100 it does from about 100,000 atoms.
    bool pairsLonger = false;

    // `mayFuse` false leaves every grid to the library.
    Layout(Device& device, const System& system, const Plan& plan, const Accumulation& accumulation,
           bool mayFuse = true);

    // Zeroes all that a step leaves zero, as it may not be after a fault.
    void clearSums(Device& device) const;
    // Doubles whatever the fault says was full.
    void makeRoom(Device& device, Fault::Cause cause);

private:
    void placeAtoms(Device& device, const System& system, const Plan& plan);
    void placeSearch(Device& device, const Plan& plan);
    void allocateLists(Device& device);
    void placeListed(Device& device, const System& system, const Plan& plan);
    void placeCoupled(Device& device, const Plan& plan);
    void placeGrid(Device& device, const System& system, const Plan& plan, bool mayFuse);
    void placeSums(Device& device, const Accumulation& accumulation);

    std::vector<std::pair<void*, size_t>> sums_;
};

}  // namespace tallymd::gpu
