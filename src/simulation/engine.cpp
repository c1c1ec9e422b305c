#include "src/simulation/engine.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <mutex>
#include <utility>

#include "kernels/reduce/names.h"
#include "src/backend/tuner.h"
#include "src/simulation/annealing.h"
#include "src/simulation/build_info.h"
#include "src/simulation/timing.h"

namespace tallymd {

namespace {

// The transform libraries' planners take one caller at a time.
std::mutex planners;

bool drawsNoise(const Settings& settings) {
    return settings.thermostat.type != Thermostat::kNone || settings.barostat.type != Barostat::kNone;
}

}  // namespace

Engine::Engine(const Job& job, const BackendOptions& options, int replica)
    : job_(job),
      options_(options),
      replica_(replica),
      settings_(job.settingsOf(replica)),
      plan_(makePlan(job.system(), job.startOf(replica), settings_, preferencesOf(options.kind))),
      origin_{.start = hashOfStart(job.startOf(replica), settings_), .conditions = plan_.conditions},
      temperatureWatch_(settings_, plan_) {
    plan_.coupling.key = {.seed = origin_.key(settings_.dynamics.seed), .replica = uint32_t(replica)};
    buildBackend();
}

void Engine::buildBackend() {
    const std::lock_guard lock(planners);
    backend_.reset();  // first, as the device may have no room for two
    backend_ = makeBackend(job_.system(), plan_, options_);
    backendSeed_ = plan_.coupling.key.seed;
    applied_.reset();
    applyParameters();
}

Parameters Engine::parameters() const {
    Parameters parameters = parametersOf(job_.system(), settings_);
    if (!settings_.thermostat.schedule.empty()) parameters.temperature = scheduledTemperature(settings_, step_);
    return parameters;
}

void Engine::applyParameters() {
    Parameters wanted = parameters();
    if (applied_ == wanted) return;
    backend().setParameters(wanted);
    applied_ = std::move(wanted);
}

Notes Engine::notesOfForces() const {
    Notes notes;
    for (const auto& force : job_.system().forces)
        force->noteSettings(settings_, double(step_) * settings_.dynamics.timestep, notes);
    return notes;
}

// The parameters that keep the force providers from jumping when a run goes on under these settings.
std::map<std::string, double> Engine::carriedOver(const Notes& old, const Settings& settings, int64_t step) const {
    std::map<std::string, double> changes;
    for (const auto& force : job_.system().forces)
        changes.merge(force->carryOver(old, settings, double(step) * settings.dynamics.timestep));
    return changes;
}

void Engine::set(const std::string& key, double value) {
    Settings settings = settings_;
    setParameter(settings, key, value);
    std::map<std::string, double> changes = carriedOver(notesOfForces(), settings, step_);
    changes[key] = value;
    for (const auto& [name, number] : changes) setParameter(settings, name, number);
    const bool newTemperature = settings.thermostat.temperature != settings_.thermostat.temperature;
    settings_ = settings;
    for (const auto& [name, number] : changes) changes_[name] = number;
    applyParameters();
    if (!newTemperature) return;
    temperatureWatch_ = TemperatureWatch(settings_, plan_);
    Conditions coming = plan_.conditions;
    coming.temperature = value;
    if (const auto reason = whyOutgrown(plan_, coming)) planAgain(backend().save(), *reason);
}

void Engine::useAccumulation(const Accumulation& accumulation) {
    if (accumulation == options_.accumulation) return;
    options_.accumulation = accumulation;
    buildBackend();
}

Engine::~Engine() {
    const std::lock_guard lock(planners);
    backend_.reset();
}

// If the replicas start from the same coordinates, the first speaks for all.
void Engine::say(const std::string& line) const {
    if (!settings_.system.replicaCoordinates.empty()) return sayOfReplica(line);
    if (replica_ == 0) job_.say(line);
}

void Engine::sayOfReplica(const std::string& line) const {
    job_.say(settings_.replicas > 1 ? fmt::format("replica {}: {}", replica_, line) : line);
}

bool Engine::relax(State& state, const Settings::Minimize& goal, const MinimiserProgress& progress) {
    using Outcome = Minimisation::Outcome;
    const System& system = job_.system();
    if (const auto clashes = findClashes(system, state); !clashes.empty())
        say(fmt::format("minimising away {} clashes; the closest is {:.3f} nm, between {} and {}", clashes.size(),
                        clashes[0].distance, system.describe(clashes[0].atoms[0]),
                        system.describe(clashes[0].atoms[1])));
    // A strained structure has forces beyond the range of a narrow strategy.
    const Accumulation asked = options_.accumulation;
    Accumulation wide = asked;
    for (std::string& name : wide.of) name = wideStrategy(name);
    useAccumulation(wide);
    const Minimisation result = minimise(system, *backend_, goal, state, progress);
    useAccumulation(asked);
    if (result.outcome == Outcome::kStopped) return false;
    minimisation_ = result;
    say(fmt::format("minimised in {} steps from {:.6g} to {:.6g} kJ/mol; the largest force is {:.4g} kJ/mol/nm, on {}",
                    result.steps, result.initialPotential, result.potential, result.maxForce,
                    system.describe(result.maxForceAtom)));
    if (result.outcome != Outcome::kConverged)
        say(fmt::format("warning: the minimiser did not reach minimize.max_force = {}: {}", goal.maxForce,
                        result.outcome == Outcome::kStalled ? "no step lowers the energy at this precision"
                                                            : "it took minimize.max_steps steps"));
    return true;
}

void Engine::refuseClashes(const State& state) const {
    constexpr size_t kListed = 5;
    const System& system = job_.system();
    const std::vector<Contact> clashes = findClashes(system, state);
    if (clashes.empty()) return;
    std::string message = "atoms clash before step 0, so dynamics would be unstable:";
    for (const auto& [atoms, distance] : std::span(clashes).first(std::min(kListed, clashes.size())))
        message += fmt::format("\n  {} and {} are {:.3f} nm apart", system.describe(atoms[0]),
                               system.describe(atoms[1]), distance);
    if (clashes.size() > kListed) message += fmt::format("\n  and {} more pairs", clashes.size() - kListed);
    message += job_.settings.minimize
                   ? "\nMinimisation did not separate them: allow it more steps, or fix the structure."
                   : "\nMinimise first (add `minimize: {}` to the config), and check the box.";
    throw Error(Error::Kind::kUnstable, message);
}

bool Engine::prepare(const MinimiserProgress& progress) {
    const Settings& settings = settings_;
    State state = job_.startOf(replica_);
    if (settings.minimize && !relax(state, *settings.minimize, progress)) return false;
    refuseClashes(state);
    constrainPositions(job_.system(), state);
    // The plan for a strained input allows for bonds that swing far.
    if (settings.minimize) {
        const Origin relaxed{.start = origin_.start, .conditions = measureStart(job_.system(), state, settings_)};
        const Plan plan = makePlan(job_.system(), relaxed.conditions, settings_, preferencesOf(options_.kind));
        if (plan.splitting.radius != plan_.splitting.radius) {
            say("planning again for the minimised structure");
            adopt(relaxed, settings_);
        }
    }

    // A stage that only minimised leaves zeros, which are no velocities.
    const bool moving =
        std::any_of(state.velocities.begin(), state.velocities.end(), [](Vec3 v) { return norm2(v) > 0; });
    std::optional<double> temperature = settings.dynamics.initialTemperature;
    if (!temperature && !moving && settings.thermostat.type != Thermostat::kNone &&
        !settings.dynamics.restsWithoutVelocities)
        temperature = parameters().temperature;
    if (temperature) drawVelocities(job_.system(), plan_, *temperature, state);
    say(temperature ? fmt::format("velocities: drawn at {} K", *temperature)
        : moving    ? "velocities: from " + job_.coordinatesOf(replica_).string()
                    : "velocities: none are given or drawn, so the atoms start at rest");
    if (settings.dynamics.wholeStepVelocities) {
        load(state);
        rewindVelocities(job_.system(), backend().evaluate().forces, settings.dynamics.timestep, state);
    } else if (moving && !temperature) {
        const double removed = constrainVelocities(job_.system(), settings.dynamics.timestep, state);
        if (removed > 0)
            say(fmt::format("velocities: {:.1f}% of their kinetic energy went against the constraints, and was removed",
                            100 * removed));
    }
    warnOfSettings();
    load(state);
    return true;
}

// Builds the plan and the back end anew where they differ from the present ones, and says what has changed. If the plan
// is refused, nothing changes.
void Engine::adopt(const Origin& origin, const Settings& settings) {
    const bool samePlan = origin.conditions == origin_.conditions &&
                          thermostatInterval(settings) == thermostatInterval(settings_) &&
                          barostatInterval(settings) == barostatInterval(settings_);
    if (!samePlan) {
        Plan plan = makePlan(job_.system(), origin.conditions, settings, preferencesOf(options_.kind));
        const std::vector<std::string> before = describe(plan_);
        for (const std::string& line : describe(plan))
            if (std::ranges::count(before, line) == 0) sayOfReplica(line);
        plan_ = std::move(plan);
    }
    origin_ = origin;
    settings_ = settings;
    plan_.coupling.key = {.seed = origin_.key(settings_.dynamics.seed), .replica = uint32_t(replica_)};
    if (!samePlan || !backend_) buildBackend();
    applyParameters();
}

Backend& Engine::backend() {
    if (!backend_) throw ResourceError("the back end was lost when it could not be built again; load a checkpoint");
    return *backend_;
}

void Engine::planAgain(State state, const std::string& reason) {
    sayOfReplica(fmt::format("planning again at step {}: {}", state.step, reason));
    adopt({.start = origin_.start, .conditions = measure(job_.system(), state, settings_), .plannedAt = state.step},
          settings_);
    const double growth = std::cbrt(state.box.volume() / job_.startOf(replica_).box.volume());
    if (plan_.mesh.used() && settings_.pme.grid && growth > 1.02)
        sayOfReplica(
            fmt::format("warning: pme.grid is fixed, so its spacing is now {:.0f}% coarser than in the input's "
                        "box and the forces are less accurate; give pme.spacing instead",
                        100 * (growth - 1)));
    state.lastSearch = {};
    backend().load(state);
    step_ = state.step;
}

void Engine::load(const State& state) {
    if (const auto reason = whyOutgrown(plan_, measure(job_.system(), state, settings_)))
        return planAgain(state, *reason);
    backend().load(state);
    step_ = state.step;
}

void Engine::receive(const State& state) {
    if (const auto reason = whyBoxOutgrows(plan_, state.box)) return planAgain(state, *reason);
    backend().load(state);
}

void Engine::startFrom(const State& state) {
    adopt({.start = hashOfStart(state, settings_), .conditions = origin_.conditions, .plannedAt = state.step},
          settings_);
    load(state);
}

void Engine::resume(const Checkpoint& checkpoint) {
    const State& state = checkpoint.state;
    Settings settings = keepStored(job_.settingsOf(replica_), checkpoint);
    std::map<std::string, double> changes;
    std::optional<Origin> origin;
    if (job_.changesSince(checkpoint, replica_).empty()) {
        origin = savedOrigin(checkpoint);
        changes = savedParameters(checkpoint);
        auto& thermostat = settings.thermostat.interval;
        auto& barostat = settings.barostat.interval;
        if (!thermostat) thermostat = savedInteger(checkpoint, "identity.thermostat.interval", 1);
        if (!barostat) barostat = savedInteger(checkpoint, "identity.barostat.interval", 1);
    } else {
        changes = carriedOver(checkpoint.notes, settings, state.step);
    }
    for (const auto& [key, value] : changes) setParameter(settings, key, value);
    if (!origin)
        origin = Origin{.start = savedStart(checkpoint),
                        .conditions = measure(job_.system(), state, settings),
                        .plannedAt = state.step};
    adopt(*origin, settings);
    changes_ = changes;
    temperatureWatch_ = TemperatureWatch(settings_, plan_);
    warnOfSettings();
    backend().load(state);
    step_ = state.step;
}

Backend& Engine::loadUnder(const BackendOptions& options, const State& state) {
    if (std::exchange(options_, options) != options) buildBackend();
    backend().load(state);
    return backend();
}

std::vector<std::string> Engine::tune() {
    const std::shared_ptr<Tuner> tuner = std::exchange(options_.tuner, nullptr);
    if (!tuner) return {};
    const std::string before = description()[0];
    const State state = backend().save();
    const auto load = [&](const BackendOptions& options) -> Backend& { return loadUnder(options, state); };
    const Choice choice = tuner->choose(options_, {.plan = plan_, .step = step_, .load = load, .clock = now});
    load(choice.options);
    job_.say(choice.reasons);
    if (description()[0] != before) say(description()[0]);
    return choice.reasons;
}

Evaluation Engine::evaluate() {
    if (const BackendOptions options = forEvaluation(options_); options != options_)
        loadUnder(options, backend().save());
    return backend().evaluate();
}

// The plan's warnings concern dynamics, so they wait until a run is prepared, resumed or stepped.
void Engine::warnOfSettings() {
    if (std::exchange(warned_, true)) return;
    for (const std::string& warning : plan_.warnings) say("warning: " + warning);
}

// It comes as the run leaves a step, so a checkpoint of that step holds the old plan, and resuming it checks again.
void Engine::check() {
    const CheckSchedule schedule(plan_, origin_.plannedAt);
    if (schedule.stateDue(step_)) {
        State state = backend().save();
        watchTemperature(step_, kineticTemperature(job_.system(), state));
        const auto update = CheckSchedule::structureDue(step_) ? updateBulk : updateTemperature;
        const Conditions now = update(plan_.conditions, job_.system(), state, settings_);
        std::optional<std::string> reason = whyOutgrown(plan_, now);
        if (!reason) reason = whyWasteful(plan_, now);
        if (reason) planAgain(std::move(state), *reason);
    } else if (schedule.boxDue(step_)) {
        if (const auto reason = whyBoxOutgrows(plan_, backend().box())) planAgain(backend().save(), *reason);
    }
}

void Engine::watchTemperature(int64_t step, double temperature) {
    if (const auto warning = temperatureWatch_.add(step, temperature)) sayOfReplica("warning: " + *warning);
}

std::vector<Record> Engine::advance(int64_t step) {
    warnOfSettings();
    // Not before, so that a caller who sets many states only for their energies does not pay for it.
    if (backendSeed_ != plan_.coupling.key.seed && drawsNoise(settings_)) {
        const State state = backend().save();
        buildBackend();
        backend().load(state);
    }
    // A new plan might suggest another size, and then a resumed run, which keeps the old one, would differ.
    if (!options_.tuner) options_.clusterSize = backend().clusterSize();
    std::vector<Record> records;
    tables_.clear();
    while (step_ < step) {
        check();
        applyParameters();
        const int64_t end =
            std::min({step, CheckSchedule(plan_, origin_.plannedAt).next(step_), nextScheduledStep(settings_, step_)});
        for (const Record& record : backend().advance(end)) {
            watchTemperature(record.step, record.temperature);
            records.push_back(record);
        }
        for (const auto& [name, rows] : backend().tables())
            tables_[name].insert(tables_[name].end(), rows.begin(), rows.end());
        step_ = end;
    }
    return records;
}

Settings Engine::settings() const {
    Settings settings = settings_;
    settings.thermostat.interval = thermostatInterval(settings_);
    settings.barostat.interval = barostatInterval(settings_);
    return settings;
}

std::vector<std::string> Engine::description() const {
    std::vector<std::string> lines = describe(plan_);
    lines.insert(lines.begin(), fmt::format("{} atoms on {}: {}", job_.system().size(), backendName(options_.kind),
                                            backend_ ? backend_->description() : "could not be built again"));
    return lines;
}

Notes Engine::choices() const {
    Notes choices{{"backend", backendName(options_.kind)}, {"accumulation", options_.accumulation.name()}};
    for (int kernel = 0; kernel < Accumulation::kKernels; kernel++)
        choices[std::string("accumulation.") + Accumulation::kKernelNames[kernel]] = options_.accumulation.of[kernel];
    if (options_.kind == BackendKind::kGpu) {
        choices["device"] = deviceName(options_.kind, options_.device);
        choices["gpu.streams"] = std::to_string(options_.streams);
        choices["gpu.graphs"] = options_.graphs ? "true" : "false";
    }
    if (backend_ && backend_->clusterSize() > 0) choices["gpu.cluster_size"] = std::to_string(backend_->clusterSize());
    return choices;
}

Notes Engine::notes() const {
    Settings own = job_.settingsOf(replica_);
    own.dynamics.seed = settings_.dynamics.seed;  // a resumed replica keeps the seed that was drawn for it
    Notes notes;
    for (const auto& [key, value] : job_.identity(replica_, own)) notes["identity." + key] = value;
    notes["identity.thermostat.interval"] = std::to_string(thermostatInterval(settings_));
    notes["identity.barostat.interval"] = std::to_string(barostatInterval(settings_));
    origin_.addTo(notes);
    if (job_.input.names) notes[kNamesNote] = *job_.input.names;
    addParameters(changes_, notes);
    notes.merge(notesOfForces());
    // What is not tuned yet stays open for the run that resumes.
    for (const auto& [key, value] : choices())
        if (!options_.tuner || key == "backend" || key == "accumulation") notes["choice." + key] = value;
    return notes;
}

Request keepChoices(Request request, const Checkpoint& checkpoint) {
    const auto chosen = [&](const char* key) { return checkpoint.note(std::string("choice.") + key); };
    for (int kernel = 0; kernel < Accumulation::kKernels; kernel++) {
        const std::string kept =
            checkpoint.note(std::string("choice.accumulation.") + Accumulation::kKernelNames[kernel]);
        if (request.accumulation.of[kernel] == "auto" && strategyNumber(kept) >= 0)
            request.accumulation.of[kernel] = kept;
    }
    if (!request.gpu.clusterSize && !chosen("gpu.cluster_size").empty())
        request.gpu.clusterSize = chosen("gpu.cluster_size") == "16" ? 16 : 8;
    // The streams were chosen for one model of card, and no result depends on them.
    if (!request.gpu.streams && request.kind.value_or(BackendKind::kGpu) == BackendKind::kGpu &&
        !chosen("device").empty() && !whyUnavailable(BackendKind::kGpu, request.device) &&
        chosen("device") == deviceName(BackendKind::kGpu, request.device))
        request.gpu.streams = chosen("gpu.streams") == "1" ? 1 : 2;
    return request;
}

}  // namespace tallymd
