// The JSON objects that several commands share.
#pragma once

#include "src/ensemble/replica.h"

namespace tallymd {

// Indented, and ending in a newline. Bytes that are not UTF-8, as a path may have, are replaced.
std::string jsonText(const Json& json);

// `build`: buildFacts(), and the `device` that these choices (Engine::choices) mean.
Json buildJson(const std::map<std::string, std::string>& choices);
// `atoms`, `backend`, `accumulation` and `accumulation_by_kernel`.
Json choicesJson(int atoms, const std::map<std::string, std::string>& choices);
// The same, with `status`, `step`, `ns_per_day`, `state_hash` and the rest of an outcome.
Json outcomeJson(int atoms, const Outcome& outcome);

// `attempts`, `accepted` and `acceptance` between each replica and the next, and `round_trips`.
Json exchangeJson(const ExchangeSummary& summary);

// The text of run.json.
std::string runReport(const Engine& engine, const Outcome& outcome);

}  // namespace tallymd
