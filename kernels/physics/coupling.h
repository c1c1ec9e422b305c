// The end of a measured step: from the step's sums to its record and to the factors of the thermostat and the barostat.
//
//   v-rescale (Bussi, Donadio and Parrinello 2007), with N degrees of freedom, c = exp(-t/tau), K0 = N kT / 2:
//       K' = (sqrt(c K) + R sqrt((1 - c) K0 / N))^2 + (1 - c) K0 / N * chi^2(N - 1)
//   c-rescale (Bernetti and Bussi 2020), with compressibility b:
//       d ln V = -(b t / tau) (P0 - P) + sqrt(2 kT b t / (V tau)) R
//
// t is the time between two couplings and R a normal deviate. The factors apply at once, to x(n+1), v(n+1/2) and
// the box. Constrained bonds are scaled with all else, and the next step restores them.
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

struct CouplingParameters {
    RandomKey key;
    double timestep = 0;
    int64_t degreesOfFreedom = 0;
    double totalMass = 0;
    Vec3 momentumAxes{1, 1, 1};  // 1 on each axis along which the motion of the centre of mass is removed
    double temperature = 0;      // of the thermostat; the barostat's noise uses it too
    double thermostatTime = 0;   // tau of v-rescale
    double friction = 0;         // of Langevin dynamics, 1/ps; 0 means none
    double pressure = 0, barostatTime = 0, compressibility = 0;
    bool semiIsotropic = false;  // x and y scale together, z by itself
};

// Sums over the atoms during one step.
struct StepSums {
    Energies energy;                   // without the volume terms
    Vec3 virial;                       // of forces and constraints, likewise
    Vec3 kineticBefore, kineticAfter;  // m v_d^2 / 2 at n - 1/2 and n + 1/2
    Vec3 momentum;                     // at n + 1/2
};

// v <- velocity (v - drift);  x <- position x;  box <- position box. All are taken component by component.
struct Scaling {
    Vec3 drift, velocity{1, 1, 1}, position{1, 1, 1};
};

TALLY_INLINE double trace(Vec3 v) { return v.x + v.y + v.z; }

TALLY_INLINE double rescaledKinetic(const CouplingParameters& coupling, double kinetic, double time, int64_t step) {
    const Random random(coupling.key, Purpose::kThermostat, step);
    const double c = std::exp(-time / coupling.thermostatTime), share = (1 - c) * kBoltzmann * coupling.temperature / 2;
    const double root = std::sqrt(c * kinetic) + random.normals<double>(0).scalar * std::sqrt(share);
    return root * root + share * random.chiSquared(coupling.degreesOfFreedom - 1);
}

// The logarithm of the factor on each axis.
TALLY_INLINE Vec3 barostatStrain(const CouplingParameters& coupling, Vec3 pressure, double volume, double time,
                                 int64_t step) {
    const Vec3 noise = Random(coupling.key, Purpose::kBarostat, step).normals<double>(0).vector;
    const double mobility = coupling.compressibility * time / coupling.barostatTime;
    const double variance = 2 * kBoltzmann * coupling.temperature * kBarPerEnergyDensity * mobility / volume;
    // The strain of each of `axes` axes that move together; they take axes / 3 of the volume's mobility.
    auto strain = [&](int axes, double mean, double deviate) {
        return -mobility / 3 * (coupling.pressure - mean) + std::sqrt(variance / (3 * axes)) * deviate;
    };
    if (!coupling.semiIsotropic) return strain(3, trace(pressure) / 3, noise.x) * Vec3{1, 1, 1};
    const double lateral = strain(2, (pressure.x + pressure.y) / 2, noise.x);
    return {lateral, lateral, strain(1, pressure.z, noise.y)};
}

// The record's potential and pressure mean something only where schedule.needsPotential(step).
TALLY_INLINE Record makeRecord(const CouplingParameters& coupling, const VolumeTerms& terms, const StepSums& sums,
                               const Box& box, double couplingWork, int64_t step) {
    const double volume = box.volume();
    Record record{step, sums.energy};
    Vec3 virial = sums.virial;
    terms.addTo(volume, record.energy, virial);
    const Vec3 twiceKinetic = sums.kineticBefore + sums.kineticAfter;
    record.kinetic = trace(twiceKinetic) / 2;
    record.conserved = record.energy.potential() + record.kinetic - couplingWork;
    record.temperature =
        coupling.degreesOfFreedom > 0 ? 2 * record.kinetic / (kBoltzmann * double(coupling.degreesOfFreedom)) : 0;
    record.pressure = (kBarPerEnergyDensity / volume) * (twiceKinetic + virial);
    record.volume = volume;
    record.box = {box.a.x, box.b.y, box.c.z};
    return record;
}

// Adds the energy that the returned scaling brings to couplingWork.
TALLY_INLINE Scaling couple(const CouplingParameters& coupling, const Schedule& schedule, const StepSums& sums,
                            const Record& record, double& couplingWork) {
    const int64_t step = record.step;
    Scaling scaling;
    const double before = trace(sums.kineticAfter);
    double kinetic = before;
    if (Schedule::due(schedule.momentum, step)) {
        scaling.drift = (1 / coupling.totalMass) * times(coupling.momentumAxes, sums.momentum);
        kinetic -= dot(scaling.drift, sums.momentum) / 2;
    }
    if (Schedule::due(schedule.thermostat, step) && kinetic > 0) {
        const double target = rescaledKinetic(coupling, kinetic, double(schedule.thermostat) * coupling.timestep, step);
        scaling.velocity = std::sqrt(target / kinetic) * scaling.velocity;
        kinetic = target;
    }
    couplingWork += kinetic - before;
    if (Schedule::due(schedule.barostat, step)) {
        const Vec3 strain = barostatStrain(coupling, record.pressure, record.volume,
                                           double(schedule.barostat) * coupling.timestep, step);
        scaling.position = {std::exp(strain.x), std::exp(strain.y), std::exp(strain.z)};
        scaling.velocity = times(scaling.velocity, {std::exp(-strain.x), std::exp(-strain.y), std::exp(-strain.z)});
        couplingWork -= dot(record.pressure, strain) * record.volume / kBarPerEnergyDensity;
    }
    return scaling;
}

}  // namespace tallymd
