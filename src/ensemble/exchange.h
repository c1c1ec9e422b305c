// Replica exchange: where the replicas of all threads and ranks meet, and how they stop and resume as a whole.
//
// Exchanges divide a run into *periods*. A state that is saved at the step of an exchange comes before that exchange.
// Within a period the replicas do not depend on one another, so any checkpoints of one period make a whole ensemble.
// Each replica keeps two checkpoints, and writes a new one only after a meeting to which all came with their last one
// on the disk. So whenever the run is killed, there is a period of which all have a checkpoint.
#pragma once

#include <barrier>
#include <cstdint>
#include <exception>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "src/ensemble/folder.h"
#include "src/ensemble/metropolis.h"
#include "src/ensemble/mpi.h"
#include "src/simulation/engine.h"

namespace tallymd {

class Exchange {
public:
    // `replicas` are this rank's. Throws InputError if the ranks cannot exchange, or the folder holds another run.
    Exchange(const Job& job, const Ranks& ranks, std::vector<int> replicas, OutputMode mode, Directory& top);

    // Every rank calls these in turn.

    // The last step of the latest period that all can resume from. Throws InputError if there is none, or if
    // exchange.csv cannot go on from there. It changes no file.
    int64_t agreeOnCheckpoints();
    // Cuts exchange.csv back to that period, or starts it.
    void open();

    // Each replica's thread calls `attempt` at every step that is due, and `leave` once. Both wait for all replicas.

    struct Answer {
        bool goOn = false;              // false: another replica has left, and there was no exchange
        bool checkpoint = false;        // all are to save the state that they came with
        std::optional<State> received;  // ready to load
    };
    enum class Wish { kGoOn, kCheckpoint, kStop, kFail };

    bool due(int64_t step) const { return step > 0 && step % interval_ == 0; }
    int64_t nextStep(int64_t step) const { return step - step % interval_ + interval_; }
    // `state` is the engine's.
    Answer attempt(int replica, Engine& engine, const State& state, Wish wish);
    // False if any replica has failed. The others must then keep the checkpoints that they have.
    bool leave(int replica, Wish wish);

    // After all have left. The summary is only on the first rank. Throws what went wrong in a meeting, if anything.
    std::optional<ExchangeSummary> finish() const;

private:
    // What a replica brings to a meeting, and what it takes away.
    struct Seat {
        Wish wish = Wish::kGoOn;
        Configuration configuration;
        const State* state = nullptr;  // null on the other ranks
        uint64_t seed = 0;
        std::optional<State> received;
    };

    int64_t latestCommonPeriod();
    void restoreLog(Directory::When when) const;
    std::optional<std::vector<std::string>> send(const std::vector<std::string>& texts);
    std::optional<std::vector<std::string>> sendToAll(const std::string& text);
    void meet();
    void shareSeats();
    void moveStates(std::span<const Swap> swaps);
    int rankOf(int replica) const { return replica % ranks_.mine().count; }

    const Job& job_;
    const Ranks& ranks_;
    std::vector<int> replicas_;
    OutputMode mode_;
    Directory& top_;
    bool logIsOrphaned_ = false;  // no checkpoint accounts for its rows
    int64_t interval_, resumedPeriod_ = 0;
    Metropolis metropolis_;
    std::optional<ExchangeLog> log_;
    double lastMeeting_, longestPeriod_ = 0;  // s

    // Only `meet` changes these, and each thread its own seat.
    std::vector<Seat> seats_;     // by replica
    Wish verdict_ = Wish::kGoOn;  // the last of the seats' wishes, in the order of the enumeration
    std::exception_ptr failure_;  // of the meeting itself
    struct Meeting {
        Exchange* exchange;
        void operator()() const noexcept;
    };
    std::barrier<Meeting> barrier_;
};

}  // namespace tallymd
