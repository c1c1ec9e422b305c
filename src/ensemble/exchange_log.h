// exchange.csv: a row for each attempt to swap the configurations of two replicas.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "src/formats/file.h"

namespace tallymd {

struct Swap {
    int64_t step = 0;
    int first = 0;  // the second is the next replica
    bool accepted = false;
};

// Without the newline.
std::string rowOf(const Swap& swap);

struct ExchangeSummary {
    explicit ExchangeSummary(int replicas);
    void count(const Swap& swap);
    // Counts the file's rows up to this step, and returns their length with the header. Throws InputError if a whole
    // line before that is no row of this many replicas.
    int64_t countRows(const File& file, int64_t upToStep);

    std::vector<int64_t> attempts, accepted;  // between each replica and the next
    int64_t roundTrips = 0;                   // of configurations, from the first replica to the last and back
    int64_t lastStep = 0;

private:
    enum class Heading { kNowhere, kUp, kDown };  // of a configuration that has not yet been, or last was, at an end
    std::vector<Heading> headings_;               // by the replica that holds the configuration
};

}  // namespace tallymd
