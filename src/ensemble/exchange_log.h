// exchange.csv: a row for each attempt to swap the configurations of two replicas.
#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <vector>

#include "src/formats/directory.h"

namespace tallymd {

struct Swap {
    int64_t step = 0;
    int first = 0;  // the second is the next replica
    bool accepted = false;
};

struct ExchangeSummary {
    std::vector<int64_t> attempts, accepted;  // between each replica and the next
    int64_t roundTrips = 0;                   // of configurations, from the first replica to the last and back
};

class ExchangeLog {
public:
    // Counts the rows up to `lastStep`. Throws InputError if a whole line before that is no row of this many replicas.
    ExchangeLog(Directory& directory, int replicas, int64_t lastStep);

    // Drops the later rows. Nothing in the folder changes before this call, and all that follows needs it first.
    void cutBack();
    bool isOpen() const { return file_ != nullptr; }
    void append(std::span<const Swap> swaps);
    void sync() { file_->sync(); }
    // The step of the last row, or 0.
    int64_t lastStep() const { return lastStep_; }
    // Of all the rows, also those of earlier calls of the program.
    const ExchangeSummary& summary() const { return summary_; }

private:
    enum class Heading { kNowhere, kUp, kDown };  // of a configuration that has not yet been, or last was, at an end
    void count(const Swap& swap);

    Directory& directory_;
    File* file_ = nullptr;
    int64_t keep_ = 0, lastStep_ = 0;
    ExchangeSummary summary_;
    std::vector<Heading> headings_;  // by the replica that holds the configuration
};

}  // namespace tallymd
