// The end of a measured step: from the step's sums to its record and to the factors of the thermostat and the barostat.
//
//   v-rescale (Bussi, Donadio and Parrinello 2007), with N degrees of freedom, c = exp(-t/tau), K0 = N kT / 2:
//       K' = (sqrt(c K) + R sqrt((1 - c) K0 / N))^2 + (1 - c) K0 / N * chi^2(N - 1)
//   c-rescale (Bernetti and Bussi 2020), with compressibility b:
//       d ln V = -(b t / tau) (P0 - P) + sqrt(2 kT b t / (V tau)) R
//
// t is the time between two couplings and R a normal deviate. The factors apply at once, to x(n+1), v(n+1/2) and
// the box. Constrained bonds are scaled with all else, and the next step restores them.
//
// Two corrections remove the bias of finite steps:
//
//   Leap-frog's half-step kinetic energy is too high by the sum of m (v(n+1/2) - v(n-1/2))^2 / 24, so a thermostat
//   that holds it leaves slow motions too cold. The corrected kinetic energy lacks that term. The pressure keeps it,
//   as the virial of a stiff bond has the same excess.
//   The pressure's own fluctuations move the box too, so the barostat's noise supplies only the rest of the mean
//   square step. With u the pressure's push in units of the noise's width, R has the covariance 1 - <u u^T>.
#pragma once

#include "kernels/physics/observables.h"
#include "kernels/physics/random.h"

namespace tallymd {

// Terms that depend on the volume alone. The virial is W_d = sum of x_d F_d = -dU / d(strain d).
struct VolumeTerms {
    double coulombSelf = 0;
    double background = 0;          // the energy of a net charge's neutralising background is background / V
    double dispersionConstant = 0;  // the dispersion correction is dispersionConstant + dispersion / V
    double dispersion = 0;
    double dispersionVirial = 0;  // it adds dispersionVirial / V to each W_d

    TALLY_INLINE void addTo(double volume, Energies& energy, Vec3& virial) const {
        energy.term[kCoulombTerm] += coulombSelf + background / volume;
        energy.term[kDispersion] += dispersionConstant + dispersion / volume;
        const double each = (background + dispersionVirial) / volume;
        virial += {each, each, each};
    }
};

// Of Langevin dynamics, with c = exp(-dt / tau): c - 1 and (1 - c^2) kT.
struct Friction {
    float damping = 0, noise2 = 0;

    bool operator==(const Friction&) const = default;
};

// Atoms with a thermostat of their own. Without groups, one holds all atoms.
struct ThermostatGroup {
    double temperature = 0;
    double tau = 0;  // infinite if the group is not coupled
    double degreesOfFreedom = 0;
};

// The atoms that share both their thermostat group and their centre-of-mass group.
struct Subgroup {
    int32_t group = 0, comGroup = 0;
    double mass = 0;
    double inverseComMass = 0;  // of its whole centre-of-mass group; 0 if the atoms are in none
    Friction friction;
};

struct CouplingParameters {
    RandomKey key;
    double timestep = 0;
    int64_t degreesOfFreedom = 0;
    Vec3 momentumAxes{1, 1, 1};  // 1 on each axis along which the motion of the centre of mass is removed
    bool langevin = false, correctsKinetic = false, correctsNoise = false;
    double temperature = 0;  // of the barostat's noise
    double pressure = 0, barostatTime = 0;
    Vec3 compressibility;
    int32_t jointAxes = 3;  // how many axes, from x on, scale together; each of the others scales by itself
    int32_t groupCount = 1, subgroupCount = 1;
    ThermostatGroup groups[kMaxGroups];
    Subgroup subgroups[kMaxGroups];
};

// The barostat's running mean of u u^T, divided by its interval. Axes that scale together have one row.
struct PressureNoise {
    Vec3 rows[3];
};

// Sums over the atoms of a subgroup during one step.
struct SubgroupSums {
    double kineticBefore = 0, kineticAfter = 0, kineticExcess = 0;
    Vec3 momentum;
};

template <class T>
TALLY_INLINE T trace(Vector3<T> v) {
    return v.x + v.y + v.z;
}

// Sums over all atoms during one step.
struct StepSums {
    Energies energy;                   // without the volume terms
    Vec3 virial;                       // of forces and constraints, likewise
    Vec3 kineticBefore, kineticAfter;  // m v_d^2 / 2 at n - 1/2 and n + 1/2
    Vec3 momentum;                     // at n + 1/2
    double kineticExcess = 0;          // what the corrected kinetic energy lacks

    TALLY_INLINE SubgroupSums asSubgroup() const {
        return {trace(kineticBefore), trace(kineticAfter), kineticExcess, momentum};
    }
};

// x <- position x;  box <- position box;  v <- velocity (v - drift), by subgroup. All go component by component.
struct Scaling {
    Vec3 position;
    Vec3 drift[kMaxGroups], velocity[kMaxGroups];

    // A frozen atom stays at `start`. If x is an image of that, only the box vectors between the two scale.
    TALLY_INLINE Float3 ofFrozen(Float3 x, Float3 start, const Lattice<float>& scaledBox) const {
        const Float3 boxVectors = x - start - scaledBox.nearest(x - start);
        const Vec3 grown{1 - 1 / position.x, 1 - 1 / position.y, 1 - 1 / position.z};
        return x + times(grown.as<float>(), boxVectors);
    }
};

TALLY_INLINE double rescaledKinetic(const CouplingParameters& coupling, int group, double kinetic, double time,
                                    int64_t step) {
    const ThermostatGroup& own = coupling.groups[group];
    const Random random({coupling.key.seed + group, coupling.key.replica}, Purpose::kThermostat, step);
    const double c = std::exp(-time / own.tau), share = (1 - c) * kBoltzmann * own.temperature / 2;
    const double root = std::sqrt(c * kinetic) + random.normals<double>(0).scalar * std::sqrt(share);
    return root * root + share * random.chiSquared(own.degreesOfFreedom - 1);
}

// Gives independent deviates the covariance 1 - <u u^T>, through its Cholesky factor, and then adds u to that mean.
TALLY_INLINE Vec3 remainingNoise(Vec3 deviates, Vec3 u, double interval, PressureNoise& mean) {
    constexpr double kWeight = 0.01;  // the mean is over about 100 couplings
    constexpr double kLargest2 = 16;  // a larger push is no fluctuation, and counts only as much as this
    constexpr double kLeastPivot = 0.1;
    const double weight = kWeight / (interval * std::fmax(1.0, norm2(u) / kLargest2));
    Vec3 factor[3];
    TALLY_UNROLL
    for (int i = 0; i < 3; i++) {
        TALLY_UNROLL
        for (int j = 0; j < i; j++)
            if (factor[j][j] > kLeastPivot)
                factor[i][j] = (-interval * mean.rows[i][j] - dot(factor[i], factor[j])) / factor[j][j];
        factor[i][i] = std::sqrt(std::fmax(1 - interval * mean.rows[i][i] - norm2(factor[i]), 0.0));
        mean.rows[i] = (1 - kWeight) * mean.rows[i] + weight * u[i] * u;
    }
    return {dot(factor[0], deviates), dot(factor[1], deviates), dot(factor[2], deviates)};
}

// The logarithm of the factor on each axis.
TALLY_INLINE Vec3 barostatStrain(const CouplingParameters& coupling, const Record& record, double interval,
                                 PressureNoise& pressureNoise) {
    const int joint = coupling.jointAxes;
    const Vec3 p = record.pressure;
    const double ofJoint = joint == 3 ? trace(p) / 3 : joint == 2 ? (p.x + p.y) / 2 : p.x;
    // Component 0 is for the joint axes, which take joint / 3 of the volume's mobility. The other axes follow it.
    Vec3 push, width, u;
    for (int k = 0; k <= 3 - joint; k++) {
        const int axis = joint - 1 + k;
        const double mobility = coupling.compressibility[axis] * (interval * coupling.timestep) / coupling.barostatTime;
        const double variance = 2 * kBoltzmann * coupling.temperature * kBarPerEnergyDensity * mobility / record.volume;
        push[k] = -mobility / 3 * (coupling.pressure - (k == 0 ? ofJoint : p[axis]));
        width[k] = std::sqrt(variance / (k == 0 ? 3 * joint : 3));
        u[k] = width[k] > 0 ? push[k] / width[k] : 0;
    }
    Vec3 deviates = Random(coupling.key, Purpose::kBarostat, record.step).normals<double>(0).vector;
    if (coupling.correctsNoise) deviates = remainingNoise(deviates, u, interval, pressureNoise);
    const Vec3 strain = push + times(width, deviates);
    return {strain.x, joint > 1 ? strain.x : strain.y, strain[3 - joint]};
}

// The record's potential is complete only on a recorded step, and its pressure only on those and the barostat's.
TALLY_INLINE Record makeRecord(const CouplingParameters& coupling, const Schedule& schedule, const VolumeTerms& terms,
                               const StepSums& sums, const SubgroupSums* bySubgroup, const Box& box,
                               double couplingWork, int64_t step) {
    const auto temperatureOf = [](double kinetic, double degreesOfFreedom) {
        return degreesOfFreedom > 0 ? 2 * kinetic / (kBoltzmann * degreesOfFreedom) : 0;
    };
    const double volume = box.volume();
    Record record{step, sums.energy};
    Vec3 virial = sums.virial;
    terms.addTo(volume, record.energy, virial);
    const Vec3 twiceKinetic = sums.kineticBefore + sums.kineticAfter;
    record.kinetic = trace(twiceKinetic) / 2 - (coupling.correctsKinetic ? sums.kineticExcess : 0);
    record.conserved = record.energy.potential() + record.kinetic - couplingWork;
    record.temperature = temperatureOf(record.kinetic, double(coupling.degreesOfFreedom));
    record.pressure = (kBarPerEnergyDensity / volume) * (twiceKinetic + virial);
    record.volume = volume;
    record.box = {box.a.x, box.b.y, box.c.z};
    if (schedule.thermostat > 0 && !coupling.correctsKinetic)
        record.halfStepGap = temperatureOf(sums.kineticExcess, double(coupling.degreesOfFreedom));
    for (int s = 0; s < coupling.subgroupCount; s++) {
        const SubgroupSums& own = bySubgroup[s];
        const int group = coupling.subgroups[s].group;
        const double excess = coupling.correctsKinetic ? own.kineticExcess : 0;
        record.groupTemperatures[group] +=
            temperatureOf((own.kineticBefore + own.kineticAfter) / 2 - excess, coupling.groups[group].degreesOfFreedom);
    }
    return record;
}

// The velocity of the centre of mass that a subgroup belongs to.
TALLY_INLINE Vec3 driftOf(const CouplingParameters& coupling, const Subgroup& own, const SubgroupSums* sums) {
    Vec3 momentum;
    for (int s = 0; s < coupling.subgroupCount; s++)
        if (coupling.subgroups[s].comGroup == own.comGroup) momentum += sums[s].momentum;
    return own.inverseComMass * times(coupling.momentumAxes, momentum);
}

// Sets the scaling, and adds the energy that it brings to couplingWork.
TALLY_INLINE void couple(const CouplingParameters& coupling, const Schedule& schedule, const SubgroupSums* sums,
                         const Record& record, double& couplingWork, PressureNoise& pressureNoise, Scaling& scaling) {
    const int64_t step = record.step;
    Vec3 ofBarostat{1, 1, 1};  // its factor on the velocities
    scaling.position = {1, 1, 1};
    if (Schedule::due(schedule.barostat, step)) {
        const Vec3 strain = barostatStrain(coupling, record, double(schedule.barostat), pressureNoise);
        scaling.position = {std::exp(strain.x), std::exp(strain.y), std::exp(strain.z)};
        ofBarostat = {std::exp(-strain.x), std::exp(-strain.y), std::exp(-strain.z)};
        couplingWork -= dot(record.pressure, strain) * record.volume / kBarPerEnergyDensity;
    }
    for (int group = 0; group < coupling.groupCount; group++) {
        double before = 0, kinetic = 0, excess = 0, factor = 1;
        for (int s = 0; s < coupling.subgroupCount; s++) {
            const Subgroup& own = coupling.subgroups[s];
            if (own.group != group) continue;
            const Vec3 drift = Schedule::due(schedule.momentum, step) ? driftOf(coupling, own, sums) : Vec3{};
            scaling.drift[s] = drift;
            before += sums[s].kineticAfter;
            kinetic += sums[s].kineticAfter - dot(drift, sums[s].momentum - own.mass / 2 * drift);
            if (coupling.correctsKinetic) excess += sums[s].kineticExcess;
        }
        if (Schedule::due(schedule.thermostat, step) && kinetic > 0 && coupling.groups[group].degreesOfFreedom > 0) {
            excess = std::fmin(excess, kinetic);  // the forces set it, so the scaling leaves it as it is
            const double time = double(schedule.thermostat) * coupling.timestep;
            const double target = rescaledKinetic(coupling, group, kinetic - excess, time, step) + excess;
            factor = std::sqrt(target / kinetic);
            kinetic = target;
        }
        couplingWork += kinetic - before;
        for (int s = 0; s < coupling.subgroupCount; s++)
            if (coupling.subgroups[s].group == group) scaling.velocity[s] = factor * ofBarostat;
    }
}

}  // namespace tallymd
