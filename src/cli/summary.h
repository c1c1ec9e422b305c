// What `tallymd run` prints for people, from what it prints under --json.
#pragma once

#include <string>

#include "src/ensemble/report.h"

namespace tallymd {

std::string summaryOf(const Json& json);
// One replica's result in a line, without the newline.
std::string replicaLine(const Json& run);

}  // namespace tallymd
