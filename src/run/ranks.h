// The processes that mpirun or srun started. MPI itself is started only under a launcher, with more than one of them.
#pragma once

#include <string>
#include <vector>

namespace tallymd {

// Where a process stands among all of them, and among those on its node.
struct Rank {
    int number = 0, count = 1, local = 0, localCount = 1;
};

class Ranks {
public:
    // Without MPI, the launcher's environment variables still tell each process its place.
    Ranks();
    Ranks(const Ranks&) = delete;
    Ranks& operator=(const Ranks&) = delete;
    // Waits for the others.
    ~Ranks();

    const Rank& mine() const { return mine_; }
    bool connected() const { return connected_; }
    // Every rank's text, in order, if they are connected; otherwise just this one's.
    std::vector<std::string> gather(const std::string& text) const;

private:
    Rank mine_;
    bool connected_ = false;
};

// The name and version of the MPI library, or "none".
std::string mpiLibrary();

}  // namespace tallymd
