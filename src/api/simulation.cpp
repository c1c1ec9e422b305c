// The public interface, over the same Engine that the run loop drives.
#include <fmt/format.h>

#include <cmath>

#include "include/tallymd/tallymd.h"
#include "src/ensemble/columns.h"
#include "src/formats/file.h"
#include "src/input/fingerprint.h"
#include "src/model/molecules.h"
#include "src/simulation/engine.h"
#include "src/simulation/error_messages.h"

namespace tallymd {

namespace {

std::vector<Simulation::Vector> published(const std::vector<Vec3>& vectors) {
    std::vector<Simulation::Vector> arrays;
    arrays.reserve(vectors.size());
    for (const Vec3& v : vectors) arrays.push_back({v.x, v.y, v.z});
    return arrays;
}

std::vector<Vec3> accepted(const std::vector<Simulation::Vector>& arrays, int atoms, const char* what) {
    if (arrays.size() != size_t(atoms)) throw InputError(fmt::format("{} {} for {} atoms", arrays.size(), what, atoms));
    std::vector<Vec3> vectors;
    vectors.reserve(atoms);
    for (const auto& [x, y, z] : arrays) {
        constexpr double kLargest = 1e6;
        vectors.push_back({x, y, z});
        if (!(norm(vectors.back()) <= kLargest))
            throw InputError(fmt::format("{}: atom {} has an impossible value", what, vectors.size()));
    }
    return vectors;
}

template <class Property>
auto eachAtom(const System& system, Property property) {
    std::vector<decltype(property(Atom{}))> values;
    values.reserve(system.size());
    for (const Atom& atom : system.atoms) values.push_back(property(atom));
    return values;
}

std::vector<Records::Column>& tableIn(Records& records, const std::string& name) {
    static const std::map<std::string, std::vector<Records::Column> Records::*> kTables{
        {kEnergyTable, &Records::energy}, {"pull", &Records::pull}};
    return records.*kTables.at(name);
}

// Names the columns of an empty table after this example, and checks those of any other.
void prepareColumns(std::vector<Records::Column>& table, const Row& example) {
    std::vector<Records::Column> columns{{.name = "step"}, {.name = "time"}};
    for (const auto& [name, value] : example.values) columns.push_back({.name = name});
    if (table.empty()) table = columns;
    if (!std::ranges::equal(table, columns, {}, &Records::Column::name, &Records::Column::name))
        throw InputError("the records already hold other columns than this simulation's");
}

void appendRow(std::vector<Records::Column>& table, const Row& row, double timestep) {
    table[0].values.push_back(double(row.step));
    table[1].values.push_back(double(row.step) * timestep);
    for (size_t k = 0; k < row.values.size(); k++) table[k + 2].values.push_back(row.values[k].second);
}

}  // namespace

struct Simulation::Impl {
    const Job job;
    Engine engine;
    // Fetched from the back end when first asked for, and kept until the state changes.
    std::optional<State> knownState;
    std::optional<Evaluation> knownEvaluation;
    // What the caller set, until the next step. A back end wraps them, perhaps into a box that is about to be replaced.
    std::vector<Vec3> givenPositions;
    int64_t firstStep = 0;  // of the input, or of the last checkpoint loaded

    Impl(Settings settings, const Options& options)
        : job(std::move(settings), options), engine(job, job.choose(job.request)) {}

    static std::unique_ptr<Impl> open(const std::function<Settings()>& read, const Options& options) {
        std::unique_ptr<Impl> impl;
        try {
            impl = std::make_unique<Impl>(read(), options);
            impl->job.say(impl->engine.description());
            impl->job.checkStart(0, Job::Unfinished::kWarn);
            if (options.prepare)
                impl->engine.prepare();
            else
                impl->engine.load(impl->job.input.state);
        } catch (...) {
            throw currentError(impl ? &impl->job : nullptr);
        }
        return impl;
    }

    // Runs `work`, and turns whatever it throws into an Error.
    template <class Work>
    decltype(auto) guarded(Work work, Activity activity = Activity::kStepping) {
        try {
            return work();
        } catch (...) {
            throw currentError(&job, activity);
        }
    }

    const State& state() {
        if (!knownState) knownState = guarded([&] { return engine.backend().save(); });
        return *knownState;
    }

    // In the images that the caller chose, if any.
    std::vector<Vec3> positions() {
        std::vector<Vec3> positions = state().positions;
        const Lattice<double> lattice(state().box);
        const double near = state().box.minWidth() / 2;
        for (size_t i = 0; i < givenPositions.size(); i++)
            if (const Vec3 moved = positions[i] - givenPositions[i]; norm(moved) > near)
                positions[i] = givenPositions[i] + lattice.nearest(moved);
        return positions;
    }

    const Evaluation& evaluation() {
        if (!knownEvaluation) knownEvaluation = guarded([&] { return engine.evaluate(); }, Activity::kEvaluating);
        return *knownEvaluation;
    }

    void forget() {
        knownState.reset();
        knownEvaluation.reset();
    }

    // Until a step is taken, a state that the caller sets is the one that the run starts from.
    void replace(const State& changed) {
        forget();
        engine.load(changed, engine.step() == firstStep ? Engine::Source::kNewRun : Engine::Source::kSameRun);
    }

    void set(const State& changed) {
        if (changed.positions != state().positions || changed.velocities != state().velocities) replace(changed);
    }

    void setBox(const Box& box) {
        State changed = state();
        if (box == changed.box) return;
        changed.positions = positions();
        if (givenPositions.empty())
            Molecules(job.system()).makeWhole(changed.box, changed.positions, Molecules::Image::kOfFirstAtom);
        changed.box = box;
        changed.lastSearch = {};
        replace(changed);
        givenPositions = std::move(changed.positions);
    }

    void step(int64_t count, Records* records) {
        if (count < 0 || count > INT64_MAX - engine.step())
            throw InputError(fmt::format("cannot take {} steps", count));
        if (count == 0) return;
        forget();
        givenPositions.clear();
        try {
            // In pieces, so that records that nobody wants do not pile up.
            const int64_t end = engine.step() + count, piece = 1000 * engine.plan().schedule.search;
            engine.tune();
            while (engine.step() < end) {
                const std::vector<Record> taken = engine.advance(std::min(end, (engine.step() / piece + 1) * piece));
                if (!records) continue;
                for (const auto& [name, rows] : withEnergies(job.system(), taken, engine.tables()))
                    for (const Row& row : rows) appendRow(tableIn(*records, name), row, job.settings.dynamics.timestep);
            }
        } catch (const Instability& instability) {
            if (instability.lastGood) engine.load(*instability.lastGood);
            throw;
        }
    }
};

Simulation::Simulation(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}

Simulation::Simulation(const std::filesystem::path& config, const Options& options)
    : impl_(Impl::open([&] { return readSettings(config, options.overrides, options.strict); }, options)) {}

Simulation Simulation::fromText(const std::string& config, const Options& options) {
    return Simulation(Impl::open([&] { return parseSettings(config, options.overrides, options.strict); }, options));
}

Simulation::Simulation(Simulation&&) noexcept = default;
Simulation& Simulation::operator=(Simulation&&) noexcept = default;
Simulation::~Simulation() = default;

int Simulation::atoms() const { return impl_->job.system().size(); }
std::map<std::string, std::string> Simulation::choices() const { return impl_->engine.choices(); }
int64_t Simulation::currentStep() const { return impl_->engine.step(); }

double Simulation::timestep() const { return impl_->job.settings.dynamics.timestep; }
std::string Simulation::stateHash() { return tallymd::stateHash(impl_->state()); }

std::vector<double> Simulation::masses() const {
    return eachAtom(impl_->job.system(), [](const Atom& atom) { return atom.mass; });
}

// The system's charges are screened by the permittivity.
std::vector<double> Simulation::charges() const {
    const double screening = std::sqrt(impl_->job.settings.nonbonded.epsilonR);
    return eachAtom(impl_->job.system(), [&](const Atom& atom) { return atom.charge * screening; });
}

std::vector<std::string> Simulation::atomNames() const {
    const System& system = impl_->job.system();
    return eachAtom(system, [&](const Atom& atom) { return system.names[atom.name]; });
}

std::vector<std::string> Simulation::residueNames() const {
    const System& system = impl_->job.system();
    return eachAtom(system, [&](const Atom& atom) { return system.names[atom.residueName]; });
}

std::vector<int> Simulation::residueNumbers() const {
    return eachAtom(impl_->job.system(), [](const Atom& atom) { return atom.residueNumber; });
}

void Simulation::step(int64_t count) {
    impl_->guarded([&] { impl_->step(count, nullptr); });
}

void Simulation::step(int64_t count, Records& records) {
    impl_->guarded([&] {
        for (const auto& [name, example] : exampleTables(impl_->job.system()))
            prepareColumns(tableIn(records, name), example[0]);
        impl_->step(count, &records);
    });
}

std::vector<Simulation::Vector> Simulation::positions() { return published(impl_->positions()); }
std::vector<Simulation::Vector> Simulation::velocities() { return published(impl_->state().velocities); }
std::vector<Simulation::Vector> Simulation::forces() { return published(impl_->evaluation().forces); }

std::vector<Simulation::Vector> Simulation::wholePositions() {
    State state = impl_->state();
    Molecules(impl_->job.system()).makeWhole(state.box, state.positions);
    return published(state.positions);
}

std::array<Simulation::Vector, 3> Simulation::box() {
    const auto& [a, b, c] = impl_->state().box;
    return {{{a.x, a.y, a.z}, {b.x, b.y, b.z}, {c.x, c.y, c.z}}};
}

void Simulation::setPositions(const std::vector<Vector>& positions) {
    impl_->guarded([&] {
        State state = impl_->state();
        state.positions = accepted(positions, atoms(), "positions");
        state.lastSearch = {};
        state.forceStates.clear();
        impl_->set(state);
        impl_->givenPositions = std::move(state.positions);
    });
}

void Simulation::setVelocities(const std::vector<Vector>& velocities) {
    impl_->guarded([&] {
        State state = impl_->state();
        state.velocities = accepted(velocities, atoms(), "velocities");
        impl_->set(state);
    });
}

void Simulation::setBox(const std::array<Vector, 3>& box) {
    impl_->guarded([&] {
        const auto row = [&](int d) { return Vec3{box[d][0], box[d][1], box[d][2]}; };
        impl_->setBox(input::checkedBox({row(0), row(1), row(2)}, {"the box"}));
    });
}

void Simulation::set(const std::string& key, double value) {
    impl_->guarded([&] {
        impl_->forget();
        impl_->engine.set(key, value);
    });
}

std::map<std::string, double> Simulation::energies() {
    const Energies& energy = impl_->evaluation().energy;
    const double kinetic = kineticEnergy(impl_->job.system(), impl_->state().velocities);
    std::map<std::string, double> energies{{"potential", energy.potential()}, {"kinetic", kinetic}};
    for (const auto& term : namedTerms(impl_->job.system(), energy)) energies.insert(term);
    return energies;
}

void Simulation::saveCheckpoint(const std::filesystem::path& path) {
    impl_->guarded([&] { replaceFile(path, encodeCheckpoint(impl_->state(), impl_->engine.metadata())); });
}

void Simulation::loadCheckpoint(const std::filesystem::path& path) {
    impl_->guarded([&] {
        const Checkpoint checkpoint = readCheckpoint(path);
        // A stored run keeps the defaults that it began with, and those may change the system itself.
        Settings kept = keepStored(impl_->job.settings, checkpoint.metadata.under("identity."));
        kept.dynamics.seed = impl_->job.settings.dynamics.seed;  // the engine takes that over by itself
        std::unique_ptr<Impl> rebuilt;
        if (settingsAsJson(kept) != settingsAsJson(impl_->job.settings))
            rebuilt = std::make_unique<Impl>(kept, impl_->job.options);
        Impl& impl = rebuilt ? *rebuilt : *impl_;
        impl.job.requireSystem(checkpoint, path);
        impl.forget();
        impl.engine.resume(checkpoint);
        impl.givenPositions.clear();
        impl.firstStep = checkpoint.state.step;
        if (rebuilt) impl_ = std::move(rebuilt);
    });
}

}  // namespace tallymd
