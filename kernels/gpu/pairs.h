// Short-range forces: Lennard-Jones and the real-space part of Coulomb's law (physics/pair.h).
//
//   F_i = sum over j of s(r_ij) (x_i - x_j), and the opposite on j; each pair is listed once.
//
// Lanes: a team holds one group's eight i-atoms in shared memory and walks along the group's row, each lane taking one
//        j-atom at a time and meeting all eight with it. Where a row is shared, team p takes every so-many-th batch.
// Sums:  a lane adds a j-atom's eight terms in order and hands the result to the strategy. It keeps the i-atoms' terms
//        in registers, in row order; at the end a fixed tree sums them over the team, and they go to the strategy.
#pragma once

#include <type_traits>

#include "kernels/gpu/sums.h"

namespace tallymd::gpu {

constexpr int kPairThreads = 128;

// What one instantiation can do. They all give the same force bits, so measuring never changes a trajectory.
template <bool Short, bool MaySwitch, bool Measures>
struct PairVariant {
    static constexpr bool kShort = Short;  // the polynomial has few terms and is centred on 0
    static constexpr bool kMaySwitch = MaySwitch, kMeasures = Measures;
};

struct OwnAtoms {
    Words<4> position[kGroup];  // of Position, whose constructor shared memory does not allow
    alignas(16) uint32_t tableRow[kGroup];
};

struct Neighbour {
    uint32_t entry;
    Position position;  // of the image that the entry names
    uint32_t type;
};

struct PairSums {
    Float3 own[kGroup];
    float coulomb = 0, lennardJones = 0;
    Float3 virial;
};

// One j-atom against the group, whose first LjAtoms atoms may have Lennard-Jones. Returns the force on j.
template <class Variant, int LjAtoms>
TALLY_DEVICE Float3 meetGroup(const Arguments& a, const OwnAtoms& own, const Neighbour& j, uint32_t mask,
                              PairSums& sums) {
    const PairParameters& p = a.pair;
    Float3 fj;
    TALLY_UNROLL
    for (int i = 0; i < kGroup; i++) {
        const bool skipped = mask >> i & 1, excluded = mask >> (kGroup + i) & 1;
        const Position xi = bitsAs<Position>(own.position[i]);
        const Float3 d = xi.xyz - j.position.xyz;
        const float r2 = norm2(d), inverse = excluded ? 0 : inverseSqrt(r2), qq = xi.w * j.position.w;
        const float smooth = Variant::kShort ? polynomial<kFewTerms>(p.smoothForce, r2)
                                             : polynomial<kMostTerms>(p.smoothForce, r2 - p.centre);
        float s = qq * madd(inverse * inverse, inverse, smooth);
        bool inside = r2 < p.coulombRadius2 && !skipped;
        if (Variant::kMeasures && inside) sums.coulomb += qq * coulombEnergy(p, r2, inverse);
        if (i < LjAtoms) {
            const PairTerm lj =
                lennardJones<Variant::kMaySwitch>(p, load(a.list.lennardJones[own.tableRow[i] + j.type]), r2, inverse);
            s = inside ? s + lj.scale : lj.scale;
            inside = r2 < p.cutoff2 && !skipped;
            if (Variant::kMeasures && inside && !excluded) sums.lennardJones += lj.energy;
        }
        accumulateIf(inside, s, d, sums.own[i], fj);
        if (Variant::kMeasures && inside) sums.virial = madd(s, times(d, d), sums.virial);
    }
    return fj;
}

// Sums each of the eight forces over the team, and returns that of atom lane() / 4. At each of the first three levels
// a lane keeps one half of its array and hands over the other, which takes 9 shuffles a component instead of 40.
TALLY_DEVICE Float3 sumOwnForces(Float3 (&f)[kGroup]) {
    TALLY_UNROLL
    for (int half = kGroup / 2; half > 0; half /= 2) {
        const bool upper = lane() & 4 * half;
        TALLY_UNROLL
        for (int k = 0; k < kGroup / 2; k++) {
            if (k >= half) continue;
            const Float3 low = f[k], high = f[k + half];
            f[k] = select(upper, high, low) + exchange(select(upper, low, high), 4 * half);
        }
    }
    return teamSum(f[0], 4);
}

// The plain variant gets 80 registers. On an H100, 64, 72 and 96 are each 2 to 5% slower.
template <class S, class Variant>
TALLY_KERNEL(kPairThreads, Variant::kMeasures    ? 4
                           : Variant::kMaySwitch ? 5
                                                 : 6)
void pairForces(TALLY_ARGUMENTS(Arguments) a) {
    TALLY_SHARED OwnAtoms ownOfTeam[kPairThreads / kTeam];
    const PairList& list = a.list;
    const int team = teamInBlock(), task = int(blockIdx.x) * (kPairThreads / kTeam) + team;
    const int group = task >> list.partsLog2, parts = 1 << list.partsLog2;
    const Row row = load(list.rows[group]);
    const int ownSlot = load(list.groupSlots[kGroup * group + lane() / 4]);
    int batch = task & (parts - 1);
    if (batch >= row.end) return;

    // The entries are fetched two batches ahead and the atoms one. Whatever lies past a row's end is a valid entry.
    uint32_t at = row.first + batch * kTeam + lane();
    auto nextEntry = [&] {
        const uint32_t entry = load(list.entry(group, at));
        at += parts * kTeam;
        return entry;
    };
    auto fetch = [&](uint32_t entry, bool withType) {
        const uint32_t slot = entry >> kShiftBits;
        const Position position = load(a.slots.position[slot]);
        const Float3 shift = load(a.control->geometry.shifts[entry & kShiftMask]).xyz;
        return Neighbour{entry, {position.xyz + shift, position.w}, withType ? uint32_t(load(a.slots.type[slot])) : 0};
    };
    const uint32_t firstEntry = nextEntry();
    uint32_t entry = nextEntry();
    const Position ownPosition = load(a.slots.position[ownSlot]);
    const int ownType = load(a.slots.type[ownSlot]);
    Neighbour next = fetch(firstEntry, true);
    OwnAtoms& own = ownOfTeam[team];
    if (lane() % 4 == 0)
        own.position[lane() / 4] = bitsAs<Words<4>>(ownPosition), own.tableRow[lane() / 4] = ownType * list.types;
    teamBarrier();

    Adder<S> adder(a, kNonbondedKernel);
    PairSums sums;
    auto walk = [&]<int LjAtoms>(int end, bool masked, std::integral_constant<int, LjAtoms>) {
        TALLY_NO_UNROLL
        for (; batch < end; batch += parts) {
            rereadShared();
            const uint32_t mask = masked ? load(list.mask(group, batch * kTeam + lane())) : 0;
            const Neighbour j = next;
            next = fetch(entry, LjAtoms > 0), entry = nextEntry();
            adder.force(j.entry >> kShiftBits, meetGroup<Variant, LjAtoms>(a, own, j, mask, sums));
        }
    };
    // In water a third of the atoms have Lennard-Jones, so half the group nearly always suffices.
    if (row.ljAtoms <= kGroup / 2) {
        walk(row.maskedEnd, true, std::integral_constant<int, kGroup / 2>{});
        walk(row.ljEnd, false, std::integral_constant<int, kGroup / 2>{});
    } else {
        walk(row.maskedEnd, true, std::integral_constant<int, kGroup>{});
        walk(row.ljEnd, false, std::integral_constant<int, kGroup>{});
    }
    walk(row.end, false, std::integral_constant<int, 0>{});

    const Float3 force = sumOwnForces(sums.own);
    if (lane() % 4 < 3) adder.force(ownSlot, lane() % 4, force[lane() % 4]);
    if (Variant::kMeasures && a.measuresPotential) {
        adder.teamTotal(kCoulombTerm, sums.coulomb);
        adder.teamTotal(kLj, sums.lennardJones);
        adder.teamTotal(kVirial, sums.virial);
    }
}

}  // namespace tallymd::gpu
