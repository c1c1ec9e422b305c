// The processes that mpirun or srun started. MPI itself is started only under a launcher, with more than one of them.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

namespace tallymd {

using Json = nlohmann::ordered_json;

// Where a process stands among all of them, and among those on its node.
struct Rank {
    int number = 0, count = 1, local = 0, localCount = 1;
};

// What the variables of Open MPI, MPICH or Slurm say. That needs no MPI library.
Rank rankFromEnvironment();

// Use a Ranks from one thread at a time. MPI requires that the thread which constructs it also disconnects it.
class Ranks {
public:
    // Connects to the other ranks, if the build and the launcher allow it.
    explicit Ranks(const Rank& mine);
    Ranks(const Ranks&) = delete;
    Ranks& operator=(const Ranks&) = delete;
    ~Ranks() { disconnect(); }

    // Waits for the other ranks.
    void disconnect();
    const Rank& mine() const { return mine_; }
    bool connected() const { return connected_; }
    // Every rank's message, in order, if the ranks are connected; otherwise just this rank's. No other call may follow.
    std::vector<Json> gather(const Json& message) const;
    // Gives each rank its message, and returns what each had for this one; nothing if any has gone on to `gather`.
    // If the others have not come after `patience` seconds, the whole job ends with exit status 4.
    std::optional<std::vector<Json>> allToAll(std::vector<Json> messages, double patience) const;
    // Warnings for a rank that has no replica to run, or that leaves some to ranks which it cannot see.
    std::vector<std::string> remarks(int replicas) const;

private:
    // Messages travel as CBOR.
    std::vector<Json> transfer(std::vector<Json> messages, double patience) const;

    Rank mine_;
    bool connected_ = false;
};

// The name and version of the MPI library, or "none".
std::string mpiLibrary();

}  // namespace tallymd
