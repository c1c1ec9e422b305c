#include "src/ensemble/exchange.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <set>
#include <tuple>
#include <utility>

#include "src/simulation/timing.h"
#include "src/text/text.h"

namespace tallymd {

void requireSameFrozenAtoms(const Job& job, int replica, const State& first) {
    constexpr double kRounding = 0.002;  // nm, for a .gro file
    for (int atom = 0; atom < job.system().size(); atom++) {
        if (!job.system().atoms[atom].isFrozen()) continue;
        const auto offset = [&](const State& state) {
            return Lattice<double>(state.box).nearest(state.positions[atom] - job.system().frozenPositions[atom]);
        };
        if (norm(offset(job.startOf(replica)) - offset(first)) > kRounding)
            input::Location{job.coordinatesOf(replica).native()}.fail(
                "{} is frozen, and lies elsewhere in the first replica. An exchange would move it, so give all "
                "replicas the same frozen positions",
                job.system().describe(atom));
    }
}

Exchange::Exchange(const Job& job, const Ranks& ranks, std::vector<int> replicas, OutputMode mode, Directory& top)
    : job_(job),
      ranks_(ranks),
      replicas_(std::move(replicas)),
      mode_(mode),
      top_(top),
      interval_(job.settings.exchangeInterval.value_or(1)),
      metropolis_(job),
      summary_(job.settings.replicas),
      lastMessage_(now()),
      slots_(job.settings.replicas),
      barrier_(std::ssize(replicas_), Completion{this}) {
    const int count = ranks.mine().count;
    if (count > 1 && !ranks.connected())
        throw InputError(
            fmt::format("replica exchange over {} ranks needs MPI, and this build (MPI: {}) has no connection to the "
                        "others. {}, or run one process.",
                        count, mpiLibrary(),
                        mpiLibrary() == "none" ? "Build with -DTALLYMD_MPI=ON"
                                               : "Start it with its own MPI's mpirun or with `srun --mpi=pmix`"));
    if (count > job.settings.replicas)
        throw InputError(fmt::format("{} replicas cannot exchange over {} ranks; start at most a rank for each",
                                     job.settings.replicas, count));
    if (!job.settings.dynamics.frozen.empty())
        for (const int replica : replicas_) requireSameFrozenAtoms(job.of(replica), replica, job.startOf(0));
    const std::filesystem::path log = top.path() / logName_;
    refuseToReplace(log, job.inputFiles(), "--output");
    if (mode == OutputMode::kFresh && std::filesystem::exists(log)) refuseEarlierRun(log);
}

// A launcher may leave the other ranks running when one is lost, so none waits for ever.
std::optional<std::vector<Json>> Exchange::send(std::vector<Json> messages) {
    constexpr double kPatience = 600, kPeriods = 10;  // s, and as a multiple of the longest period
    longestPeriod_ = std::max(longestPeriod_, now() - lastMessage_);
    auto received = ranks_.allToAll(std::move(messages), kPatience + kPeriods * longestPeriod_);
    lastMessage_ = now();
    return received;
}

int64_t Exchange::agreeOnCheckpoints() {
    if (mode_ == OutputMode::kResume) resumedPeriod_ = latestCommonPeriod();
    // The cut goes by the checkpoint's own step, as the interval may have changed since.
    if (loggedUpTo_.contains(resumedPeriod_) && top_.exists(logName_))
        keptLength_ = summary_.countRows(File(top_, logName_), loggedUpTo_.at(resumedPeriod_) - 1);
    return (resumedPeriod_ + 1) * interval_ - job_.shownStep(0);
}

int64_t Exchange::latestCommonPeriod() {
    Json mine = Json::array();  // a replica and a period for each checkpoint
    for (const int replica : replicas_)
        for (const Checkpoint& checkpoint : soundCheckpointsOf(job_.of(replica).settings, replica)) {
            job_.of(replica).requireIdentity(checkpoint, replica, outputFolderOf(job_.of(replica).settings, replica));
            const int64_t period = periodOf(checkpoint.state.step);
            mine.emplace_back(std::pair(replica, period));
            // The log goes with the first replica's .edr under mdrun, where a run may start new files.
            const Settings::Output& output = job_.settings.output;
            const std::string energies = std::filesystem::path(output.nameOf(output.edr.value_or(""))).filename();
            if (replica == 0 && (!output.mdrun || checkpoint.metadata.contains("file." + energies)))
                loggedUpTo_.try_emplace(period, job_.shownStep(checkpoint.state.step));
        }

    std::vector<std::set<int64_t>> periods(slots_.size());
    int64_t latest = 0;
    for (const Json& message : send(std::vector<Json>(ranks_.mine().count, mine)).value_or(std::vector<Json>()))
        for (const auto& [replica, period] : message.get<std::vector<std::pair<int, int64_t>>>()) {
            periods[replica].insert(period);
            latest = std::max(latest, period);
        }
    // Before the first exchange, a replica with no checkpoint just starts again.
    if (latest <= periodOf(0)) return periodOf(0);
    for (auto period = periods[0].rbegin(); period != periods[0].rend(); ++period)
        if (std::ranges::all_of(periods, [&](const auto& own) { return own.contains(*period); })) return *period;
    const auto behind = std::ranges::find_if(periods, [&](const auto& own) { return !own.contains(latest); });
    const std::string late = job_.settings.output.nameOf(replicaFolder("", int(behind - periods.begin())));
    throw InputError(
        fmt::format("the replicas have no checkpoints from between the same two exchanges, so nothing was changed. "
                    "Some are past step {}, and {} has no sound checkpoint from then.",
                    latest * interval_, (top_.path() / late).lexically_normal().string()));
}

void Exchange::open() {
    lastMessage_ = now();
    if (ranks_.mine().number != 0) return;
    top_.restore();
    // Under mdrun, a checkpoint from before the first row may be another run's.
    const bool orphaned =
        job_.settings.output.mdrun ? keptLength_ == 0 : mode_ == OutputMode::kResume && loggedUpTo_.empty();
    if (orphaned && top_.sizeOf(logName_) > std::ssize(kExchangeHeader) + 1)
        top_.setAside(logName_, "belongs to no checkpoint");
    log_ = &top_.file(logName_);
    log_->truncate(keptLength_);
    if (keptLength_ == 0) log_->append(std::string(kExchangeHeader) + '\n');
    const int64_t lastStep = resumedPeriod_ * interval_;
    if (loggedUpTo_.contains(resumedPeriod_) && resumedPeriod_ > periodOf(0) && summary_.lastStep < lastStep)
        job_.say(fmt::format("warning: {} lacks the rows up to step {}, so the summary counts only those that it has",
                             logName_, lastStep));
}

Exchange::Result Exchange::attempt(int replica, Engine& engine, const State& state, Action request) {
    Slot& slot = slots_[replica];
    slot = {.request = request, .state = &state, .seed = engine.plan().coupling.key.seed};
    configurations_[replica] = metropolis_.configurationOf(replica, engine.backend(), state);
    barrier_.arrive_and_wait();
    return {.decision = decision_, .received = std::move(slot.received)};
}

bool Exchange::leave(int replica, Action request) {
    if (decision_ < Action::kStop) {
        slots_[replica] = {.request = request};
        barrier_.arrive_and_wait();
    }
    return decision_ != Action::kFail;
}

void Exchange::finish(Json& result) const {
    if (failure_) std::rethrow_exception(failure_);
    if (!log_) return;
    Json& json = result["exchange"] = {{"attempts", summary_.attempts}, {"accepted", summary_.accepted}};
    for (size_t k = 0; k < summary_.attempts.size(); k++)
        json["acceptance"].push_back(
            summary_.attempts[k] > 0 ? Json(double(summary_.accepted[k]) / double(summary_.attempts[k])) : Json());
    json["round_trips"] = summary_.roundTrips;
}

// The last thread to arrive runs this, while the others wait. Every rank has all the numbers, and so comes to the same
// decisions.
void Exchange::exchangeStep() noexcept try {
    shareSlots();
    if (log_) top_.restore(decision_ == Action::kContinue ? Directory::When::kOnceASecond : Directory::When::kNow);
    // A checkpoint may vouch only for rows that are on the disk.
    if (log_ && decision_ != Action::kContinue) log_->sync();
    if (decision_ >= Action::kStop) return;
    const std::vector<Swap> swaps =
        metropolis_.decide(configurations_, job_.shownStep(slots_[replicas_[0]].state->step), slots_[0].seed);
    std::string rows;
    for (const Swap& swap : swaps) {
        rows += swap.row() + '\n';
        summary_.count(swap);
    }
    if (log_) log_->append(rows);
    moveStates(swaps);
} catch (...) {
    failure_ = std::current_exception();
    decision_ = Action::kFail;
}

void Exchange::shareSlots() {
    const auto sharedMembers = [&](int replica) {
        Configuration& c = configurations_[replica];
        return std::tie(slots_[replica].request, slots_[replica].seed, c.potential, c.kinetic, c.volume, c.differences);
    };
    Json mine;
    for (const int replica : replicas_) mine.emplace_back(sharedMembers(replica));
    const auto messages = send(std::vector<Json>(ranks_.mine().count, mine));
    decision_ = messages ? Action::kContinue : Action::kFail;
    for (int replica = 0; messages && replica < job_.settings.replicas; replica++) {
        const Json& members = (*messages)[rankOf(replica)][replica / ranks_.mine().count];
        sharedMembers(replica) =
            members.get<std::tuple<Action, uint64_t, double, double, double, std::array<double, 3>>>();
        decision_ = std::max(decision_, slots_[replica].request);
    }
}

void Exchange::moveStates(std::span<const Swap> swaps) {
    const int me = ranks_.mine().number;
    std::vector<std::pair<int, int>> moves;  // from, to
    for (const Swap& swap : swaps)
        if (swap.accepted) moves.insert(moves.end(), {{swap.first, swap.first + 1}, {swap.first + 1, swap.first}});

    const auto stateOf = [&](int replica) {
        State state = *slots_[replica].state;
        state.lastSearch = {};
        return state;
    };
    std::vector<Json> messages(ranks_.mine().count);
    for (const auto& [from, to] : moves) {
        if (rankOf(from) != me || rankOf(to) == me) continue;
        const std::string bytes = encodeCheckpoint(stateOf(from), {});
        messages[rankOf(to)][std::to_string(from)] = Json::binary(std::vector<uint8_t>(bytes.begin(), bytes.end()));
    }
    const auto arrived = send(std::move(messages));
    if (!arrived) {
        decision_ = Action::kFail;
        return;
    }

    for (const auto& [from, to] : moves) {
        if (rankOf(to) != me) continue;
        Slot& slot = slots_[to];
        State& state = slot.received.emplace();
        if (rankOf(from) == me) {
            state = stateOf(from);
        } else {
            const auto& bytes = (*arrived)[rankOf(from)].at(std::to_string(from)).get_binary();
            state =
                decodeCheckpoint(std::string(bytes.begin(), bytes.end()), fmt::format("the state of replica {}", from))
                    .state;
        }
        const double factor = metropolis_.velocityFactor(from, to);
        for (Vec3& v : state.velocities) v = factor * v;
        // A swap counts as work done on the replica, so that its conserved energy has no jump.
        state.couplingWork = slot.state->couplingWork + metropolis_.energyAfterMove(configurations_[from], from, to) -
                             metropolis_.energyAfterMove(configurations_[to], to, to);
    }
}

}  // namespace tallymd
