// The end of a measured step: add up its totals, record it, and apply the couplings (physics/coupling.h).
//
// Reads:  the totals and the coupling parameters.
// Writes: a record and the box; `rescale` writes positions and velocities. It clears the totals.
// Lanes:  one block. Each warp sums some of the totals; one thread then does the thermodynamics in double precision.
//         `rescale` takes a slot a thread.
// Sums:   a lane adds four stripes in order, and a fixed tree sums the lanes.
#pragma once

#include "kernels/gpu/sums.h"

namespace tallymd::gpu {

constexpr int kCoupleThreads = 256;

// It also clears the stripes. Only thread 0's result is complete.
TALLY_DEVICE StepSums takeTotals(const Arguments& a) {
    TALLY_SHARED double total[kTotals];
    for (int which = warpInBlock(); which < kTotals; which += kCoupleThreads / kWarpSize) {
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
    auto vectorAt = [&](int first) { return Vec3{total[first], total[first + 1], total[first + 2]}; };
    StepSums sums{{}, vectorAt(kVirial), vectorAt(kKineticBefore), vectorAt(kKineticAfter), vectorAt(kMomentum)};
    TALLY_UNROLL
    for (int term = 0; term < kTerms; term++) sums.energy.term[term] = total[term];
    return sums;
}

// Without a measured motion this is a single-point evaluation, and the host wants only the sums.
TALLY_KERNEL(kCoupleThreads, 1)
void finishStep(TALLY_ARGUMENTS(Arguments) a) {
    const StepSums sums = takeTotals(a);
    if (threadIdx.x != 0) return;
    Control& control = *a.control;
    control.sums = sums;
    control.scaling = {};
    if (control.totalTooLarge != 0) raise(a, FaultCause::kTotalOverflow);
    if (!a.measuresMotion || control.fault.cause != FaultCause::kNone) return;

    const Thermodynamics plan = *a.thermodynamics;
    double work = control.couplingWork;
    const Record record = makeRecord(plan.coupling, plan.volumeTerms, sums, control.geometry.box, work, a.step());
    const Scaling scaling = couple(plan.coupling, plan.schedule, sums, record, work);
    const Box box = control.geometry.box.scaled(scaling.position);
    if (!(std::fabs(record.conserved + work) + box.volume() < kAnyTerm)) {
        raise(a, FaultCause::kNotFinite);
    } else if (Schedule::due(plan.schedule.barostat, record.step) && box.minWidth() < plan.minWidth) {
        if (raise(a, FaultCause::kBoxTooSmall)) control.fault.box = box;
    } else {
        if (Schedule::due(plan.schedule.record, record.step)) a.records[control.records++] = record;
        if (Schedule::due(plan.schedule.barostat, record.step)) control.geometry.set(box);
        control.scaling = scaling;
        control.couplingWork = work;
    }
}

TALLY_KERNEL(kAtomThreads, 1)
void rescale(TALLY_ARGUMENTS(Arguments) a) {
    const Scaling& scaling = a.control->scaling;
    const int slot = threadInGrid();
    const Position position = a.slots.position[slot];
    const Velocity velocity = a.slots.velocity[slot];
    if (velocity.w == 0) return;  // unused, or a virtual site
    // A factor near 1 keeps more digits as its difference from 1.
    auto scaled = [](Float3 v, Vec3 factor) { return v + times((factor - Vec3{1, 1, 1}).as<float>(), v); };
    a.slots.position[slot] = {scaled(position.xyz, scaling.position), position.w};
    a.slots.velocity[slot] = {scaled(velocity.xyz - scaling.drift.as<float>(), scaling.velocity), velocity.w};
}

}  // namespace tallymd::gpu
