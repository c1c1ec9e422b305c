// The measurements of one system. Every strategy starts from the same prepared state.
#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <deque>
#include <future>

#include "kernels/reduce/names.h"
#include "src/backend/ranking.h"
#include "src/compare/comparison.h"
#include "src/simulation/build_info.h"
#include "src/simulation/timing.h"

namespace tallymd::compare {
namespace {

constexpr int kRepeats = 5;

bool sameBits(const State& a, const State& b) {
    const auto same = [](const auto* x, const auto* y, size_t count) {
        return std::memcmp(x, y, count * sizeof *x) == 0;
    };
    return same(&a.box, &b.box, 1) && same(a.positions.data(), b.positions.data(), a.positions.size()) &&
           same(a.velocities.data(), b.velocities.data(), a.velocities.size());
}

double rmsDistance(const State& a, const State& b) {
    const Lattice<double> box(a.box), other(b.box);
    double sum = 0;
    for (size_t i = 0; i < a.positions.size(); i++) {
        // Each run wraps atoms into its own box, and under a barostat the two boxes differ.
        const Vec3 cells = box.fractional(a.positions[i]) - other.fractional(b.positions[i]);
        const Vec3 whole{std::rint(cells.x), std::rint(cells.y), std::rint(cells.z)};
        sum += norm2(a.positions[i] - b.positions[i] - other.cartesian(whole));
    }
    return std::sqrt(sum / double(a.positions.size()));
}

class Measurement {
public:
    Measurement(const Job& job, std::string name, const Effort& effort)
        : job_(job), name_(std::move(name)), effort_(effort) {
        Request request = job.request;
        request.accumulation = Accumulation::all(Fixed::kName);  // so that `auto` spends no time choosing
        options_ = job.choose(request);
        if (options_.kind == BackendKind::kReference)
            throw InputError("the reference back end has no strategies to compare: use gpu, cpu or an emulated one");
    }

    void addTo(Comparison& comparison) {
        const double begin = now();
        prepare();
        const std::string& only = job_.options.accumulation;
        for (const std::string& strategy : strategyNames())
            if (only.empty() || only == "auto" || only == strategy) enter(Accumulation::all(strategy));
        // A slow back end may have used half the time by now. The mix is then named but not measured.
        const Accumulation mix = bestMix(results_);
        if (mix.name() == "mixed" && !effort_.speedOnly && (effort_.steps || share(1) > now() - begin)) enter(mix);
        timeInTurn();
        if (!effort_.speedOnly) {
            measureAccuracy();
            comparison.recommendations.push_back(recommend(results_));
        }
        comparison.results.insert(comparison.results.end(), results_.begin(), results_.end());
        comparison.build = buildFacts();
        comparison.build.emplace_back("device", deviceName(options_.kind, options_.device));
    }

private:
    void measureAccuracy() {
        const double each = share(0.9) / double(results_.size());  // the rest is for setting up and comparing states
        for (size_t k = 0; k < results_.size(); k++) {
            repeat(k, 0.35 * each);
            drift(k, 0.65 * each);
        }
        const std::vector<Vec3> reference = reference_.get();
        for (size_t k = 0; k < results_.size(); k++) results_[k].forceError = relativeError(forces_[k], reference);
    }

    // Seconds: this much of the time that is left.
    double share(double fraction) const { return fraction * std::max(0.0, effort_.deadline - now()); }

    int64_t stepsIn(double seconds, size_t k, int64_t min, int64_t max) const {
        return effort_.steps.value_or(std::clamp(int64_t(1e6 * seconds / results_[k].microseconds), min, max));
    }

    void announce(const char* what, size_t k) const {
        effort_.progress(fmt::format("{}, {}: {}", name_, results_[k].accumulation.name(), what));
    }

    BackendOptions under(const Accumulation& accumulation) const {
        BackendOptions options = options_;
        options.accumulation = accumulation;
        return options;
    }

    // The start, and the two sets of forces that errors are taken from. The reference gets this back end's plan and
    // rounded positions: the same splitting, grid and order, so that only precision and accumulation differ.
    void prepare() {
        effort_.progress(name_ + ": preparing");
        Engine engine(job_, options_);
        engine.prepare();
        engine.tune();  // the streams, where they are open
        options_ = engine.options();
        start_ = engine.backend().save();
        engine.load(start_);
        exact_ = engine.backend().evaluate().forces;
        const int sizes = options_.kind == BackendKind::kCpu ? 1 : 2;
        repeatSeconds_ = share(0.2) / (effort_.repeats.value_or(kRepeats) * (kStrategies + 1) * sizes);
        if (effort_.speedOnly) return;
        // A spare core can work beside a GPU, but would disturb the timings of any other back end.
        reference_ = std::async(std::launch::async, [this, plan = engine.plan()] {
            const auto reference = makeBackend(job_.system(), plan, {});
            reference->load(start_);
            return reference->evaluate().forces;
        });
        if (options_.kind != BackendKind::kGpu) reference_.wait();
    }

    void enter(const Accumulation& accumulation) {
        Engine& engine = engines_.emplace_back(job_, under(accumulation));
        Result& result = results_.emplace_back(Result{.system = name_,
                                                      .backend = backendName(options_.kind),
                                                      .atoms = job_.system().size(),
                                                      .accumulation = accumulation,
                                                      .description = engine.description()});
        // The first line names the strategy, and the rest are the same for all.
        job_.say(results_.size() == 1 ? result.description : std::vector{result.description[0]});
        announce("profiling", results_.size() - 1);
        engine.load(start_);
        forces_.push_back(engine.backend().evaluate().forces);
        result.accumulationError = relativeError(forces_.back(), exact_);

        const int64_t affordable = warmUp(std::array{&engine}, repeatSeconds_);
        result.steps = effort_.steps.value_or(affordable);
        // The CPU times the steps that it takes, which must be whole periods for the search to get its true share.
        const int64_t unit = options_.kind == BackendKind::kCpu ? engine.plan().schedule.search : 1;
        const int64_t profiled = std::min({result.steps, affordable, int64_t(100)});
        result.kernels = engine.backend().profile((profiled + unit - 1) / unit * unit);
        engine.load(start_);
        if (const int size = engine.backend().clusterSize(); size > 0) enterOtherClusterSize(result, size);
    }

    void enterOtherClusterSize(Result& result, int size) {
        result.clusterSize = size;
        result.otherClusterSize = size == 8 ? 16 : 8;
        BackendOptions options = under(result.accumulation);
        options.clusterSize = *result.otherClusterSize;
        Engine& engine = otherEngines_.emplace_back(job_, options);
        engine.load(start_);
        engine.advance(result.steps);  // to warm up
        engine.load(start_);
    }

    // The strategies take turns, so that a change of clock speed or of load falls on all alike.
    void timeInTurn() {
        std::vector<std::vector<double>> seconds(results_.size()), otherSeconds(otherEngines_.size());
        const double late = now() + share(0.5);
        const auto wanted = [&](int round) {
            return round < effort_.repeats.value_or(kRepeats) &&
                   (effort_.repeats || effort_.steps || round < 2 || now() < late);
        };
        for (int round = 0; wanted(round); round++)
            for (size_t k = 0; k < results_.size(); k++) {
                announce("timing", k);
                seconds[k].push_back(timeSteps(std::array{&engines_[k]}, results_[k].steps));
                if (k < otherEngines_.size())
                    otherSeconds[k].push_back(timeSteps(std::array{&otherEngines_[k]}, results_[k].steps));
            }
        for (size_t k = 0; k < results_.size(); k++) {
            Result& result = results_[k];
            const Rate rate = rateOf(std::array{&engines_[k]}, result.steps, seconds[k]);
            result.nsPerDay = rate.nsPerDay;
            result.microseconds = rate.microseconds;
            result.spread = rate.spread;
            result.repeats = rate.repeats;
            if (k < otherEngines_.size())
                result.otherNsPerDay = rateOf(std::array{&otherEngines_[k]}, result.steps, otherSeconds[k]).nsPerDay;
        }
        otherEngines_.clear();
    }

    // Runs are compared after every step while they are young and equal, and then ever more rarely.
    void repeat(size_t k, double seconds) {
        constexpr int64_t kEveryStep = 20, kLongest = 5000;  // by then two runs of a liquid have nothing in common
        announce("running twice", k);
        Engine& first = engines_[k];
        Engine second(job_, under(results_[k].accumulation));
        first.load(start_);
        second.resume({start_, first.notes()});
        Repeat& repeat = results_[k].repeat;
        repeat.steps = stepsIn(seconds / 2, k, 2, kLongest);
        for (int64_t step = 0; step < repeat.steps;) {
            step = std::min(repeat.steps, step + 1 + (step < kEveryStep && !repeat.partedAt ? 0 : step / 3));
            first.advance(step);
            second.advance(step);
            const State a = first.backend().save(), b = second.backend().save();
            const bool same = sameBits(a, b);
            if (!same && !repeat.partedAt) repeat.partedAt = step;
            if (!repeat.partedAt) repeat.sameUntil = step;
            repeat.distance.push_back({double(step) * first.plan().coupling.timestep, same ? 0 : rmsDistance(a, b)});
        }
        repeat.identical = !repeat.partedAt;
    }

    void drift(size_t k, double seconds) {
        constexpr int64_t kLongest = 500000;
        announce("measuring drift", k);
        if (const int64_t steps = stepsIn(seconds, k, 0, kLongest); steps > 0)
            results_[k].drift =
                measureDrift(job_.system(), engines_[k].plan(), under(results_[k].accumulation), start_, steps);
    }

    const Job& job_;
    std::string name_;
    const Effort& effort_;
    BackendOptions options_;
    State start_;
    std::vector<Vec3> exact_;  // the same single-precision terms, summed as integers
    std::future<std::vector<Vec3>> reference_;
    double repeatSeconds_ = 0;

    // One element for each contender.
    std::deque<Engine> engines_;
    std::deque<Engine> otherEngines_;  // with the other cluster size; none on a CPU
    std::vector<Result> results_;
    std::vector<std::vector<Vec3>> forces_;
};

}  // namespace

Drift measureDrift(const System& system, Plan plan, const BackendOptions& options, const State& start, int64_t steps) {
    constexpr int64_t kRecords = 200;
    Schedule& schedule = plan.schedule;
    schedule.thermostat = schedule.barostat = 0;
    plan.coupling.friction = 0;
    // Missed pairs make the energy a sawtooth, so a long run is sampled at one point of the search period.
    schedule.record = steps >= 20 * schedule.search ? schedule.search * (1 + steps / (kRecords * schedule.search))
                                                    : 1 + steps / kRecords;
    const auto backend = makeBackend(system, plan, options);
    backend->load(start);
    const std::vector<Record> records = backend->advance(steps);
    Drift drift{.steps = steps};
    // The first record holds whatever the start's velocities had against the constraints.
    for (size_t n = 1; n < records.size(); n++)
        drift.energy.push_back({double(records[n].step) * plan.coupling.timestep,
                                (records[n].conserved - records[1].conserved) / system.size()});
    fitDrift(drift);
    return drift;
}

void measure(const Job& job, const std::string& name, const Effort& effort, Comparison& comparison) {
    Measurement(job, name, effort).addTo(comparison);
}

}  // namespace tallymd::compare
