// Named groups of atoms on the device, and the pull coordinates between them.
#pragma once

#include "kernels/gpu/data/accumulators.h"
#include "kernels/gpu/data/atoms.h"
#include "kernels/physics/pull.h"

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

struct Groups {
    int count, memberCount;
    const GroupMember* members;
    const VectorAnd<int32_t>* axes;  // by group: AtomGroup::axes, and in w its anchor
    Position* anchors;               // by group: where its anchor is at this step
    Float3* offsets;                 // by group: State::groupOffsets
    GroupTurn* turn;
    Accumulator sums;  // under the wide form of the bonded kernel's strategy

    TALLY_INLINE int cells() const { return 2 * 3 * count; }
    TALLY_INLINE int firstCell(int set, int group) const { return 3 * (set * count + group); }
};

struct Pulling {
    static constexpr int kSampledSteps = 4096;  // the host collects the samples at least this often

    int count;
    const PullCoordinate* coordinates;
    PullBias* biases;
    PullSample* samples;  // a ring, so that taking a step again only overwrites its samples
    int64_t interval;
    double timestep;

    TALLY_INLINE int64_t firstSample(int64_t step) const { return step / interval % kSampledSteps * count; }
};

}  // namespace tallymd::gpu
