// The list of strategies, and the step from a strategy's number at run time to its type at compile time.
#pragma once

#include "kernels/reduce/cas.h"
#include "kernels/reduce/fixed.h"
#include "kernels/reduce/native.h"

namespace tallymd {

template <int Number>
using StrategyAt = typename Numbered<Number>::Strategy;

template <int Number>
concept Taken = sizeof(StrategyAt<Number>) > 0;  // NOLINT(bugprone-sizeof-expression): is the type complete?

template <int Number = 0>
constexpr int countStrategies() {
    if constexpr (Taken<Number>) return countStrategies<Number + 1>();
    return Number;
}
constexpr int kStrategies = countStrategies();

// Calls body(S{}) for the strategy S that has this number.
template <int Number = 0, class Body>
TALLY_INLINE void withStrategy(int number, Body&& body) {
    if (number == Number) {
        body(StrategyAt<Number>{});
    } else if constexpr (Number + 1 < kStrategies) {
        withStrategy<Number + 1>(number, body);
    }
}

}  // namespace tallymd
