// The step, as backend.h and coupling.h define it.
#include "src/backend/reference/reference.h"

#include "src/backend/minimiser_vectors.h"
#include "src/backend/reference/forces.h"
#include "src/model/shake.h"

namespace tallymd {
namespace {

using namespace reference;
using Cause = Instability::Cause;

class ReferenceBackend final : public Backend {
public:
    ReferenceBackend(const System& system, Plan plan)
        : Backend({system, plan.coupling.timestep, 1, nullptr}),
          system_(system),
          plan_(std::move(plan)),
          shake_(system, Shake::Masses::kTrue) {
        if (plan_.mesh.used()) mesh_ = meshSum(system_, plan_);
        for (const ForceArrays& arrays : providers_.arrays)
            ofProviders_.push_back(system.forces[arrays.index]->setUpReference(system, plan_, arrays));
    }

    void load(const State& state) override {
        state_ = state;
        state_.lastSearch = {};
        providers_.load(state);
        state_.velocities.resize(state_.positions.size());
        stopImmobile(system_, state_.velocities);
        constructSites(system_, state_);
        lastGood_ = std::make_shared<State>(save());
    }

    State save() override {
        state_.forceStates = providers_.save();
        return state_;
    }

    Evaluation evaluate() override {
        checkBox();
        checkBelow(state_.positions, INFINITY, Cause::kNotFinite);
        Evaluation sum{{}, {}, std::vector<Vec3>(system_.size())};
        addPairs(system_, plan_, state_, sum);
        addListed(system_, plan_, state_, sum);
        addProviders(sum);
        sum.rows = providers_.latestRows();
        if (mesh_) mesh_(state_, sum);
        passSiteForces(system_, state_, sum);
        checkBelow(sum.forces, INFINITY, Cause::kNotFinite);

        const VolumeTerms& terms = plan_.volumeTerms;
        const double volume = state_.box.volume();
        sum.energy.term[kCoulombTerm] += terms.coulombSelf + terms.background / volume;
        sum.energy.term[kDispersion] += terms.dispersionConstant + terms.dispersion / volume;
        for (int d = 0; d < 3; d++) sum.virial[d] += terms.background / volume + terms.dispersionVirial / volume;
        return sum;
    }

    std::unique_ptr<MinimiserVectors> minimiserVectors(const Packs& packs, const State& loaded) override {
        return std::make_unique<HostMinimiserVectors>(*this, packs, loaded, [](int count, const auto& work) {
            for (int pack = 0; pack < count; pack++) work(pack);
        });
    }

    std::vector<Record> advance(int64_t step) override {
        std::vector<Record> records;
        providers_.tables.clear();
        try {
            for (; state_.step < step; state_.step++) {
                const Evaluation sum = evaluate();
                providers_.collect(state_.step, state_.step + 1);
                if (due(plan_.schedule.search)) lastGood_ = std::make_shared<State>(save());
                before_ = state_.velocities;
                const Record record = integrate(sum);
                if (due(plan_.schedule.record)) records.push_back(record);
                couple(record);
                constructSites(system_, state_);
                checkBox();
            }
        } catch (Instability& failure) {
            failure.step = state_.step;
            failure.lastGood = lastGood_;
            throw;
        }
        return records;
    }

    void setParameters(const Parameters& parameters) override {
        parameters.applyTo(plan_.coupling);
        providers_.setParameters(parameters.forces);
    }

    std::string description() const override {
        return "double precision on one thread; no sum is shared, so the strategies make no difference";
    }

private:
    void addProviders(Evaluation& sum) const {
        for (const ReferenceForce& force : ofProviders_) force(state_, sum);
    }

    double energyOfProviders() override {
        Evaluation sum{.forces = std::vector<Vec3>(system_.size())};
        addProviders(sum);
        return sum.energy.potential();
    }

    bool due(int64_t interval) const { return interval > 0 && state_.step % interval == 0; }
    double mass(int i) const { return system_.atoms[i].mass; }
    const Subgroup& subgroupOf(int i) const { return plan_.coupling.subgroups[plan_.subgroupOf[i]]; }

    void checkBox() const {
        if (state_.box.minWidth() >= 2 * plan_.nonbonded.cutoff) return;
        Instability failure(Cause::kBoxTooSmall, state_.step, {});
        failure.box = state_.box;
        throw Instability(failure);
    }

    void checkBelow(const std::vector<Vec3>& vectors, double limit, Cause cause) const {
        constexpr size_t kMaxNamed = 8;
        std::vector<int> atoms;
        for (int i = 0; i < system_.size() && atoms.size() < kMaxNamed; i++)
            if (!(norm(vectors[i]) < limit)) atoms.push_back(i);
        if (!atoms.empty()) throw Instability(cause, state_.step, atoms);
    }

    // m v_d^2 / 2
    Vec3 kinetic() const {
        Vec3 sum;
        for (int i = 0; i < system_.size(); i++) sum += mass(i) / 2 * times(state_.velocities[i], state_.velocities[i]);
        return sum;
    }

    // One third of the amount by which the atom's half-step kinetic energies exceed its whole-step one.
    double kineticExcess(int i) const {
        const Vec3 before = before_[i], after = state_.velocities[i];
        return mass(i) / 6 * ((norm2(before) + norm2(after)) / 2 - norm2(0.5 * (before + after)));
    }

    // A step is half at the velocity before the friction and half at the one after it.
    void applyFriction(std::vector<Vec3>& move) {
        const CouplingParameters& coupling = plan_.coupling;
        const Random random(coupling.key, Purpose::kLangevin, state_.step);
        const double dt = coupling.timestep;
        std::vector<Vec3>& v = state_.velocities;
        for (int i = 0; i < system_.size(); i++) {
            if (!system_.atoms[i].isMobile()) continue;
            const ThermostatGroup& group = coupling.groups[subgroupOf(i).group];
            const double kept = std::exp(-dt / group.tau);
            const double spread = std::sqrt((1 - kept * kept) * kBoltzmann * group.temperature / mass(i));
            move[i] = dt / 2 * ((1 + kept) * v[i] + spread * random.normals<double>(i).vector);
        }
        shake_.constrain(state_.box, state_.positions, move);
        for (int i = 0; i < system_.size(); i++) v[i] = 2 / dt * move[i] - v[i];
    }

    Record integrate(const Evaluation& sum) {
        const double dt = plan_.coupling.timestep;
        const Vec3 before = kinetic();
        std::vector<Vec3> move(system_.size());
        for (int i = 0; i < system_.size(); i++)
            if (system_.atoms[i].isMobile()) move[i] = dt * (state_.velocities[i] + dt / mass(i) * sum.forces[i]);
        checkBelow(move, kMaxMove, Cause::kTooFast);
        const Vec3 virial = sum.virial + 1 / (dt * dt) * shake_.constrain(state_.box, state_.positions, move);
        for (int i = 0; i < system_.size(); i++) state_.velocities[i] = 1 / dt * move[i];
        if (plan_.coupling.langevin) applyFriction(move);
        for (int i = 0; i < system_.size(); i++) state_.positions[i] += move[i];

        return measure(sum.energy, 0.5 * (before + kinetic()), virial);
    }

    Record measure(const Energies& energy, Vec3 halfStepKinetic, Vec3 virial) const {
        const CouplingParameters& coupling = plan_.coupling;
        const double volume = state_.box.volume();
        const auto kelvin = [](double heat, double freedom) {
            return freedom > 0 ? heat / (freedom * kBoltzmann / 2) : 0;
        };
        Record record{.step = state_.step,
                      .energy = energy,
                      .pressure = kBarPerEnergyDensity / volume * (2 * halfStepKinetic + virial),
                      .volume = volume,
                      .box = {state_.box.a.x, state_.box.b.y, state_.box.c.z}};
        for (int i = 0; i < system_.size(); i++) {
            const int group = subgroupOf(i).group;
            double own = mass(i) / 4 * (norm2(before_[i]) + norm2(state_.velocities[i]));
            if (coupling.correctsKinetic)
                own -= kineticExcess(i);
            else if (plan_.schedule.thermostat > 0)
                record.halfStepGap += kelvin(kineticExcess(i), double(coupling.degreesOfFreedom));
            record.kinetic += own;
            record.groupTemperatures[group] += kelvin(own, coupling.groups[group].degreesOfFreedom);
        }
        record.conserved = energy.potential() + record.kinetic - state_.couplingWork;
        record.temperature = kelvin(record.kinetic, double(coupling.degreesOfFreedom));
        return record;
    }

    void removeMomentum() {
        Vec3 drift[kMaxGroups + 1];  // the last may be for the atoms in no group
        for (int i = 0; i < system_.size(); i++)
            drift[subgroupOf(i).comGroup] += mass(i) * subgroupOf(i).inverseComMass * state_.velocities[i];
        for (int i = 0; i < system_.size(); i++)
            if (system_.atoms[i].isMobile())
                state_.velocities[i] -= times(plan_.coupling.momentumAxes, drift[subgroupOf(i).comGroup]);
    }

    // Equation A7 of Bussi, Donadio and Parrinello (2007), for the group's kinetic energy less `excess`.
    void rescaleVelocities(int number, double excess) {
        const CouplingParameters& coupling = plan_.coupling;
        const ThermostatGroup& group = coupling.groups[number];
        double now = 0;
        for (int i = 0; i < system_.size(); i++)
            if (subgroupOf(i).group == number) now += mass(i) / 2 * norm2(state_.velocities[i]);
        if (now == 0 || group.degreesOfFreedom <= 0) return;
        const double held = std::max(now - excess, 0.0);
        const Random random({coupling.key.seed + number, coupling.key.replica}, Purpose::kThermostat, state_.step);
        const double first = random.normals<double>(0).scalar, rest = random.chiSquared(group.degreesOfFreedom - 1);
        const double kept = std::exp(-double(plan_.schedule.thermostat) * coupling.timestep / group.tau);
        const double fresh = (1 - kept) * kBoltzmann * group.temperature / 2;
        const double next = kept * held + fresh * (first * first + rest) + 2 * first * std::sqrt(kept * held * fresh);
        const double factor = std::sqrt((now + next - held) / now);
        for (int i = 0; i < system_.size(); i++)
            if (subgroupOf(i).group == number) state_.velocities[i] = factor * state_.velocities[i];
    }

    // Each deviate is drawn given those before it, so that their covariance is 1 - <u u^T>. Then u joins that mean.
    Vec3 withoutPressureNoise(Vec3 independent, Vec3 u) {
        const auto interval = double(plan_.schedule.barostat);
        Vec3 covariance[3] = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}, deviates;
        for (int k = 0; k < 3; k++) {
            Vec3& mean = state_.pressureNoise.rows[k];
            covariance[k] -= interval * mean;
            mean += 0.01 * (u[k] / std::max(1.0, norm2(u) / 16) / interval * u - mean);
        }
        for (int k = 0; k < 3; k++) {
            const double spread = std::sqrt(std::max(covariance[k][k], 0.0));
            deviates[k] += spread * independent[k];
            for (int later = k + 1; later < 3 && spread > 0.1; later++) {
                deviates[later] += covariance[later][k] / spread * independent[k];
                covariance[later] -= covariance[later][k] / covariance[k][k] * covariance[k];
            }
        }
        return deviates;
    }

    // Equations 5 and 9 of Bernetti and Bussi (2020), for the logarithm of each length, area or volume that varies.
    void rescaleBox(const Record& record) {
        const CouplingParameters& coupling = plan_.coupling;
        const double time = double(plan_.schedule.barostat) * coupling.timestep;
        const double thermal = kBarPerEnergyDensity * kBoltzmann * coupling.temperature / record.volume;
        const auto variableOf = [&](int d) { return std::max(d + 1 - coupling.jointAxes, 0); };
        const Vec3 p = record.pressure;
        Vec3 axes, rate, push, spread, u;  // by variable
        for (int d = 0; d < 3; d++) {
            const double ofAxis = coupling.compressibility[d] * time / (3 * coupling.barostatTime);
            axes[variableOf(d)] += 1;
            rate[variableOf(d)] += ofAxis;
            push[variableOf(d)] += ofAxis * (p[d] - coupling.pressure);
        }
        for (int k = 0; k < 3; k++) {
            spread[k] = std::sqrt(2 * thermal * rate[k]);
            if (spread[k] > 0) u[k] = push[k] / spread[k];
        }
        Vec3 noise = Random(coupling.key, Purpose::kBarostat, state_.step).normals<double>(0).vector;
        if (coupling.correctsNoise) noise = withoutPressureNoise(noise, u);
        Vec3 factor;
        for (int d = 0; d < 3; d++) {
            const int k = variableOf(d);
            const double strain = (push[k] + spread[k] * noise[k]) / axes[k];
            factor[d] = std::exp(strain);
            for (Vec3& v : state_.velocities) v[d] /= factor[d];
            state_.couplingWork -= p[d] / kBarPerEnergyDensity * record.volume * strain;
        }
        const Lattice<double> box(state_.box);
        for (int i = 0; i < system_.size(); i++) {
            Vec3& x = state_.positions[i];
            Vec3 fixed;  // the point that the atom is scaled about
            if (system_.atoms[i].isFrozen())
                fixed = system_.frozenPositions[i] + box.nearest(x - system_.frozenPositions[i]);
            x = fixed + times(factor, x - fixed);
        }
        state_.box = state_.box.scaled(factor);
    }

    void couple(const Record& record) {
        const double before = trace(kinetic());
        double excess[kMaxGroups] = {};
        for (int i = 0; i < system_.size() && plan_.coupling.correctsKinetic; i++)
            excess[subgroupOf(i).group] += kineticExcess(i);
        if (due(plan_.schedule.momentum)) removeMomentum();
        for (int group = 0; group < plan_.coupling.groupCount && due(plan_.schedule.thermostat); group++)
            rescaleVelocities(group, excess[group]);
        state_.couplingWork += trace(kinetic()) - before;
        if (due(plan_.schedule.barostat)) rescaleBox(record);
    }

    const System& system_;
    Plan plan_;  // its coupling parameters may change
    const Shake shake_;
    ReferenceForce mesh_;
    std::vector<ReferenceForce> ofProviders_;
    State state_;
    std::vector<Vec3> before_;  // the velocities before the current step
    std::shared_ptr<const State> lastGood_;
};

}  // namespace

std::unique_ptr<Backend> makeReferenceBackend(const System& system, const Plan& plan) {
    return std::make_unique<ReferenceBackend>(system, plan);
}

}  // namespace tallymd
