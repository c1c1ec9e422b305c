// Named groups of atoms on the device, and the pull coordinates between them.
#pragma once

#include "kernels/forces/pull/physics.h"
#include "kernels/gpu/data.h"

namespace tallymd::gpu {

struct alignas(16) GroupMember {
    int32_t atom, group, anchor;
    float weight;  // its share in the group's centre; 0 in the members that pad a group to whole warps

    TALLY_INLINE bool isAnchor() const { return atom == anchor && weight != 0; }
};

// No kernel could clear the sums while others still read them, so there are two sets of cells, which take turns.
struct GroupTurn {
    int32_t next;    // the set to add into
    int32_t filled;  // the set to read
};

struct PullData {
    int groupCount, memberCount, coordinateCount;
    const GroupMember* members;
    const PullCoordinate* coordinates;
    const VectorAnd<int32_t>* axes;  // by group: AtomGroup::axes, and in w its anchor
    Position* anchors;               // by group: where its anchor is at this step
    GroupTurn* turn;
    Accumulator sums;  // three cells for each group, in two sets

    TALLY_INLINE int firstCell(int set, int group) const { return 3 * (set * groupCount + group); }
};

using PullArguments = ForceArguments<PullData>;

}  // namespace tallymd::gpu
