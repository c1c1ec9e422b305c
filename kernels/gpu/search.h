// The second half of a search: list each group's neighbours.
//
//   Atom j joins group g's row if it is within the Coulomb list radius of one of g's atoms, or within the
//   Lennard-Jones list radius of one when both have Lennard-Jones, and if g owns the pairs with j's group.
//
// Lanes: a team takes a group and narrows down in three stages: a lane a column, a lane a group (by bounding box),
//        a lane an atom.
// Order: survivors are compacted by ballot, in lane order, so the row does not depend on timing or on any capacity.
#pragma once

#include "kernels/gpu/sort.h"

namespace tallymd::gpu {

constexpr int kSearchThreads = 64;

// Of two groups, the owner of their pairs is the one that the other follows within half a turn. Unlike the parity of
// their numbers, this leaves long runs of consecutive slots in a row, whose atomics share memory sectors.
TALLY_DEVICE bool owns(int group, int other, int groups) {
    const int ahead = other - group + (other < group ? groups : 0);
    return 2 * ahead < groups || (2 * ahead == groups && group < other);
}

class RowBuilder {
public:
    static constexpr int kWaiting = 256;  // candidate groups held between the second and third stage
    static constexpr int kPadding = 8;    // after them, for the third stage to read ahead

    TALLY_DEVICE RowBuilder(const Arguments& a, int group, int groups, uint32_t* waiting)
        : a_(a),
          group_(group),
          groups_(groups),
          waiting_(waiting),
          bounds_(a.columns.bounds[group]),
          own_(a.columns.placed[kGroup * group + lane() / 4]),
          ownAtom_(own_.w < 0 ? -1 : a.slots.atom[own_.w >> 1]),
          ljAtoms_(countBits(ballot(own_.w >= 0 && own_.w & 1)) / 4),
          radius_(ljAtoms_ > 0 ? std::fmax(a.list.ljRadius, a.list.coulombRadius) : a.list.coulombRadius),
          reach2_(exclusionReach2()) {}

    // Stage one. Fractional coordinates say which columns, in which periodic images, the group can reach.
    TALLY_DEVICE void visitColumns() {
        const Columns& columns = a_.columns;
        const Lattice<float>& box = a_.box();
        const Bounds span = boundsOf(box.fractional(own_.xyz), own_.w >= 0, kTeam);
        const Float3 margin =
            1.001f * radius_ * Float3{norm(box.inverse[0]), norm(box.inverse[1]), norm(box.inverse[2])};
        const Float3 low = span.low.xyz - margin, high = span.high.xyz + margin;
        const int divisions[3] = {columns.alongA, columns.alongB, 1};
        int first[3], count[3];
        TALLY_UNROLL
        for (int d = 0; d < 3; d++) {
            auto division = [&](float s) {
                return clamped(floorOf(s * float(divisions[d])), -divisions[d], 2 * divisions[d] - 1);
            };
            first[d] = division(low[d]), count[d] = clamped(division(high[d]) - first[d] + 1, 0, 3 * divisions[d]);
        }

        for (int base = 0; base < count[0] * count[1] * count[2]; base += kTeam) {
            int begin = 0, end = 0, shift = 0;  // the groups of this lane's column that lie at the right height
            if (const int n = base + lane(); n < count[0] * count[1] * count[2]) {
                const int line = quotient(n, count[2]), sheet = quotient(line, count[1]);
                const int i = first[0] + sheet, j = first[1] + line - sheet * count[1];
                const int imageA = (i >= columns.alongA) - (i < 0), imageB = (j >= columns.alongB) - (j < 0);
                const int imageC = first[2] + n - line * count[2];
                const int column = (i - imageA * columns.alongA) * columns.alongB + j - imageB * columns.alongB;
                auto layerOf = [&](float s) {
                    return clamped(floorOf((s - float(imageC)) * float(columns.layers)), 0, columns.layers - 1);
                };
                const int32_t* layerStart = columns.layerStart + column * (columns.layers + 1);
                const int start = columns.start[column], places = columns.start[column + 1] - start;
                // Heights are in order only from one run of 32 to the next.
                begin = (start + layerStart[layerOf(low.z)] / kTeam * kTeam) / kGroup;
                end = (start + clamped((layerStart[layerOf(high.z) + 1] + kTeam - 1) / kTeam * kTeam, 0, places)) /
                      kGroup;
                shift = 9 * (imageA + 1) + 3 * (imageB + 1) + imageC + 1;
            }
            const bool useful = begin < end && (owns(group_, begin, groups_) || owns(group_, end - 1, groups_) ||
                                                (begin <= group_ && group_ < end));
            for (uint32_t left = ballot(useful); left != 0; left &= left - 1)
                visitGroups(shuffle(begin, lowestBit(left)), shuffle(end, lowestBit(left)),
                            shuffle(shift, lowestBit(left)));
        }
        visitAtoms();
    }

    // Puts the near entries in front, with their masks, and pads the last batch.
    TALLY_DEVICE Row finish() {
        const int total = near_ + withLj_ + plain_, first = -(near_ + withLj_);
        auto batches = [](int entries) { return (entries + kTeam - 1) / kTeam; };
        if (total > a_.list.capacity || near_ > a_.list.maskCapacity) {
            if (lane() == 0) raise(a_, total > a_.list.capacity ? Fault::kRowFull : Fault::kMasksFull);
            return {};
        }
        int ownAtoms[kGroup];
        TALLY_UNROLL
        for (int i = 0; i < kGroup; i++) ownAtoms[i] = shuffle(ownAtom_, 4 * i);
        for (int n = lane(); n < batches(near_) * kTeam; n += kTeam) {
            if (n < near_) entry(first + n) = mask(n);
            mask(n) = n < near_ ? maskOf(a_.slots.atom[mask(n) >> kShiftBits], ownAtoms) : 0;
        }
        if (total + lane() < batches(total) * kTeam) entry(plain_ + lane()) = kUnusedEntry;
        return {first, batches(near_), batches(near_ + withLj_), int16_t(batches(total)), int16_t(ljAtoms_)};
    }

private:
    TALLY_DEVICE uint32_t& entry(int index) { return a_.list.entry(group_, index); }
    TALLY_DEVICE uint32_t& mask(int index) { return a_.list.mask(group_, index); }

    // No excluded partner of the group is further away than this, so only nearer atoms need a mask.
    TALLY_DEVICE float exclusionReach2() const {
        float reach2 = 0;
        const int end = ownAtom_ < 0 ? 0 : a_.atoms.exclusionStart[ownAtom_ + 1];
        for (int k = ownAtom_ < 0 ? 0 : a_.atoms.exclusionStart[ownAtom_] + lane() % 4; k < end; k += 4) {
            const int partner = a_.atoms.exclusions[k];
            const Position theirs = load(a_.atoms.position[partner]);
            const float r2 = norm2(a_.box().nearest(theirs.xyz - own_.xyz));
            // Beyond the real-space sum nothing would take back the mesh's share of the pair.
            if (r2 > a_.list.longestExclusion * a_.list.longestExclusion &&
                theirs.w * a_.atoms.position[ownAtom_].w != 0)
                raise(a_, Fault::kLongExclusion, ownAtom_, partner);
            reach2 = std::fmax(reach2, r2);
        }
        return teamReduce(reach2, kTeam, [](float p, float q) { return std::fmax(p, q); }) + 1e-3f;
    }

    // Stage two.
    TALLY_DEVICE void visitGroups(int begin, int end, int shift) {
        const Float3 by = load(a_.control->geometry.shifts[shift]).xyz, low = bounds_.low.xyz - by,
                     high = bounds_.high.xyz - by;
        for (int base = begin; base < end; base += kTeam) {
            const int other = clamped(base + lane(), 0, end - 1);
            const Bounds& theirs = a_.columns.bounds[other];
            const Float3 gap = most(most(load(theirs.low).xyz - high, low - load(theirs.high).xyz), {});
            const bool keep = base + lane() < end && norm2(gap) < radius_ * radius_ && owns(group_, other, groups_);
            const int index = append(keep, waitingCount_);
            if (keep) waiting_[index] = other << kShiftBits | shift;
            if (waitingCount_ > kWaiting - kTeam - kPadding) visitAtoms();
        }
    }

    // Stage three. Entries with Lennard-Jones grow down from the ring's zero and the rest grow up from it, so they
    // end up side by side. The near ones wait in the masks' storage.
    TALLY_DEVICE void visitAtoms() {
        // |xi - xj|^2 = (|xi|^2 - 2 xi.xj) + |xj|^2 takes three operations a pair; both are measured from a corner.
        const Float3 local = own_.xyz - bounds_.low.xyz;
        const Position expanded{select(own_.w < 0, Float3{}, -2.0f * local),
                                own_.w < 0 ? kFarAway * kFarAway : norm2(local)};
        Position own[kGroup];
        TALLY_UNROLL
        for (int i = 0; i < kGroup; i++) own[i] = shuffle(expanded, 4 * i);
        const float coulomb2 = a_.list.coulombRadius * a_.list.coulombRadius, lj2 = a_.list.ljRadius * a_.list.ljRadius;
        const int hasLj = ljAtoms_ > 0 ? 1 : 0;

        if (lane() < kPadding) waiting_[waitingCount_ + lane()] = kUnusedEntry;
        teamBarrier();
        const uint32_t* at = waiting_ + lane() / kGroup;
        auto fetch = [&](uint32_t candidate) {
            const auto j = load(a_.columns.placed[kGroup * (candidate >> kShiftBits) + lane() % kGroup]);
            const Float3 shift = load(a_.control->geometry.shifts[candidate & kShiftMask]).xyz;
            return VectorAnd<int32_t>{j.xyz + shift - bounds_.low.xyz, j.w};
        };
        VectorAnd<int32_t> next = fetch(*at);
        for (int left = waitingCount_; left > 0; left -= kTeam / kGroup) {
            const uint32_t candidate = *at;
            const VectorAnd<int32_t> j = next;
            next = fetch(*(at += kTeam / kGroup));
            float nearest[kGroup];  // among the first i + 1 atoms
            TALLY_UNROLL
            for (int i = 0; i < kGroup; i++) {
                const Float3 x = own[i].xyz;
                nearest[i] = madd(x.x, j.xyz.x, madd(x.y, j.xyz.y, madd(x.z, j.xyz.z, own[i].w)));
                if (i > 0) nearest[i] = std::fmin(nearest[i], nearest[i - 1]);
            }
            // Looking at too many of the group's atoms lists a few pairs more, and is cheaper than being exact.
            const float nearestLj = select(ljAtoms_ <= 3, nearest[2], select(ljAtoms_ == 4, nearest[3], nearest[7]));
            const float r2 = nearest[7] + norm2(j.xyz);
            const bool lj = (j.w & hasLj) != 0;
            bool listed = (j.w >= 0) & ((r2 < coulomb2) | (lj & (nearestLj + norm2(j.xyz) < lj2)));
            const uint32_t found = uint32_t(j.w >> 1) << kShiftBits | (candidate & kShiftMask);

            const bool near = listed & ((r2 < reach2_) | (int(candidate >> kShiftBits) == group_));
            if (ballot(near) != 0) {
                const int index = append(near, near_);
                if (near && index < a_.list.maskCapacity) mask(index) = found;
            }
            listed = listed & !near;
            const int ljIndex = append(listed & lj, withLj_), plainIndex = append(listed & !lj, plain_);
            if (listed) entry(lj ? -1 - ljIndex : plainIndex) = found;
        }
        teamBarrier();
        waitingCount_ = 0;
    }

    TALLY_DEVICE uint32_t maskOf(int atom, const int (&ownAtoms)[kGroup]) const {
        auto bitOf = [&](int wanted) {
            uint32_t bit = 0;
            TALLY_UNROLL
            for (int i = 0; i < kGroup; i++) bit = ownAtoms[i] == wanted ? 1u << i : bit;
            return bit;
        };
        uint32_t bits = -bitOf(atom) & 0xff;  // one of the group's own atoms meets only those before it
        const int end = a_.atoms.exclusionStart[atom + 1];
        for (int k = a_.atoms.exclusionStart[atom]; k < end; k++) bits |= bitOf(a_.atoms.exclusions[k]) << kGroup;
        return bits;
    }

    const Arguments& a_;
    int group_, groups_;
    uint32_t* waiting_;
    Bounds bounds_;
    VectorAnd<int32_t> own_;  // four lanes hold each of the group's atoms
    int ownAtom_, ljAtoms_;
    float radius_, reach2_;
    int waitingCount_ = 0, near_ = 0, withLj_ = 0, plain_ = 0;
};

TALLY_KERNEL(kSearchThreads, 10)
void findRows(TALLY_ARGUMENTS(Arguments) a) {
    TALLY_SHARED uint32_t waiting[kSearchThreads / kTeam][RowBuilder::kWaiting];
    const int team = teamInBlock(), group = int(blockIdx.x) * (kSearchThreads / kTeam) + team;
    const int groups = a.columns.start[a.columns.count()] / kGroup;
    Row row{};
    if (group < groups) {
        RowBuilder builder(a, group, groups, waiting[team]);
        builder.visitColumns();
        row = builder.finish();
    }
    if (lane() == 0) a.list.rows[group] = row;
}

}  // namespace tallymd::gpu
