// The leap-frog step for atoms whose constraints form chains or rings. It is much slower than update.h.
//
//   SHAKE: go over the constraints again and again, each time restoring one length along the old bond.
//
// Lanes: a block takes a pack of whole clusters; its threads take the atoms, then the constraints of one colour.
// Sums:  no two constraints of a colour share an atom and the colours go in turn, so the corrections need no atomics
//        and have a fixed order. Totals go as in update.h.
#pragma once

#include "kernels/gpu/update.h"

namespace tallymd::gpu {

constexpr int kCoupledThreads = 256;

// Corrects the pack's moves and velocities. Returns this thread's share of the sum of m x correction.
TALLY_DEVICE Float3 relaxPack(const Arguments& a, float velocityPerCorrection) {
    TALLY_SHARED int teamsUnsatisfied;
    const Coupled& c = a.coupled;
    const int t = int(threadIdx.x), pack = int(blockIdx.x);
    Float3 moment;
    if (t == 0) teamsUnsatisfied = 0;
    blockBarrier();
    for (int sweep = 0;; sweep++) {
        int unsatisfied = -1;
        for (int colour = c.colourStart[pack]; colour < c.colourStart[pack + 1]; colour++) {
            for (int n = c.constraintStart[colour] + t; n < c.constraintStart[colour + 1]; n += kCoupledThreads) {
                const ConstraintOf<float> constraint = c.constraints[n];
                Coupled::Mover &i = c.movers[constraint.atoms[0]], &j = c.movers[constraint.atoms[1]];
                const Float3 bond = c.bond[n], moveI = i.move, moveJ = j.move;
                const float weightI = i.inverseMass, weightJ = j.inverseMass;
                bool satisfied = false;
                const Float3 impulse =
                    relaxConstraint(constraint.length, weightI + weightJ, bond, bond + (moveJ - moveI), satisfied);
                i.move = madd(-weightI, impulse, moveI), j.move = madd(weightJ, impulse, moveJ);
                moment += times(bond, impulse);
                if (!satisfied) unsatisfied = constraint.atoms[0];
            }
            blockBarrier();
        }
        if (ballot(unsatisfied >= 0) != 0 && lane() == 0) increase(&teamsUnsatisfied, 1);
        blockBarrier();
        const bool done = teamsUnsatisfied == 0;
        blockBarrier();
        if (t == 0) teamsUnsatisfied = 0;
        if (sweep == kMostSweeps && unsatisfied >= 0) raise(a, Fault::kConstraint, c.atoms[unsatisfied]);
        if (done || sweep == kMostSweeps) break;
    }
    for (int n = c.atomStart[pack] + t; n < c.atomStart[pack + 1]; n += kCoupledThreads) {
        Coupled::Mover& m = c.movers[n];
        m.velocity = madd(velocityPerCorrection, m.move - m.freeMove, m.velocity);
    }
    return moment;
}

TALLY_KERNEL(kCoupledThreads, 1)
void updateCoupled(TALLY_ARGUMENTS(Arguments) a) {
    const Coupled& c = a.coupled;
    const Integrator& with = a.integrator;
    const int t = int(threadIdx.x), pack = int(blockIdx.x);
    auto forEachAtom = [&](auto visit) {
        for (int n = c.atomStart[pack] + t; n < c.atomStart[pack + 1]; n += kCoupledThreads)
            visit(c.atoms[n], a.atoms.slot[c.atoms[n]], c.movers[n]);
    };

    forEachAtom([&](int atom, int slot, Coupled::Mover& m) {
        Float3 force[1];
        takeForces(a, {slot}, force);
        const Velocity before = a.slots.velocity[slot];
        const Float3 velocity = madd(with.timestep * before.w, force[0], before.xyz), move = with.timestep * velocity;
        m = {move, move, velocity, before.w};
        if (const Fault::Cause cause = judge(force[0], before.xyz, before.w, move, with.timestep))
            raise(a, cause, atom);
    });
    const int first = c.constraintStart[c.colourStart[pack]], end = c.constraintStart[c.colourStart[pack + 1]];
    for (int n = first + t; n < end; n += kCoupledThreads) {
        auto positionOf = [&](int k) { return a.slots.position[a.atoms.slot[c.atoms[c.constraints[n].atoms[k]]]].xyz; };
        c.bond[n] = a.box().nearest(positionOf(1) - positionOf(0));
    }

    MotionSums sums;
    sums.virial = (with.inverseTimestep * with.inverseTimestep) * relaxPack(a, with.inverseTimestep);
    if (with.langevin()) {
        forEachAtom([&](int atom, int, Coupled::Mover& m) {
            const Float3 change = with.langevinChange(m.velocity, m.inverseMass, atom, a.step());
            m.velocity += change;
            m.move = m.freeMove = madd(0.5f * with.timestep, change, m.move);
        });
        relaxPack(a, 2 * with.inverseTimestep);
    }

    forEachAtom([&](int atom, int slot, const Coupled::Mover& m) {
        sums.add(1 / m.inverseMass, a.slots.velocity[slot].xyz, m.velocity);
        if (norm2(m.move) < kLargestMove * kLargestMove) {
            a.slots.position[slot].xyz += m.move, a.slots.velocity[slot].xyz = m.velocity;
        } else {
            raise(a, Fault::kConstraint, atom);
        }
    });
    if (a.measuresMotion) addMotionTotals(a, sums);
}

}  // namespace tallymd::gpu
