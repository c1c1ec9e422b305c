// The strategies by name, for host code that chooses among them.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "kernels/reduce/strategies.h"

namespace tallymd {

// In the order of their numbers.
inline std::vector<std::string> strategyNames() {
    std::vector<std::string> names;
    forEachType(Strategies{}, [&]<class S>(int, S) { names.emplace_back(S::kName); });
    return names;
}

// -1 if there is none of that name.
inline int strategyNumber(const std::string& name) {
    const auto names = strategyNames();
    const auto found = std::find(names.begin(), names.end(), name);
    return found == names.end() ? -1 : int(found - names.begin());
}

// The strategy that sums the charge grid and the totals where the named one sums the forces.
inline std::string wideStrategy(std::string name) {
    withStrategy(strategyNumber(name), [&]<class S>(S) { name = WideOf<S>::kName; });
    return name;
}

inline bool isDeterministic(const std::string& name) {
    bool deterministic = false;
    withStrategy(strategyNumber(name), [&]<class S>(S) { deterministic = S::kDeterministic; });
    return deterministic;
}

}  // namespace tallymd
