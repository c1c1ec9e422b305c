// Puts a system on a device: sizes and fills every array of kernels/gpu/data.h.
#pragma once

#include "kernels/gpu/data.h"
#include "src/backend/gpu/device.h"
#include "src/plan/plan.h"

inline double tune(const char* name, double otherwise) {
    const char* v = getenv(name);
    return v ? atof(v) : otherwise;
}

namespace tallymd::gpu {

struct Layout {
    static constexpr int kRecords = 4096;  // the host collects them at least this often

    Arguments arguments{};
    int listedTerms = 0, coupledPacks = 0;
    // Places in kFusedSizes, of the a axis and of the other two; -1 where a library does the transforms.
    int fusedColumns = -1, fusedPlanes = -1;
    int columnBlocks = 0;

    Layout(Device& device, const System& system, const Plan& plan, const Accumulation& accumulation);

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
    void placeGrid(Device& device, const System& system, const Plan& plan);
    void placeSums(Device& device, const Accumulation& accumulation);

    std::vector<std::pair<void*, size_t>> sums_;
};

}  // namespace tallymd::gpu
