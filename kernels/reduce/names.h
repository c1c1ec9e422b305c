// The names of the accumulation strategies, for code that only chooses among them.
#pragma once

#include <string>
#include <vector>

namespace tallymd {

inline std::vector<std::string> strategyNames() { return {"native", "cas", "fixed"}; }

}  // namespace tallymd
