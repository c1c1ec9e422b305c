// The step, as backend.h and coupling.h define it.
#include "src/backend/reference/reference.h"

#include "src/backend/minimiser_vectors.h"
#include "src/backend/reference/forces.h"
#include "src/model/shake.h"

namespace tallymd {
namespace {

using namespace reference;
using Cause = Instability::Cause;

double total(Vec3 v) { return v.x + v.y + v.z; }

class ReferenceBackend final : public Backend {
public:
    ReferenceBackend(const System& system, Plan plan)
        : Backend({system, plan.coupling.timestep, 1, nullptr}),
          system_(system),
          plan_(std::move(plan)),
          shake_(system, Shake::Masses::kTrue) {
        if (plan_.mesh.used()) mesh_ = std::make_unique<MeshSum>(system_, plan_);
    }

    void load(const State& state) override {
        state_ = state;
        state_.lastSearch = {};
        providers_.load(state);
        state_.velocities.resize(state_.positions.size());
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
        if (mesh_) {
            mesh_->spread(state_);
            mesh_->solve(state_.box, sum);
            mesh_->gather(state_, sum);
        }
        passSiteForces(system_, state_, sum);
        checkBelow(sum.forces, INFINITY, Cause::kNotFinite);

        const VolumeTerms& terms = plan_.volumeTerms;
        const double volume = state_.box.volume();
        sum.energy.term[kCoulombTerm] += terms.coulombSelf + terms.background / volume;
        sum.energy.term[kDispersion] = terms.dispersionConstant + terms.dispersion / volume;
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
        plan_.coupling.temperature = parameters.temperature;
        plan_.coupling.pressure = parameters.pressure;
        providers_.setParameters(parameters.forces);
    }

    std::string description() const override {
        return "double precision on one thread; no sum is shared, so the strategies make no difference";
    }

private:
    void addProviders(Evaluation& sum) const {
        for (const ForceArrays& arrays : providers_.arrays)
            system_.forces[arrays.index]->addOnReference(state_, arrays, sum);
    }

    double energyOfProviders() override {
        Evaluation sum{.forces = std::vector<Vec3>(system_.size())};
        addProviders(sum);
        return sum.energy.potential();
    }

    bool due(int64_t interval) const { return interval > 0 && state_.step % interval == 0; }
    double mass(int i) const { return system_.atoms[i].mass; }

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

    // A step is half at the velocity before the friction and half at the one after it.
    void applyFriction(std::vector<Vec3>& move) {
        const CouplingParameters& coupling = plan_.coupling;
        const Random random(coupling.key, Purpose::kLangevin, state_.step);
        const double dt = coupling.timestep, kept = std::exp(-coupling.friction * dt);
        std::vector<Vec3>& v = state_.velocities;
        for (int i = 0; i < system_.size(); i++) {
            if (!system_.atoms[i].isMobile()) continue;
            const double spread = std::sqrt((1 - kept * kept) * kBoltzmann * coupling.temperature / mass(i));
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
        if (plan_.coupling.friction > 0) applyFriction(move);
        for (int i = 0; i < system_.size(); i++) state_.positions[i] += move[i];

        const Vec3 mean = 0.5 * (before + kinetic());
        const double volume = state_.box.volume(), freedom = double(plan_.coupling.degreesOfFreedom);
        return {.step = state_.step,
                .energy = sum.energy,
                .kinetic = total(mean),
                .conserved = sum.energy.potential() + total(mean) - state_.couplingWork,
                .temperature = freedom > 0 ? total(mean) / (freedom * kBoltzmann / 2) : 0,
                .pressure = kBarPerEnergyDensity / volume * (2 * mean + virial),
                .volume = volume,
                .box = {state_.box.a.x, state_.box.b.y, state_.box.c.z}};
    }

    void removeMomentum() {
        Vec3 drift;
        for (int i = 0; i < system_.size(); i++) drift += mass(i) / plan_.coupling.totalMass * state_.velocities[i];
        for (Vec3& v : state_.velocities) v -= times(plan_.coupling.momentumAxes, drift);
    }

    // Equation A7 of Bussi, Donadio and Parrinello (2007).
    void rescaleVelocities() {
        const CouplingParameters& coupling = plan_.coupling;
        const double now = total(kinetic());
        if (now == 0) return;
        const Random random(coupling.key, Purpose::kThermostat, state_.step);
        const double first = random.normals<double>(0).scalar, rest = random.chiSquared(coupling.degreesOfFreedom - 1);
        const double kept = std::exp(-double(plan_.schedule.thermostat) * coupling.timestep / coupling.thermostatTime);
        const double fresh = (1 - kept) * kBoltzmann * coupling.temperature / (2 * now);
        const double factor = std::sqrt(kept + fresh * (first * first + rest) + 2 * first * std::sqrt(kept * fresh));
        for (Vec3& v : state_.velocities) v = factor * v;
    }

    // Equations 5 and 9 of Bernetti and Bussi (2020).
    void rescaleBox(const Record& record) {
        const CouplingParameters& coupling = plan_.coupling;
        const Vec3 noise = Random(coupling.key, Purpose::kBarostat, state_.step).normals<double>(0).vector;
        const double rate =
            coupling.compressibility * double(plan_.schedule.barostat) * coupling.timestep / coupling.barostatTime;
        const double thermal = kBarPerEnergyDensity * kBoltzmann * coupling.temperature / record.volume;
        // The change in the logarithm of a length, area or volume that has this share of the three dimensions.
        const auto change = [&](double share, double pressure, double deviate) {
            return share * rate * (pressure - coupling.pressure) + std::sqrt(2 * thermal * share * rate) * deviate;
        };
        const Vec3 p = record.pressure;
        Vec3 strain;
        if (coupling.semiIsotropic) {
            strain.x = strain.y = change(2.0 / 3, (p.x + p.y) / 2, noise.x) / 2;
            strain.z = change(1.0 / 3, p.z, noise.y);
        } else {
            strain.x = strain.y = strain.z = change(1, total(p) / 3, noise.x) / 3;
        }
        Vec3 factor;
        for (int d = 0; d < 3; d++) {
            factor[d] = std::exp(strain[d]);
            for (Vec3& x : state_.positions) x[d] *= factor[d];
            for (Vec3& v : state_.velocities) v[d] /= factor[d];
            state_.couplingWork -= p[d] / kBarPerEnergyDensity * record.volume * strain[d];
        }
        state_.box = state_.box.scaled(factor);
    }

    void couple(const Record& record) {
        const double before = total(kinetic());
        if (due(plan_.schedule.momentum)) removeMomentum();
        if (due(plan_.schedule.thermostat)) rescaleVelocities();
        state_.couplingWork += total(kinetic()) - before;
        if (due(plan_.schedule.barostat)) rescaleBox(record);
    }

    const System& system_;
    Plan plan_;  // its coupling parameters may change
    const Shake shake_;
    std::unique_ptr<MeshSum> mesh_;
    State state_;
    std::shared_ptr<const State> lastGood_;
};

}  // namespace

std::unique_ptr<Backend> makeReferenceBackend(const System& system, const Plan& plan) {
    return std::make_unique<ReferenceBackend>(system, plan);
}

}  // namespace tallymd
