// The end of a measured step: add up its totals, record it, and apply the couplings (physics/coupling.h).
//
// Reads:  the totals and the coupling parameters.
// Writes: a record and the box; `rescale` writes positions and velocities. It clears the totals.
// Lanes:  one block. Each warp sums some of the totals; one thread then does the thermodynamics in double precision.
//         `sumSubgroups` and `rescale` take a slot a thread.
// Sums:   a lane adds four stripes in order, and a fixed tree sums the lanes. A subgroup's sums reach the
//         totals as in update.h.
#pragma once

#include "kernels/gpu/sums.h"

namespace tallymd::gpu {

constexpr int kCoupleThreads = 256;

// Runs only where there are several subgroups.
TALLY_KERNEL(kAtomThreads, 1)
void sumSubgroups(TALLY_ARGUMENTS(Arguments) a) {
    const int slot = threadInGrid();
    const Velocity after = a.slots.velocity[slot];
    const int own = after.w != 0 ? a.subgroups.of[a.slots.atom[slot]] : -1;
    MotionSums ofAtom;
    if (own >= 0) ofAtom.add(1 / after.w, a.subgroups.velocityBefore[slot].xyz, after.xyz);
    Adder<AnyStrategy> adder(a, kNonbondedKernel);
    for (int s = 0; s < a.subgroups.totals / kSubgroupTotals; s++) {
        if (ballot(own == s) == 0) continue;
        const MotionSums sums = own == s ? ofAtom : MotionSums{};
        const int first = kTotals + s * kSubgroupTotals;
        adder.warpTotal(first, Float3{trace(sums.kineticBefore), trace(sums.kineticAfter), sums.kineticExcess});
        adder.warpTotal(first + 3, sums.momentum);
    }
}

// It also clears the stripes.
TALLY_DEVICE void takeTotals(const Arguments& a, double* total) {
    for (int which = warpInBlock(); which < kTotals + a.subgroups.totals; which += kCoupleThreads / kWarpSize) {
        double sum = 0;
        for (int n = 0; n < a.sums.distinctCount; n++)
            withStrategy(a.sums.distinct[n].strategy, [&]<class S>(S) {
                using Wide = WideOf<S>;
                auto* cells = static_cast<typename Wide::Cell*>(a.sums.distinct[n].totals) + which * kStripes;
                TALLY_UNROLL
                for (int first = 0; first < kStripes; first += kWarpSize)
                    sum += Wide::template read<double>(cells[first + lane()]);
                TALLY_UNROLL
                for (int first = 0; first < kStripes; first += kWarpSize) cells[first + lane()] = {};
            });
        sum = warpSum(sum);
        if (lane() == 0) total[which] = sum;
    }
    syncBlock();
}

// Without a measured motion this is a single-point evaluation, and the host wants only the sums.
TALLY_KERNEL(kCoupleThreads, 1)
void finishStep(TALLY_ARGUMENTS(Arguments) a) {
    TALLY_SHARED double total[kTotals + kMaxGroups * kSubgroupTotals];
    takeTotals(a, total);
    if (threadIdx.x != 0) return;
    auto vectorAt = [&](int first) { return Vec3{total[first], total[first + 1], total[first + 2]}; };
    StepSums sums{.virial = vectorAt(kVirial),
                  .kineticBefore = vectorAt(kKineticBefore),
                  .kineticAfter = vectorAt(kKineticAfter),
                  .momentum = vectorAt(kMomentum),
                  .kineticExcess = total[kKineticExcess]};
    TALLY_UNROLL
    for (int term = 0; term < kTerms; term++) sums.energy.term[term] = total[term];
    Control& control = *a.control;
    control.sums = sums;
    if (control.totalTooLarge != 0) raise(a, FaultCause::kTotalOverflow);
    if (!a.measuresMotion || control.fault.cause != FaultCause::kNone) return;

    static_assert(sizeof(SubgroupSums) == kSubgroupTotals * sizeof(double));
    auto* const bySubgroup = reinterpret_cast<SubgroupSums*>(total + kTotals);
    if (a.subgroups.totals == 0) bySubgroup[0] = sums.asSubgroup();
    const Thermodynamics& plan = *a.thermodynamics;
    double work = control.couplingWork;
    const Record record = makeRecord(plan.coupling, plan.schedule, plan.volumeTerms, sums, bySubgroup,
                                     control.geometry.box, work, a.step());
    couple(plan.coupling, plan.schedule, bySubgroup, record, work, control.pressureNoise, control.scaling);
    const Box box = control.geometry.box.scaled(control.scaling.position);
    if (!(std::fabs(record.conserved + work) + box.volume() < kAnyTerm)) {
        raise(a, FaultCause::kNotFinite);
    } else if (Schedule::due(plan.schedule.barostat, record.step) && box.minWidth() < plan.minWidth) {
        if (raise(a, FaultCause::kBoxTooSmall)) control.fault.box = box;
    } else {
        if (Schedule::due(plan.schedule.record, record.step)) a.records[control.records++] = record;
        if (Schedule::due(plan.schedule.barostat, record.step)) control.geometry.set(box);
        control.couplingWork = work;
    }
}

TALLY_KERNEL(kAtomThreads, 1)
void rescale(TALLY_ARGUMENTS(Arguments) a) {
    const Scaling& scaling = a.control->scaling;
    const int slot = threadInGrid();
    const Position position = a.slots.position[slot];
    const Velocity velocity = a.slots.velocity[slot];
    if (a.control->fault.cause != FaultCause::kNone) return;
    if (velocity.w == 0) {  // unused, frozen, or a virtual site, which is constructed next
        const int atom = a.atoms.frozenPosition ? a.slots.atom[slot] : -1;
        if (atom >= 0)
            a.slots.position[slot].xyz = scaling.ofFrozen(position.xyz, a.atoms.frozenPosition[atom], a.box());
        return;
    }
    const int s = a.subgroups.totals > 0 ? a.subgroups.of[a.slots.atom[slot]] : 0;
    // A factor near 1 keeps more digits as its difference from 1.
    auto scaled = [](Float3 v, Vec3 factor) { return v + times((factor - Vec3{1, 1, 1}).as<float>(), v); };
    a.slots.position[slot] = {scaled(position.xyz, scaling.position), position.w};
    a.slots.velocity[slot] = {scaled(velocity.xyz - scaling.drift[s].as<float>(), scaling.velocity[s]), velocity.w};
}

}  // namespace tallymd::gpu
