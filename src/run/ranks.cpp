#include "src/run/ranks.h"

#include <array>
#include <chrono>
#include <cstdlib>
#include <numeric>
#include <thread>

#ifdef TALLYMD_MPI
#include <mpi.h>
#endif

namespace tallymd {

namespace {

int variable(const char* name, int fallback) {
    const char* text = std::getenv(name);
    return text ? std::atoi(text) : fallback;
}

// Open MPI's, Slurm's and MPICH's. A batch script has SLURM_NTASKS too, but only what srun starts has a step.
Rank rankFromEnvironment() {
    const std::array<const char*, 4> launchers[] = {
        {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_SIZE"},
        {"PMI_RANK", "PMI_SIZE", std::getenv("MPI_LOCALRANKID") ? "MPI_LOCALRANKID" : "SLURM_LOCALID",
         "MPI_LOCALNRANKS"},
        {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_LOCALID", "SLURM_STEP_TASKS_PER_NODE"}};
    for (const auto& [number, count, local, localCount] : launchers) {
        const Rank rank{variable(number, -1), variable(count, 0), std::max(0, variable(local, 0)),
                        std::max(1, variable(localCount, 1))};
        if (rank.number >= 0 && rank.number < rank.count) return rank;
    }
    return {};
}

}  // namespace

#ifdef TALLYMD_MPI

Ranks::Ranks() : mine_(rankFromEnvironment()) {
    // srun without --mpi offers nothing to connect through, and MPI_Init would abort.
    if (mine_.count == 1 || !(std::getenv("PMIX_RANK") || std::getenv("PMI_RANK"))) return;
    int provided = 0, count = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_size(MPI_COMM_WORLD, &count);
    // Another MPI's launcher leaves each process in a world of its own.
    connected_ = count == mine_.count;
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

Ranks::~Ranks() {
    if (connected_) MPI_Finalize();
}

std::vector<std::string> Ranks::gather(const std::string& text) const {
    if (!connected_) return {text};
    // A rank that finishes early sleeps: MPI's own wait would spin on a core that the others need.
    MPI_Request arrival = MPI_REQUEST_NULL;
    MPI_Ibarrier(MPI_COMM_WORLD, &arrival);
    for (int all = 0; MPI_Test(&arrival, &all, MPI_STATUS_IGNORE) == MPI_SUCCESS && !all;)
        std::this_thread::sleep_for(std::chrono::milliseconds(10));

    const int length = int(text.size());
    std::vector<int> lengths(mine_.count), starts(mine_.count);
    MPI_Allgather(&length, 1, MPI_INT, lengths.data(), 1, MPI_INT, MPI_COMM_WORLD);
    std::exclusive_scan(lengths.begin(), lengths.end(), starts.begin(), 0);
    std::string joined(starts.back() + lengths.back(), '\0');
    MPI_Allgatherv(text.data(), length, MPI_CHAR, joined.data(), lengths.data(), starts.data(), MPI_CHAR,
                   MPI_COMM_WORLD);
    std::vector<std::string> texts(mine_.count);
    for (int rank = 0; rank < mine_.count; rank++) texts[rank] = joined.substr(starts[rank], lengths[rank]);
    return texts;
}

std::string mpiLibrary() {
    std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> text{};
    int length = 0;
    MPI_Get_library_version(text.data(), &length);
    const std::string whole = text.data();
    return whole.substr(0, whole.find_first_of(",\n"));
}

#else

Ranks::Ranks() : mine_(rankFromEnvironment()) {}
Ranks::~Ranks() = default;
std::vector<std::string> Ranks::gather(const std::string& text) const { return {text}; }
std::string mpiLibrary() { return "none"; }

#endif

}  // namespace tallymd
