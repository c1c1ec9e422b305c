// The tables of a run: `energy`, and one for each force provider that has columns.
#pragma once

#include <span>
#include <string>
#include <utility>
#include <vector>

#include "kernels/physics/observables.h"
#include "src/model/system.h"
#include "src/model/tables.h"

namespace tallymd {

constexpr const char* kEnergyTable = "energy";

// The energy terms that this system has, by name.
std::vector<std::pair<std::string, double>> namedTerms(const System& system, const Energies& energies);
// The providers' tables, with the records as one more.
Tables withEnergies(const System& system, std::span<const Record> records, Tables tables);
// Every table of the system, each with one row of zeros that names its columns.
Tables exampleTables(const System& system);

}  // namespace tallymd
