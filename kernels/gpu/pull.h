// The pull forces (physics/pull.h has their equations). This runs after sumGroups.
//
// Reads:  the groups' sums, and the coordinates with their biases.
// Writes: forces, samples and the groups' offsets, and on a measured step the energy and the virial.
// Lanes:  a thread a member of a group. Each works out its group's coordinates for itself, which is cheaper than a
//         launch in between. The anchor of a coordinate's second group reports that coordinate.
// Sums:   a thread adds its group's coordinates in order, and passes its atom's share to the strategy.
#pragma once

#include "kernels/gpu/groups.h"

namespace tallymd::gpu {

TALLY_DEVICE void reportPull(const Arguments& a, int number, const PullCoordinate& coordinate,
                             const PullResult& result) {
    if (result.ambiguous)
        raise(a, Fault::kPullTooFar, a.groups.axes[coordinate.groups[0]].w, a.groups.axes[coordinate.groups[1]].w);
    if (result.negativeReference) raise(a, Fault::kPullNegative);
    if (Schedule::due(a.pull.interval, result.sample.step))
        a.pull.samples[a.pull.firstSample(result.sample.step) + number] = result.sample;
    if (!a.measuresPotential) return;
    withAdder(a, kBondedKernel, [&](auto& adder) {
        adder.total(kPull, result.energy);
        adder.total(kVirial, result.virial);
    });
}

TALLY_DEVICE void pullMember(const Arguments& a, const GroupMember member) {
    if (member.weight == 0) return;
    const int slot = a.atoms.slot[member.atom];
    Float3 force;
    for (int k = 0; k < a.pull.count; k++) {
        const PullCoordinate coordinate = a.pull.coordinates[k];
        const bool second = member.group == coordinate.groups[1];
        if (!second && member.group != coordinate.groups[0]) continue;
        const Float3 apart = separation(a, coordinate.groups[0], coordinate.groups[1]);
        const PullResult result = evaluatePull(coordinate, a.pull.biases[k], apart, a.box(), a.step(), a.pull.timestep);
        force += (second ? member.weight : -member.weight) * result.force;
        if (second && member.isAnchor()) reportPull(a, k, coordinate, result);
    }
    withAdder(a, kBondedKernel, [&](auto& adder) { adder.force(slot, force); });
}

TALLY_KERNEL(kAtomThreads, 1)
void pullForces(TALLY_ARGUMENTS(Arguments) a) {
    if (threadInGrid() >= a.groups.memberCount) return;
    const GroupMember member = load(a.groups.members[threadInGrid()]);

    awaitInputs(a);
    pullMember(a, member);
    finishGroups(a, member);
}

}  // namespace tallymd::gpu
