#include "src/ensemble/mpi.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <climits>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <thread>
#include <utility>

#include "include/tallymd/tallymd.h"
#include "src/model/errors.h"

#ifdef TALLYMD_MPI
#include <mpi.h>
#endif

namespace tallymd {

namespace {

// The number that the variable starts with: Slurm writes tasks per node as "4(x2),3".
int variable(const char* name, int fallback) {
    if (const char* text = std::getenv(name)) std::from_chars(text, text + std::strlen(text), fallback);
    return fallback;
}

// `srun -n4 --pty bash` gives its shell the variables of task 0 of 4, but a command typed there is started only once.
// Tasks that another srun starts from that shell inherit SLURM_PTY_PORT too, but have no terminal.
bool inInteractiveStep() {
    return std::getenv("SLURM_PTY_PORT") && variable("SLURM_TASK_PID", 0) != getpid() && std::ifstream("/dev/tty");
}

}  // namespace

Rank rankFromEnvironment() {
    struct Launcher {
        const char *number, *count, *local, *localCount;
        bool possible = true;
    };
    // A batch script has SLURM_NTASKS too, but only what srun starts has a step.
    const bool srun = !inInteractiveStep();
    const Launcher launchers[] = {
        {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_SIZE"},
        {"PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID", "MPI_LOCALNRANKS", std::getenv("MPI_LOCALRANKID") != nullptr},
        {"PMI_RANK", "PMI_SIZE", "SLURM_LOCALID", "SLURM_STEP_TASKS_PER_NODE", srun},
        {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID", "SLURM_STEP_TASKS_PER_NODE", srun}};
    for (const Launcher& launcher : launchers) {
        Rank rank{.number = variable(launcher.number, -1), .count = variable(launcher.count, 0)};
        if (!launcher.possible || rank.number < 0 || rank.number >= rank.count) continue;
        rank.local = std::clamp(variable(launcher.local, 0), 0, rank.count - 1);
        rank.localCount = std::clamp(variable(launcher.localCount, 1), rank.local + 1, rank.count);
        return rank;
    }
    return {};
}

std::vector<std::string> Ranks::remarks(int replicas) const {
    const auto who =
        fmt::format("warning: the launcher's variables make this rank {} of {}", mine_.number, mine_.count);
    // Connected ranks speak with one voice.
    if (connected_ ? mine_.number == replicas : mine_.number >= replicas)
        return {
            fmt::format("{}, which has nothing to do: `replicas` is {}, and one replica never spans ranks. If the "
                        "ranks are separate tasks, add --ignore-launcher.",
                        who, replicas)};
    if (connected_ || mine_.count == 1 || replicas == 1) return {};
    return {
        fmt::format("{}, so it runs and reports only {} of the {} replicas. If no other rank was started, add "
                    "--ignore-launcher.",
                    who, (replicas - 1 - mine_.number) / mine_.count + 1, replicas)};
}

#ifdef TALLYMD_MPI

Ranks::Ranks(const Rank& mine) : mine_(mine) {
    // MPI_Init aborts unless the launcher speaks the library's protocol. srun without --mpi speaks none, and Open MPI
    // as distributions build it does not speak that of `srun --mpi=pmi2`.
#ifdef OPEN_MPI
    const bool reachable = std::getenv("PMIX_RANK");
#else
    const bool reachable = std::getenv("PMIX_RANK") || std::getenv("PMI_RANK");
#endif
    if (mine_.count == 1 || !reachable) return;
    int provided = 0, count = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &provided);
    MPI_Comm_size(MPI_COMM_WORLD, &count);
    // Another MPI's launcher leaves each process in a world of its own. Calls come from several threads, in turn.
    connected_ = count == mine_.count && provided >= MPI_THREAD_SERIALIZED;
    if (!connected_) {
        MPI_Finalize();
        return;
    }
    MPI_Comm node = MPI_COMM_NULL;
    MPI_Comm_rank(MPI_COMM_WORLD, &mine_.number);
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, mine_.number, MPI_INFO_NULL, &node);
    MPI_Comm_rank(node, &mine_.local);
    MPI_Comm_size(node, &mine_.localCount);
    MPI_Comm_free(&node);
}

void Ranks::disconnect() {
    if (std::exchange(connected_, false)) MPI_Finalize();
}

namespace {

// A rank that comes early sleeps: MPI's own wait would spin on a core that the others need. Its naps grow with the
// time that it has waited.
void await(MPI_Request& request, double patience) {
    using Seconds = std::chrono::duration<double>;
    constexpr double kLongestNap = 0.01, kNapShare = 0.02;
    const auto start = std::chrono::steady_clock::now();
    for (int done = 0; MPI_Test(&request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && !done;) {
        const double waited = Seconds(std::chrono::steady_clock::now() - start).count();
        if (waited > patience) {
            std::fprintf(stderr,
                         "error: another rank has been silent for %.0f s; --resume goes on from the last checkpoint\n",
                         waited);
            MPI_Abort(MPI_COMM_WORLD, int(Error::Kind::kResource));
        }
        std::this_thread::sleep_for(Seconds(std::min(kLongestNap, kNapShare * waited)));
    }
}

enum class Message : int { kMoreToCome, kLast };

struct Round {
    std::vector<std::string> texts;
    int lastMessages = 0;
};

Round swapTexts(const std::vector<std::string>& texts, Message kind, double patience) {
    struct Header {
        int length;
        Message kind;
    };
    const size_t ranks = texts.size();
    std::vector<Header> sent(ranks), received(ranks);
    std::vector<int> sentLengths(ranks), sentStarts(ranks), lengths(ranks), starts(ranks);
    std::string out, in;
    for (size_t rank = 0; rank < ranks; rank++) {
        sent[rank] = {.length = int(texts[rank].size()), .kind = kind};
        sentLengths[rank] = sent[rank].length;
        sentStarts[rank] = int(out.size());
        out += texts[rank];
    }
    if (out.size() > INT_MAX) throw ResourceError("one rank would send more than 2 GB at once; use more ranks");
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Ialltoall(sent.data(), 2, MPI_INT, received.data(), 2, MPI_INT, MPI_COMM_WORLD, &request);
    await(request, patience);

    Round round;
    for (size_t rank = 0; rank < ranks; rank++) {
        lengths[rank] = received[rank].length;
        starts[rank] = int(in.size());
        in.resize(in.size() + lengths[rank]);
        round.lastMessages += received[rank].kind == Message::kLast;
    }
    MPI_Ialltoallv(out.data(), sentLengths.data(), sentStarts.data(), MPI_CHAR, in.data(), lengths.data(),
                   starts.data(), MPI_CHAR, MPI_COMM_WORLD, &request);
    await(request, patience);
    for (size_t rank = 0; rank < ranks; rank++) round.texts.push_back(in.substr(starts[rank], lengths[rank]));
    return round;
}

}  // namespace

// A rank that has failed comes here while the others still call allToAll. That tells them, and it then says it again.
std::vector<std::string> Ranks::gather(const std::string& text) const {
    if (!connected_) return {text};
    while (true) {
        Round round = swapTexts(std::vector(mine_.count, text), Message::kLast, INFINITY);
        if (round.lastMessages == mine_.count) return std::move(round.texts);
    }
}

std::optional<std::vector<std::string>> Ranks::allToAll(const std::vector<std::string>& texts, double patience) const {
    if (!connected_) return texts;
    Round round = swapTexts(texts, Message::kMoreToCome, patience);
    if (round.lastMessages > 0) return std::nullopt;
    return std::move(round.texts);
}

std::string mpiLibrary() {
    std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> text{};
    int length = 0;
    MPI_Get_library_version(text.data(), &length);
    const std::string whole = text.data();
    return whole.substr(0, whole.find_first_of(",\n"));
}

#else

Ranks::Ranks(const Rank& mine) : mine_(mine) {}
void Ranks::disconnect() {}
std::vector<std::string> Ranks::gather(const std::string& text) const { return {text}; }
std::optional<std::vector<std::string>> Ranks::allToAll(const std::vector<std::string>& texts, double) const {
    return texts;
}
std::string mpiLibrary() { return "none"; }

#endif

}  // namespace tallymd
