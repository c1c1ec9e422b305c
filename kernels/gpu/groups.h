// The centres of mass of named groups of atoms, for the forces that act on them.
//
//   X = x(anchor) + sum over the atoms of weight * (x - x(anchor))
//
// Each x - x(anchor) is taken in the image that is nearest to X - x(anchor) of the step before, the group's offset.
//
// Reads:  the members, their atoms' slots and positions, and the groups' offsets.
// Writes: the groups' sums and the positions of their anchors. It clears the other set of sums.
// Lanes:  a thread a member. Groups are padded to whole warps, so each warp belongs to one group.
// Sums:   a fixed tree sums each warp, and its first three lanes pass the result to the strategy.
#pragma once

#include "kernels/gpu/sums.h"

namespace tallymd::gpu {

TALLY_KERNEL(kAtomThreads, 1)
void sumGroups(TALLY_ARGUMENTS(Arguments) a) {
    const Groups& groups = a.groups;
    const int index = threadInGrid();
    if (index >= groups.memberCount) return;
    const GroupMember member = load(groups.members[index]);
    const Float3 axes = load(groups.axes[member.group]).xyz;

    awaitInputs(a);
    const int set = groups.turn->next;
    const Position anchor = a.slots.position[a.atoms.slot[member.anchor]];
    const Position own = a.slots.position[a.atoms.slot[member.atom]];
    const Image<float> image = nearestImage(a.box(), own.xyz - anchor.xyz, groups.offsets[member.group], axes);
    if (image.ambiguous) raise(a, Fault::kGroupTooWide, member.anchor, member.atom);
    if (member.isAnchor()) groups.anchors[member.group] = anchor;
    if (index == 0) groups.turn->filled = set;

    const Float3 sum = warpSum(member.weight * image.vector);
    withStrategy(groups.sums.strategy, [&]<class S>(S) {
        auto* cells = static_cast<typename S::Cell*>(groups.sums.cells);
        if (lane() < 3) S::add(cells + groups.firstCell(set, member.group) + lane(), sum[lane()]);
        if (index < 3 * groups.count) cells[groups.firstCell(1 - set, 0) + index] = {};
    });
}

// The rest is for a later kernel, after its awaitInputs. Each thread that has a member must call finishGroups.

// The vector from a group's anchor to its centre.
TALLY_DEVICE Float3 offsetOf(const Arguments& a, int group) {
    const int first = a.groups.firstCell(a.groups.turn->filled, group);
    Float3 sum;
    withStrategy(a.groups.sums.strategy, [&]<class S>(S) {
        const auto* cells = static_cast<const typename S::Cell*>(a.groups.sums.cells) + first;
        TALLY_UNROLL
        for (int d = 0; d < 3; d++) sum[d] = S::template read<float>(cells[d]);
    });
    return sum;
}

// The vector from the centre of one group to that of another, in any image.
TALLY_DEVICE Float3 separation(const Arguments& a, int from, int to) {
    return (a.groups.anchors[to].xyz - a.groups.anchors[from].xyz) + (offsetOf(a, to) - offsetOf(a, from));
}

// After a fault the offsets stay as they are, so that they still choose the right images for the snapshot.
TALLY_DEVICE void finishGroups(const Arguments& a, const GroupMember& member) {
    if (threadInGrid() == 0) a.groups.turn->next = 1 - a.groups.turn->filled;
    if (!member.isAnchor() || a.control->fault.cause != Fault::kNone) return;
    const Float3 offset = offsetOf(a, member.group);
    if (norm2(offset) < kAnyTerm) a.groups.offsets[member.group] = offset;
}

}  // namespace tallymd::gpu
