// What a run's plan and random numbers follow from, besides the system and the settings. A checkpoint's notes keep it.
#pragma once

#include <cstdint>
#include <optional>

#include "src/formats/checkpoint.h"
#include "src/plan/conditions.h"

namespace tallymd {

struct Origin {
    // The hash of the state that the run started from. Runs that version 1.0 began have none.
    std::optional<uint64_t> start;
    Conditions conditions;
    int64_t plannedAt = 0;  // the step at which the conditions were measured

    // The key of the run's random numbers.
    uint64_t key(uint64_t seed) const;
    void addTo(Notes& notes) const;
};

// Of the state, and of the settings that change it before step 0.
uint64_t hashOfStart(const State& state, const Settings& settings);

// The parameters that were changed during the run, by config key.
void addParameters(const std::map<std::string, double>& parameters, Notes& notes);

// These throw InputError if a note is there and cannot be read.
std::optional<uint64_t> savedStart(const Checkpoint& checkpoint);
std::optional<Origin> savedOrigin(const Checkpoint& checkpoint);
std::map<std::string, double> savedParameters(const Checkpoint& checkpoint);
std::optional<int64_t> savedInteger(const Checkpoint& checkpoint, const std::string& key, int64_t min);

}  // namespace tallymd
