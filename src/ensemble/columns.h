// What a run records about a step, as named columns: those of energy.csv and those of pull.csv.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "kernels/physics/observables.h"
#include "src/model/system.h"

namespace tallymd {

// The columns after `step` and `time`. Every row of one run has the same names in the same order.
struct Row {
    int64_t step = 0;
    std::vector<std::pair<std::string, double>> values;
};

// The energy terms that are shown for this system.
std::vector<Term> termsOf(const System& system);

class EnergyColumns {
public:
    explicit EnergyColumns(const System& system);
    Row rowOf(const Record& record) const;

private:
    std::vector<Term> terms_;
    double totalMass_ = 0;
};

// From the samples of all coordinates at one step.
Row pullRow(std::span<const PullSample> samples);

}  // namespace tallymd
