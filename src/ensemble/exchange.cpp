#include "src/ensemble/exchange.h"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <set>
#include <sstream>
#include <utility>

#include "src/formats/bytes.h"
#include "src/simulation/timing.h"

namespace tallymd {

namespace {

// Takes a number from the front of a message.
template <class T>
T take(std::string_view& bytes) {
    const T value = fetch<std::endian::little, T>(bytes.data());
    bytes.remove_prefix(sizeof(T));
    return value;
}

}  // namespace

Exchange::Exchange(const Job& job, const Ranks& ranks, std::vector<int> replicas, OutputMode mode, Directory& top)
    : job_(job),
      ranks_(ranks),
      replicas_(std::move(replicas)),
      mode_(mode),
      top_(top),
      interval_(job.settings.exchangeInterval.value_or(1)),
      metropolis_(job),
      lastMeeting_(now()),
      seats_(job.settings.replicas),
      barrier_(std::ssize(replicas_), Meeting{this}) {
    const int count = ranks.mine().count;
    if (count > 1 && !ranks.connected())
        throw InputError(fmt::format(
            "replica exchange over {} ranks needs MPI, and this build ({}) has no connection to the others. "
            "Start it with its own MPI's mpirun or with `srun --mpi=pmix`, or run one process.",
            count, mpiLibrary()));
    if (count > job.settings.replicas)
        throw InputError(fmt::format("{} replicas cannot exchange over {} ranks; start at most a rank for each",
                                     job.settings.replicas, count));
    const std::filesystem::path log = job.settings.output.directory / kExchangeFile;
    refuseToReplace(log, job.inputFiles(), "--output");
    if (mode == OutputMode::kFresh && std::filesystem::exists(log)) refuseEarlierRun(log);
}

// A launcher may leave the other ranks running when one is lost, so none waits for ever.
std::optional<std::vector<std::string>> Exchange::send(const std::vector<std::string>& texts) {
    constexpr double kPatience = 600, kPeriods = 10;  // s, and as a multiple of the longest period
    longestPeriod_ = std::max(longestPeriod_, now() - lastMeeting_);
    auto received = ranks_.allToAll(texts, kPatience + kPeriods * longestPeriod_);
    lastMeeting_ = now();
    return received;
}

std::optional<std::vector<std::string>> Exchange::sendToAll(const std::string& text) {
    return send(std::vector(ranks_.mine().count, text));
}

int64_t Exchange::agreeOnCheckpoints() {
    if (mode_ == OutputMode::kResume) resumedPeriod_ = latestCommonPeriod();
    if (ranks_.mine().number == 0) log_.emplace(top_, job_.settings.replicas, resumedPeriod_ * interval_);
    return (resumedPeriod_ + 1) * interval_;
}

int64_t Exchange::latestCommonPeriod() {
    const std::filesystem::path& top = job_.settings.output.directory;
    // A line for each replica: its number, and the periods of its checkpoints.
    std::string mine;
    for (const int replica : replicas_) {
        mine += std::to_string(replica);
        for (const std::filesystem::path& file : checkpointsIn(replicaFolder(top, replica))) {
            const std::optional<Checkpoint> checkpoint = readCheckpointIfSound(file);
            if (!checkpoint) continue;  // its replica will say that it is damaged
            job_.requireIdentity(*checkpoint, replica, file.parent_path());
            mine += fmt::format(" {}", std::max<int64_t>(checkpoint->state.step - 1, 0) / interval_);
        }
        mine += '\n';
    }

    std::vector<std::set<int64_t>> periods(seats_.size());
    int64_t latest = 0;
    for (const std::string& text : sendToAll(mine).value_or(std::vector<std::string>{})) {
        std::istringstream lines(text);
        for (std::string line; std::getline(lines, line);) {
            std::istringstream numbers(line);
            int replica = 0;
            numbers >> replica;
            for (int64_t period = 0; numbers >> period; latest = std::max(latest, period))
                periods[replica].insert(period);
        }
    }
    logIsOrphaned_ = periods[0].empty();
    if (latest == 0) return 0;  // before the first exchange, a replica with no checkpoint just starts again
    for (auto period = periods[0].rbegin(); period != periods[0].rend(); ++period)
        if (std::ranges::all_of(periods, [&](const auto& own) { return own.contains(*period); })) return *period;
    const auto behind = std::ranges::find_if(periods, [&](const auto& own) { return !own.contains(latest); });
    throw InputError(
        fmt::format("{}: the replicas have no checkpoints from between the same two exchanges, so nothing was changed. "
                    "Some are past step {}, and {} has no sound checkpoint from then.",
                    top.string(), latest * interval_, replicaFolder(top, int(behind - periods.begin())).string()));
}

void Exchange::open() {
    lastMeeting_ = now();
    if (!log_) return;
    restoreLog(Directory::When::kNow);
    if (logIsOrphaned_ && top_.sizeOf(kExchangeFile) > std::ssize(kExchangeHeader) + 1)
        job_.say("warning: " + top_.setAside(kExchangeFile, "belongs to no checkpoint"));
    log_->cutBack();
    const int64_t lastStep = resumedPeriod_ * interval_;
    if (log_->lastStep() != lastStep)
        job_.say(fmt::format("warning: {} lacks the rows up to step {}, so the summary counts only those that it has",
                             kExchangeFile, lastStep));
}

void Exchange::restoreLog(Directory::When when) const {
    for (const std::string& warning : top_.restore(when)) job_.say("warning: " + warning);
}

Exchange::Answer Exchange::attempt(int replica, Engine& engine, const State& state, Wish wish) {
    Seat& seat = seats_[replica];
    seat = {.wish = wish,
            .configuration = metropolis_.configurationOf(replica, engine.backend(), state),
            .state = &state,
            .seed = engine.plan().coupling.key.seed};
    barrier_.arrive_and_wait();
    return {.goOn = verdict_ < Wish::kStop,
            .checkpoint = verdict_ == Wish::kCheckpoint,
            .received = std::move(seat.received)};
}

bool Exchange::leave(int replica, Wish wish) {
    if (verdict_ < Wish::kStop) {
        seats_[replica] = {.wish = wish};
        barrier_.arrive_and_wait();
    }
    return verdict_ != Wish::kFail;
}

std::optional<ExchangeSummary> Exchange::finish() const {
    if (failure_) std::rethrow_exception(failure_);
    return log_ && log_->isOpen() ? std::optional(log_->summary()) : std::nullopt;
}

// The last thread to arrive runs this, while the others wait.
void Exchange::Meeting::operator()() const noexcept {
    try {
        exchange->meet();
    } catch (...) {
        exchange->failure_ = std::current_exception();
        exchange->verdict_ = Wish::kFail;
    }
}

// Every rank has all the numbers, and so comes to the same decisions.
void Exchange::meet() {
    shareSeats();
    if (log_) restoreLog(verdict_ == Wish::kGoOn ? Directory::When::kOnceASecond : Directory::When::kNow);
    // A checkpoint may vouch only for rows that are on the disk.
    if (log_ && verdict_ != Wish::kGoOn) log_->sync();
    if (verdict_ >= Wish::kStop) return;
    std::vector<Configuration> configurations;
    configurations.reserve(seats_.size());
    for (const Seat& seat : seats_) configurations.push_back(seat.configuration);
    const std::vector<Swap> swaps =
        metropolis_.decide(configurations, seats_[replicas_[0]].state->step, seats_[0].seed);
    if (log_) log_->append(swaps);
    moveStates(swaps);
}

void Exchange::shareSeats() {
    LittleEndian out;
    for (const int replica : replicas_) {
        const Configuration& c = seats_[replica].configuration;
        out.put<int32_t>(replica, int(seats_[replica].wish));
        out.put<uint64_t>(seats_[replica].seed);
        out.put<double>(c.potential, c.kinetic, c.volume);
        for (const double value : c.differences) out.put<double>(value);
    }
    const auto texts = sendToAll(out.bytes);
    verdict_ = texts ? Wish::kGoOn : Wish::kFail;
    if (!texts) return;
    for (std::string_view in : *texts)
        while (!in.empty()) {
            Seat& seat = seats_[take<int32_t>(in)];
            Configuration& c = seat.configuration;
            verdict_ = std::max(verdict_, Wish(take<int32_t>(in)));
            seat.seed = take<uint64_t>(in);
            for (double* value : {&c.potential, &c.kinetic, &c.volume}) *value = take<double>(in);
            for (double& value : c.differences) value = take<double>(in);
        }
}

void Exchange::moveStates(std::span<const Swap> swaps) {
    const int me = ranks_.mine().number;
    std::vector<std::pair<int, int>> moves;  // from, to
    for (const Swap& swap : swaps)
        if (swap.accepted) moves.insert(moves.end(), {{swap.first, swap.first + 1}, {swap.first + 1, swap.first}});

    std::vector<std::string> parcels(ranks_.mine().count);
    for (const auto& [from, to] : moves) {
        if (rankOf(from) != me || rankOf(to) == me) continue;
        State state = *seats_[from].state;
        state.lastSearch = {};
        const std::string bytes = encodeCheckpoint(state, {});
        LittleEndian length;
        length.put<uint64_t>(bytes.size());
        parcels[rankOf(to)] += length.bytes + bytes;
    }
    const auto arrived = send(parcels);
    if (!arrived) {
        verdict_ = Wish::kFail;
        return;
    }

    std::vector<std::string_view> unread(arrived->begin(), arrived->end());
    for (const auto& [from, to] : moves) {
        if (rankOf(to) != me) continue;
        Seat& seat = seats_[to];
        State& state = seat.received.emplace();
        if (rankOf(from) == me) {
            state = *seats_[from].state;
            state.lastSearch = {};
        } else {
            std::string_view& in = unread[rankOf(from)];
            const auto length = take<uint64_t>(in);
            state = decodeCheckpoint(in.substr(0, length), fmt::format("the state of replica {}", from)).state;
            in.remove_prefix(length);
        }
        const double factor = metropolis_.velocityFactor(from, to);
        for (Vec3& v : state.velocities) v = factor * v;
        // A swap counts as work done on the replica, so that its conserved energy has no jump.
        state.couplingWork = seat.state->couplingWork +
                             metropolis_.energyAfterMove(seats_[from].configuration, from, to) -
                             metropolis_.energyAfterMove(seat.configuration, to, to);
    }
}

}  // namespace tallymd
