// Comparisons for people: as text, and as one HTML page.
#pragma once

#include "src/compare/comparison.h"

namespace tallymd::compare {

// tables.cpp: what the text and the page share, for one comparison.

// The device, and the back end where that is not a GPU.
std::string labelOf(const Json& comparison);
TextTable speedTable(const Json& comparison);
TextTable clusterTable(const Json& comparison);
TextTable accuracyTable(const Json& comparison);
TextTable kernelTable(const Json& comparison);
std::vector<TextTable> boundTables(const Json& comparison);  // one for each card

// These take a list of comparisons.
std::string textReport(const Json& comparisons);
// The page needs no other file, no script and no network.
std::string htmlReport(const Json& comparisons);

// The page of `tallymd doctor --report`: its text, and any benchmarks beside the published figures of GROMACS.
std::string machineReport(const std::string& examination, const Json& benchmarks);

}  // namespace tallymd::compare
